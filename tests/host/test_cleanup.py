from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import seamflow
from seamflow import scenes
from seamflow.cleanup import clean, clean_fast, confidence, hidden
from seamflow.cleanup.tiles import Tiling, tile_fields
from seamflow.datasets import endpoint_error, find_pairs
from seamflow.scenes import Layer, Scene
from seamflow_golden.errors import InputError


def error(flow, scene, where=np.s_[:]):
    return np.linalg.norm(flow - scene.flow(0), axis=-1)[where].mean()


def overlap(found, true):
    return (found & true).sum() / (found | true).sum()


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize(
    "scene",
    [
        scenes.demo(240, 160),
        scenes.movers(ground=(2, 1), noise=5, exposure=1.15),
        scenes.pan(turn=2),
        scenes.square(96, 64, 28, (2.5, -1)),
        scenes.square(),
    ],
    ids=["demo", "noise and exposure", "turn", "square", "tiny and slow"],
)
def test_the_engines_flow_gets_better(scene):
    result = seamflow.estimate(*scene.frames)
    assert error(result.flow, scene) < error(result.raw_flow, scene)


def test_another_methods_flow_gets_better():
    scene = scenes.movers()
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(*scene.frames, None)
    assert error(clean(*scene.frames, flow), scene) < 0.5 * error(flow, scene)


def test_patches_of_wrong_vectors_are_replaced():
    scene = scenes.pan(turn=1)
    flow = scene.flow(0).copy()
    random = np.random.default_rng(0)
    for y, x in random.integers(0, 100, (12, 2)):
        flow[y : y + 20, x : x + 30] = random.uniform(-10, 10, 2)
    assert error(flow, scene) > 1.5 and error(clean(*scene.frames, flow), scene) < 0.1


def test_a_smeared_boundary_is_sharpened():
    scene = scenes.square(160, 120, 40, (4, 2))
    smeared = cv2.GaussianBlur(scene.flow(0), (0, 0), 4)
    assert error(clean(*scene.frames, smeared), scene) < 0.4 * error(smeared, scene)


@pytest.mark.parametrize("size", [(8, 8), (16, 16), (5, 80)])
def test_small_and_thin_objects_are_kept(size):
    scene = Scene(160, 120, (Layer((1, 0)), Layer((-2, 1), size=size)), noise=1)
    assert error(clean(*scene.frames, scene.flow(0)), scene, scene.mask(0) > 0) < 0.5


def test_a_small_fast_object_that_the_flow_missed_is_found():
    scene = scenes.square(160, 120, 16, (16, 0))
    flow = clean(*scene.frames, np.zeros((120, 160, 2), np.float32))
    np.testing.assert_allclose(np.median(flow[scene.mask(0) > 0], axis=0), (16, 0), atol=0.2)


@pytest.mark.parametrize("ground", [0, 6], ids=["still camera", "camera follows the object"])
def test_an_occlusion_is_filled_from_the_surface_behind(ground):
    scene = Scene(160, 120, (Layer((-ground, 0)), Layer((6 - ground, 0), size=(40, 40))))
    covered = scene.occluded(0)
    covered[:, :ground] = False
    flow = scene.flow(0).copy()
    flow[covered] = (6 - ground, 0)
    assert covered.sum() > 200 and error(clean(*scene.frames, flow), scene, covered) < 1.5


def test_hidden_pixels_are_found():
    scene = Scene(160, 120, (Layer((-3, 0)), Layer((4, 0), size=(40, 40))))
    assert overlap(hidden(*scene.frames, scene.flow(0)), scene.occluded(0)) > 0.85


