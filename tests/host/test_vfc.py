import runpy
import tracemalloc

import numpy as np
import pytest
from scipy.io import loadmat

from seamflow import vfc
from seamflow.vfc.bases import FULL_LIMIT, eigen_basis
from seamflow.vfc.em import Mixture, consensus
from seamflow_golden.errors import InputError

METHODS = ["fast", "full", "sparse"]


def swirl(points):
    return np.sin(1.5 * np.roll(points, 1, axis=-1)) + 0.5 * points


def samples(count=400, outliers=0.5, noise=0.02, dimensions=2, seed=0):
    random = np.random.default_rng(seed)
    points = random.uniform(-1, 1, (count, dimensions))
    vectors = swirl(points) + random.normal(0, noise, points.shape)
    true = np.arange(count) >= outliers * count
    vectors[~true] = random.uniform(-2.5, 2.5, vectors[~true].shape)
    return points, vectors, true


def distance(a, b):
    return np.linalg.norm(a - b, axis=-1).mean()


@pytest.mark.parametrize("dimensions", [2, 3])
def test_fast_equals_the_literal_eigendecomposition_and_woodbury_form(dimensions, pytestconfig):
    literal_fast_vfc = runpy.run_path(pytestconfig.rootpath / "benchmarks/literal_vfc.py")["literal_fast_vfc"]
    a, shift, true = samples(dimensions=dimensions)
    b = np.where(true[:, None], a + 0.2 * shift, shift / 2)
    a, b = ((p - p.mean(0)) / np.sqrt(p.var(0).sum()) for p in (a, b))
    field = vfc.match(a, b, variant="paper")
    values, posterior, energy = literal_fast_vfc(a, b - a, len(field.energy))
    np.testing.assert_allclose(field(a), values, atol=1e-6)
    np.testing.assert_allclose(field.posterior, posterior, atol=1e-5)
    np.testing.assert_allclose(field.energy, energy, rtol=1e-5)


