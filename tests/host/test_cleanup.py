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
from seamflow_golden.field import Field


def distance(flow, truth):
    return np.linalg.norm(flow - truth, axis=-1)


def error(flow, scene, where=np.s_[:]):
    return distance(flow, scene.flow(0))[where].mean()


def photographed(image, random, noise=1):
    return random.normal(image, noise).round().clip(0, 255).astype(np.uint8)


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


@pytest.mark.parametrize(("side", "velocity"), [(16, (16, 0)), (12, (-27, 3)), (10, (5, -23))])
def test_a_small_fast_object_that_the_flow_missed_is_found(side, velocity):
    scene = scenes.square(160, 120, side, velocity)
    flow = clean(*scene.frames, np.zeros((120, 160, 2), np.float32))
    np.testing.assert_allclose(np.median(flow[scene.mask(0) > 0], axis=0), velocity, atol=0.2)


@pytest.mark.parametrize(
    ("density", "speed", "period"), [(0.007, 8, 256), (0.003, 6, 200), (0.05, 1, 32), (0.1, 2, 64)]
)
def test_particles_in_vortices_get_no_worse(density, speed, period):
    random, side = np.random.default_rng(0), 224
    places = random.uniform(-20, side + 20, (int(density * (side + 40) ** 2), 2))
    lights = random.uniform(80, 230, len(places))

    def motion(points):
        return speed * np.sin(2 * np.pi * points[..., ::-1] / period)

    def frame(points):
        across, down = (np.exp(-1.3 * (np.arange(side) - along[:, None]) ** 2) for along in points.T)
        return photographed(10 + (down.T * lights) @ across, random, 2)

    result = seamflow.estimate(frame(places), frame(places + motion(places)))
    truth = motion(np.dstack(np.indices((side, side))[::-1]))
    before, after = (distance(flow, truth)[12:-12, 12:-12].mean() for flow in (result.raw_flow, result.flow))
    assert after < before


@pytest.mark.parametrize("options", [{}, {"grid": 2, "clean": "fast"}])
def test_noise_on_a_bare_wall_does_not_become_motion(options):
    scene = scenes.wall(noise=2)
    result = seamflow.estimate(*scene.frames, **options)
    assert error(result.flow, scene) < error(result.raw_flow, scene)


@pytest.mark.parametrize("period", [9, 13, 18])
def test_a_mesh_in_front_of_a_scene_keeps_its_small_motion(period):
    random, (y, x) = np.random.default_rng(0), np.indices((300, 400))
    ground = scenes.pan(400, 300).frames[0]

    def frame(shift):
        mesh = 128 + 40 * (np.sin(2 * np.pi * (x - shift) / period) + np.sin(2 * np.pi * y / period))
        covered = (abs(x - shift - 200) < 140) & (abs(y - 150) < 110)
        return photographed(np.where(covered, mesh, ground), random), covered[..., None] * np.float32([2, 0])

    (first, truth), (second, _) = frame(0), frame(2)
    assert distance(clean(first, second, truth), truth)[50:250, 70:330].mean() < 0.1


def test_a_zoom_is_carried_on_into_the_margins_that_leave_the_frame():
    first = scenes.pan(320, 240).frames[0]
    second = cv2.warpAffine(
        first, cv2.getRotationMatrix2D((160, 120), 0, 1.1), (320, 240), flags=cv2.INTER_CUBIC
    )
    truth = 0.1 * (np.dstack(np.indices((240, 320))[::-1]) - (160, 120))
    levelled = truth.clip((-13, -9.5), (13, 9.5))
    assert distance(clean(first, second, levelled), truth).mean() < 0.3 * distance(levelled, truth).mean()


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
    assert overlap(seamflow.estimate(*scene.frames).hidden, scene.occluded(0)) > 0.75


def test_a_tiles_field_follows_the_trusted_side_of_a_boundary():
    motion = np.zeros((2, 64, 64), np.float32)
    motion[0, :, 24:] = 5
    trust = np.ones((64, 64), np.float32)
    assert abs(tile_fields(motion, trust, Tiling(64, cell=1))[0] - 5).max() < 0.05
    trust[:, 24:] = 0.1
    assert abs(tile_fields(motion, trust, Tiling(64, cell=1))).max() < 0.05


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


@pytest.mark.parametrize(("slope", "noise"), [(0, 1), (0.4, 1), (-1, 3), (0.5, 0)])
def test_a_straight_line_gets_no_confidence(slope, noise):
    random, (y, x) = np.random.default_rng(0), np.indices((160, 240))
    across = abs(x - 120 - slope * (y - 80))
    line = 40 + 150 * np.clip((7 - across) / 3, 0, 1)
    frames = [photographed(line, random, noise) for _ in range(2)]
    assert (confidence(*frames, np.zeros((160, 240, 2)))[across < 10] > 0.5).mean() < 0.02


def test_a_sensors_column_noise_gives_no_confidence_in_standing_still():
    random = np.random.default_rng(0)
    columns = random.normal(0, 2, 160)
    scene = Scene(160, 120, (Layer((4, 0), grey=20, contrast=1),))
    frames = [photographed(frame + columns, random) for frame in scene.frames]
    assert (confidence(*frames, np.zeros((120, 160, 2))) > 0.5).mean() < 0.05


def test_the_engines_warning_is_not_overruled():
    scene = scenes.pan()
    flow, warned = scene.flow(0), np.ones((120, 160), np.float32)
    warned[:, 80:] = 0.1
    sure = confidence(*scene.frames, flow, engine=Field(flow, scene.lines(0), warned)) > 0.5
    assert sure[10:-10, 10:60].all() and not sure[:, 120:].any()


def test_gaps_in_another_methods_flow_are_no_warning():
    scene = scenes.pan()
    sparse = np.full((120, 160, 2), np.nan)
    sparse[::4, ::4] = scene.flow(0)[::4, ::4]
    assert seamflow.clean_flow(*scene.frames, sparse).confidence.mean() > 0.8


@pytest.mark.parametrize("turn", [3, -8])
def test_right_vectors_stay_sure_when_the_frame_turns(turn):
    scene = scenes.pan(240, 180, (0, 0), turn)
    result = seamflow.estimate(*scene.frames)
    right = (distance(result.flow, scene.flow(0)) < 0.2) & ~scene.occluded(0)
    assert right.mean() > 0.8 and (result.confidence[right] > 0.5).mean() > 0.95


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


def test_middlebury_gains_30_percent_and_no_pair_loses(data):
    errors = []
    for pair in find_pairs(data / "middlebury"):
        first, second, truth = pair.load()
        result = seamflow.estimate(first, second)
        errors.append([endpoint_error(flow, truth) for flow in (result.raw_flow, result.flow)])
    before, after = np.transpose(errors)
    assert after.mean() < 0.7 * before.mean() and (after < before).all()