def test_a_tiles_field_follows_the_trusted_side_of_a_boundary():
    motion = np.zeros((2, 64, 64), np.float32)
    motion[0, :, 24:] = 5
    trust = np.ones((64, 64), np.float32)
    assert abs(tile_fields(motion, trust, Tiling(64, 0))[0] - 5).max() < 0.05
    trust[:, 24:] = 0.1
    assert abs(tile_fields(motion, trust, Tiling(64, 0))).max() < 0.05


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2), (11, 11), (8, 301), (67, 45)])
def test_still_frames_stay_exactly_still_and_any_frames_stay_finite(shape):
    zero = np.zeros((*shape, 2), np.float32)
    wild = np.random.default_rng(0).normal(0, 5, zero.shape)
    black, white = np.zeros(shape, np.uint8), np.full(shape, 255, np.uint8)
    for frame in (noise(shape), black, white):
        assert not clean(frame, frame, zero).any()
    for first, second in ((noise(shape), noise(shape, 1)), (black, white), (white, black), (black, black)):
        for flow in (wild, wild * 1e30):
            cleaned = clean(first, second, flow)
            assert cleaned.shape == zero.shape and cleaned.dtype == np.float32 and np.isfinite(cleaned).all()
            assert (abs(confidence(first, second, cleaned) - 0.5) <= 0.5).all()


def test_inputs_are_left_alone_and_their_layout_does_not_matter():
    scene = scenes.movers(160, 120)
    arrays = [*scene.frames, scene.flow(0)]
    locked = [np.asfortranarray(array) for array in arrays]
    for array in locked:
        array.flags.writeable = False
    assert (clean(*locked) == clean(*arrays)).all()


@pytest.mark.parametrize("grid", [1, 2, 4])
def test_fast_cleaning_works_at_the_grids_size_and_gains(grid):
    scene = scenes.demo(321, 243)
    result = seamflow.estimate(*scene.frames, grid=grid, clean="fast")
    assert (result.working_grid, result.working_flow.shape) == (grid, result.grid_flow.shape)
    assert result.flow.shape[:2] == result.confidence.shape == result.hidden.shape == (243, 321)
    assert error(result.flow, scene) < 0.85 * error(result.raw_flow, scene)
    assert len(result.objects) == 3


@pytest.fixture
def opencv_threads():
    before = cv2.getNumThreads()
    yield cv2.setNumThreads
    cv2.setNumThreads(before)


def test_results_do_not_depend_on_threads(opencv_threads):
    scene = scenes.demo(333, 401)
    flow = seamflow.estimate(*scene.frames, grid=2, clean=False).grid_flow

    def everything(_=None):
        cleaned = clean(*scene.frames, flow, 2)
        verdicts = confidence(*scene.frames, cleaned), hidden(*scene.frames, cleaned)
        return [array.tobytes() for array in (cleaned, clean_fast(*scene.frames, flow, 2), *verdicts)]

    opencv_threads(1)
    alone = everything()
    for threads in (2, 7):
        opencv_threads(threads)
        with ThreadPoolExecutor(2) as pool:
            assert all(outcome == alone for outcome in pool.map(everything, range(2)))


def test_confidence_singles_out_the_errors():
    scene = scenes.demo(240, 160)
    result = seamflow.estimate(*scene.frames)
    confident = result.confidence > np.quantile(result.confidence, 0.2)
    assert error(result.flow, scene, confident) < 0.65 * error(result.flow, scene)


def test_confidence_is_high_on_texture_and_low_on_a_cut_or_a_noisy_wall():
    cut = scenes.pan().frames[0], scenes.pan(seed=5).frames[0]
    assert seamflow.estimate(*scenes.pan().frames).confidence.mean() > 0.8
    for frames in (cut, scenes.wall(160, 120, noise=3).frames):
        assert seamflow.estimate(*frames).confidence.mean() < 0.25


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"flow": np.full((8, 9, 2), np.nan)}, "NaN"),
        ({"flow": np.zeros((9, 8, 2))}, r"flow must have shape \(8, 9, 2\)"),
        ({"second": noise((8, 8))}, "second frame"),
        ({"first": noise((8, 9, 3))}, "grey"),
        ({"grid": 2}, r"flow must have shape \(4, 5, 2\)"),
        ({"first": noise((1, 40_000))}, "32,000"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        clean(**{"first": noise((8, 9)), "second": noise((8, 9)), "flow": np.zeros((8, 9, 2))} | change)


def test_middlebury_gains_12_percent_and_no_pair_loses(data):
    errors = []
    for pair in find_pairs(data / "middlebury"):
        first, second, truth = pair.load()
        result = seamflow.estimate(first, second)
        errors.append([endpoint_error(flow, truth) for flow in (result.raw_flow, result.flow)])
    before, after = np.transpose(errors)
    assert after.mean() < 0.88 * before.mean() and (after < before).all()