def test_fast_never_forms_the_kernel():
    points, vectors, _ = samples(8000)
    tracemalloc.start()
    vfc.fit(points, vectors)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * len(points) ** 2 / 10


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("variant", ["reference", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_every_form_recovers_a_field_and_reports_its_fit(method, variant, dimensions):
    points, vectors, true = samples(dimensions=dimensions)
    field = vfc.fit(points, vectors, method, variant=variant)
    assert (field.inliers == true).mean() > 0.98
    elsewhere = np.random.default_rng(1).uniform(-0.9, 0.9, (5, 7, dimensions))
    assert distance(field(elsewhere), swirl(elsewhere)) < 0.08
    assert field.converged and field.energy[-1] < field.energy[0]
    assert field.inlier_share == pytest.approx(0.5, abs=0.03)
    assert 0.015 < field.noise < 0.05


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", ["fast", "sparse"])
def test_a_field_is_recovered_from_80_percent_outliers(method, seed):
    points, vectors, true = samples(1000, outliers=0.8, seed=seed)
    field = vfc.fit(points, vectors, method)
    assert field.inliers[true].mean() > 0.97 and true[field.inliers].mean() > 0.95
    assert distance(field(points), swirl(points)) < 0.04


@pytest.mark.parametrize(
    "wild",
    [
        [[99, 99]],
        [[0, -1e9]],
        [[1e300, 1e300]],
        [[-9999, -9999]] * 200,
        10.0 ** np.arange(2, 22).reshape(10, 2),
    ],
    ids=["one", "one component", "near overflow", "a marker for unknown", "of every size"],
)
def test_wild_vectors_do_not_move_the_field(wild):
    points, vectors, true = samples(1000, outliers=0.8)
    vectors[: len(wild)] = wild
    field = vfc.fit(points, vectors)
    assert distance(field(points), swirl(points)) < 0.04
    assert (field.inliers == true).mean() > 0.98 and not field.posterior[: len(wild)].any()


@pytest.mark.parametrize("side", [0, 1])
def test_a_wild_point_does_not_spoil_the_matches(side):
    a, shift, true = samples(outliers=0.7, count=600)
    ends = [a, np.where(true[:, None], a + 0.2 * shift, shift / 2)]
    ends[side][0] = 1e5
    assert (vfc.match(*ends).inliers == true).mean() > 0.98


def test_large_vectors_that_belong_to_the_field_are_not_wild():
    points = samples(900)[0]
    jet = np.exp(-6 * (points**2).sum(1, keepdims=True)) * [1, 0]
    assert distance(vfc.fit(points, jet, beta=2, rank=100)([0, 0]), [1, 0]) < 0.05


def test_the_answer_does_not_depend_on_the_units():
    points, vectors, _ = samples()
    plain = vfc.fit(points, vectors)
    scaled = vfc.fit(points * 3e3 + 5e6, vectors * 1e-4 + 7)
    assert (plain.inliers == scaled.inliers).all()
    np.testing.assert_allclose((scaled(points * 3e3 + 5e6) - 7) * 1e4, plain(points), atol=1e-6)
    assert scaled.noise == pytest.approx(plain.noise * 1e-4)


def test_a_match_field_carries_points_across_a_change_of_scale():
    a, shift, true = samples(outliers=0.8, count=800)
    b = np.where(true[:, None], a + 0.2 * shift, shift / 2) * 900 + 4000
    a = a * 300
    field = vfc.match(a, b)
    assert (field.inliers == true).mean() > 0.99
    assert distance((a + field(a))[true], b[true]) < 8


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "field_of", [np.zeros_like, lambda p: p * 0 + 0.1, lambda p: p[:, ::-1] * [1, -1], swirl]
)
@pytest.mark.parametrize("layout", ["scattered", "repeated", "collinear"])
def test_noise_free_fields_keep_their_samples(method, field_of, layout):
    points = samples(200)[0]
    points = {"scattered": points, "repeated": points[:20].repeat(10, 0), "collinear": points[:, [0, 0]]}[
        layout
    ]
    field = vfc.fit(points, field_of(points), method)
    assert field.inliers.mean() >= 0.97
    assert distance(field(points), field_of(points)) < 0.02


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("points", [[[1, 2]], [[1, 2]] * 30, [[0, 0], [4, 0], [0, 3]]])
def test_a_handful_of_points_is_enough_for_a_shift(method, points):
    field = vfc.match(points, np.add(points, [5, -1]), method)
    assert field.inliers.all()
    np.testing.assert_allclose(field(points[0]), [5, -1], atol=1e-6)


@pytest.mark.parametrize("call", [vfc.fit, vfc.match])
def test_nothing_but_outliers_gives_next_to_no_inliers(call):
    field = call(*samples(outliers=1)[:2])
    assert field.inliers.mean() < 0.05 and np.isfinite(field([0, 0])).all()


def test_noise_about_a_constant_is_not_taken_for_outliers():
    points = samples()[0]
    field = vfc.fit(points, np.random.default_rng(1).normal(3, 0.1, points.shape))
    assert field.inliers.mean() > 0.9 and distance(field(points), 3) < 0.03


def test_a_narrow_kernel_follows_a_finer_field():
    points = samples(900)[0]
    ripple = np.sin(6 * points)
    assert distance(vfc.fit(points, ripple, beta=2, rank=100)(points), ripple) < 0.01
    assert distance(vfc.fit(points, ripple)(points), ripple) > 0.1


def test_the_seed_alone_chooses_the_control_points():
    points, vectors, _ = samples()
    one, again, other = (vfc.fit(points, vectors, "sparse", seed=seed)(points) for seed in (1, 1, 2))
    assert (one == again).all() and (one != other).any()


def test_fields_fitted_together_equal_fields_fitted_alone():
    points, vectors, _ = samples()
    basis, batch, mixture = (
        eigen_basis(points, 0.1, 10),
        np.stack([vectors.T, vectors[::-1].T]),
        Mixture(steps=4),
    )
    together = consensus(basis, batch, mixture)
    assert not together.converged
    for n in (0, 1):
        np.testing.assert_allclose(together.posterior[n], consensus(basis, batch[[n]], mixture).posterior[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vectors": [[np.nan, 0]] * 5}, "vectors must be finite"),
        ({"vectors": np.ones((4, 2))}, r"same shape.*\(5, 2\) and \(4, 2\)"),
        ({"positions": np.ones((2, 5)), "vectors": np.ones((2, 5))}, r"\(N, 2\) or \(N, 3\)"),
        ({"positions": np.ones((0, 2)), "vectors": np.ones((0, 2))}, "empty"),
        ({"positions": "left"}, "array of numbers"),
        ({"method": "quick"}, "fast, full, sparse"),
        ({"variant": "mine"}, "reference, paper"),
        ({"beta": 0}, "beta"),
        ({"gamma": 1}, "gamma"),
        ({"rank": 2.5}, "rank"),
        (
            dict.fromkeys(["positions", "vectors"], np.ones((FULL_LIMIT + 1, 2))) | {"method": "full"},
            "memory",
        ),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        vfc.fit(**{"positions": np.ones((5, 2)), "vectors": np.ones((5, 2))} | change)


def test_a_field_refuses_points_of_another_dimension():
    with pytest.raises(InputError, match=r"\(\.\.\., 2\)"):
        vfc.fit(*samples()[:2])(np.ones((4, 3)))


def test_church_keeps_59_true_matches_of_60(data):
    church = loadmat(data / "matches/church.mat")
    kept = np.flatnonzero(vfc.match(church["X"], church["Y"]).inliers) + 1
    true = np.isin(kept, church["CorrectIndex"])
    assert true.sum() >= 59 and (~true).sum() <= 1
