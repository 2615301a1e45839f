import numpy as np
import pytest

import seamflow
from seamflow import scenes
from seamflow.scenes import Layer, Scene


def carried(layer, points, centre, t):
    """Where a layer's points are in frame `t`."""
    places = (np.asarray(points) - centre) @ [1, 1j] * np.exp(1j * np.radians(layer.turn * t))
    return np.column_stack([places.real, places.imag]) + centre + t * np.array(layer.velocity)


@pytest.mark.parametrize("options", [{}, {"grid": 2, "clean": "fast"}, {"clean": False}])
@pytest.mark.parametrize("velocity, turn", [((0.1, 0.23), 0), ((0.7, -0.4), 2)], ids=["slow", "turning"])
def test_points_do_not_drift_in_thirty_pairs(velocity, turn, options):
    scene = scenes.pan(128, 96, velocity, turn, length=31, noise=2, exposure=0.995, seed=3)
    centre = np.array([63.5, 47.5])
    points = centre + np.random.default_rng(0).uniform(-22, 22, (40, 2))
    path = seamflow.follow(scene.frames, points, **options)
    assert path.shape == (31, 40, 2) and (path[0] == points).all()
    errors = np.linalg.norm(path[-1] - carried(scene.layers[0], points, centre, 30), axis=1)
    assert errors.max() < 0.3


def test_points_go_with_their_own_surface_and_are_lost_when_covered_or_out_of_view():
    ground, box = Layer((0, 0.5)), Layer((3, 0), centre=(30, 50), size=(40, 40), grey=150)
    scene = Scene(160, 100, (ground, box), length=16, noise=1, seed=2)
    on_box, beside, in_its_way, leaving = seamflow.follow(
        scene.frames, [(20, 40), (70, 12), (75, 50), (130, 96.2)]
    ).swapaxes(0, 1)
    assert on_box[-1] == pytest.approx((65, 40), abs=0.3)
    assert beside[-1] == pytest.approx((70, 19.5), abs=0.3)
    for path, first_unseen in (in_its_way, 9), (leaving, 7):
        assert np.isfinite(path[: first_unseen - 1]).all() and np.isnan(path[first_unseen + 1 :]).all()


def test_every_point_is_lost_at_a_scene_cut():
    frames = scenes.pan().frames + scenes.pan(seed=4).frames
    path = seamflow.follow(frames, np.random.default_rng(0).uniform(20, 100, (50, 2)))
    assert np.isfinite(path[:2]).all() and np.isnan(path[2:]).all()


def test_a_point_on_a_bare_wall_is_kept():
    path = seamflow.follow(scenes.wall(96, 64, length=6, noise=3).frames, [(40, 30)])
    assert np.isfinite(path).all()


@pytest.mark.parametrize("shape", [(2,), (0, 2), (3, 4, 2)])
def test_the_points_keep_their_shape(shape):
    assert seamflow.follow(iter(scenes.pan().frames), np.full(shape, 50)).shape == (2, *shape)


def test_points_that_start_nowhere_in_the_frame_are_lost():
    points = np.array([(np.nan, 5), (-3, 5), (5, 500), (np.inf, 5), (50, 50)])
    path = seamflow.follow(scenes.pan().frames, points)
    assert np.isnan(path[:, :4]).all() and np.isfinite(path[:, 4]).all()
    assert points[1, 0] == -3, "the caller's array is left alone"


@pytest.mark.parametrize("points", [[1, 2, 3], [[1, 2], [3]], "here", 5, None])
def test_points_that_are_not_pairs_are_refused(points):
    with pytest.raises(seamflow.InputError, match="points must"):
        seamflow.follow(scenes.pan().frames, points)
