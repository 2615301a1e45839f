import itertools
import pickle

import cv2
import numpy as np
import pytest

import seamflow
from seamflow import scenes
from seamflow.scenes import Layer, Scene
from seamflow.segments import Segmenter
from seamflow.segments.identity import MEMORY, Identities
from seamflow.segments.outline import enclose
from seamflow.segments.regions import objects_in


def overlap(found, mask):
    return (found & mask).sum() / (found | mask).sum()


def step(segmenter, scene, t):
    """Segment pair `t` from its exact flow."""
    return segmenter.step(*scene.frames[t : t + 2], scene.flow(t), index=t)


def ids_by_layer(labels, mask):
    return tuple(int(np.median(labels[mask == layer])) for layer in range(1, mask.max() + 1))


@pytest.mark.parametrize(
    "frames",
    [
        scenes.pan(velocity=(0, 0), noise=3).frames,
        scenes.pan(velocity=(7.3, -4)).frames,
        scenes.pan(turn=2, noise=3, exposure=1.1).frames,
        scenes.wall(160, 120, noise=3).frames,
        scenes.wall(160, 120, exposure=1.02).frames,
        [np.zeros((8, 8), np.uint8)] * 2,
        [scenes.pan().frames[0], scenes.movers(160, 120, seed=4).frames[0]],
    ],
    ids=["still", "pan", "turn", "noisy wall", "brightening wall", "black", "scene cut"],
)
def test_nothing_moves_on_its_own(frames):
    result = seamflow.estimate(*frames)
    assert result.objects == [] and not result.segments.any()


@pytest.mark.parametrize("ground", [(0, 0), (-2, -1)])
def test_three_movers_are_three_objects_with_steady_ids(ground):
    scene = scenes.movers(ground=ground, length=7, noise=2)
    seen = set()
    for t, result in enumerate(seamflow.track(scene.frames)):
        ids = ids_by_layer(result.segments, scene.mask(t))
        assert [found.id for found in result.objects] == sorted(ids) == [1, 2, 3]
        assert overlap(result.segments > 0, scene.mask(t) > 0) > 0.85
        seen.add(ids)
    assert len(seen) == 1


@pytest.mark.parametrize(
    "layers",
    [
        (Layer(), Layer((3, 1), size=(200, 200))),
        (Layer(), Layer((3, 1), size=(16, 16))),
        (Layer(), Layer((0.5, 0), size=(60, 60))),
        (Layer(), Layer(turn=3, size=(120, 120), rounding=1)),
        (Layer((1, 0)), Layer((4, 0), centre=(60, 200), size=(160, 120))),
        (Layer((8, 0)), Layer(size=(80, 80))),
        (Layer(contrast=0), Layer((3, 1), size=(60, 60))),
        (Layer(), Layer((3, 1), size=(80, 80), contrast=0, grey=220)),
    ],
    ids=["large", "small", "slow", "spinning", "across the rim", "followed", "on bare ground", "bare"],
)
def test_one_object_is_found(layers):
    scene = Scene(320, 240, layers, noise=1)
    result = seamflow.estimate(*scene.frames)
    assert len(result.objects) == 1 and overlap(result.segments > 0, scene.mask(0) > 0) > 0.75


def test_the_chips_square_is_found():
    scene = scenes.square(length=5)
    *_, result = seamflow.track(scene.frames, preset="chip")
    assert overlap(result.segments > 0, scene.mask(3) > 0) > 0.7


def test_objects_that_touch_are_told_apart():
    left, right = (
        Layer((3, 0), centre=(130, 120), size=(80, 80)),
        Layer((0, 2), centre=(190, 130), size=(70, 70)),
    )
    scene = Scene(320, 240, (Layer(), left, right))
    labels, objects = step(Segmenter(), scene, 0)
    assert len(objects) == 2
    for layer, found in enumerate(ids_by_layer(labels, scene.mask(0)), 1):
        assert overlap(labels == found, scene.mask(0) == layer) > 0.9


def test_regions_merge_if_one_field_explains_them():
    y, x = np.indices((30, 40), np.float32)
    motion = 0.1 * np.stack([-y, x])
    motion[:, :, 20] += 5  # a seam of wrong vectors
    assert objects_in(np.ones((30, 40), bool), motion).max() == 1
    motion[1, :, 21:] -= 4 + 0.2 * y[:, 21:]
    assert objects_in(np.ones((30, 40), bool), motion).max() == 2


def test_an_outline_closes_a_gap_in_the_lines():
    gain = np.full((24, 24), -0.1, np.float32)
    gain[8:16, 8:12] = 1  # only part of the square shows that it moves
    square = np.pad(np.ones((12, 12), bool), 6)
    price = np.stack([np.where(square != np.roll(square, -1, axis), 0.01, 3) for axis in (1, 0)])
    price[0, 10:12, 17] = 3
    assert (enclose(gain, price.astype(np.float32)) == square).all()


def test_records_describe_the_labels():
    scene = scenes.movers()
    labels, objects = step(Segmenter(), scene, 0)
    assert labels.dtype == np.int32 and len(objects) == 3
    for found in objects:
        own = labels == found.id
        assert found.area == own.sum() and found.box == cv2.boundingRect(own.view(np.uint8))
        assert found.motion == pytest.approx(scene.flow(0)[own].mean(0), abs=1e-3)


def test_ids_survive_pairs_that_are_skipped_or_come_late():
    fast = Layer((12, 0), centre=(40, 60), size=(30, 30)), Layer((-12, 1), centre=(280, 170), size=(30, 30))
    scene, segmenter = Scene(320, 240, (Layer(), *fast), length=14), Segmenter()
    assert len({ids_by_layer(step(segmenter, scene, t)[0], scene.mask(t)) for t in (0, 1, 12, 5)}) == 1


def test_reading_a_clip_late_and_backwards_finds_the_same_objects():
    scene = scenes.movers(length=5, noise=1)
    results = list(seamflow.track(scene.frames))
    ids = {ids_by_layer(result.segments, scene.mask(result.index)) for result in reversed(results)}
    assert len(ids) == 1 and sorted(*ids) == [1, 2, 3]


def test_an_object_keeps_its_id_through_a_short_absence_but_is_then_forgotten():
    square, empty = np.pad(np.ones((20, 20), np.int32), 10), np.zeros((40, 40), np.int32)
    identities, still, clock = Identities(), np.zeros((2, 40, 40)), itertools.count()

    def largest_id(regions):
        return identities.assign(regions, still, still, next(clock), follows_on=True).max()

    for absence, expected in ((0, 1), (MEMORY - 1, 1), (MEMORY, 2)):
        assert not any(largest_id(empty) for _ in range(absence))
        assert largest_id(square) == expected
    assert not any(largest_id(empty) for _ in range(MEMORY))
    assert len(pickle.dumps(identities)) < 500


def test_parts_that_rejoin_take_the_older_id():
    whole, identities, still = np.ones((10, 20), np.int32), Identities(), np.zeros((2, 10, 20))
    parts = [whole + (np.arange(20) >= split) for split in (14, 14, 9)]
    clip = [whole] * 8 + parts + [whole]
    ids = [identities.assign(regions, still, still, t, follows_on=t > 0) for t, regions in enumerate(clip)]
    assert ids[-2].max() == 2 and (ids[-1] == 1).all()


NEAR_THINGS = (
    Layer((1, 0)),
    Layer((3, 0), centre=(160, 210), size=(900, 80)),  # a verge
    Layer((5, 0), centre=(60, 120), size=(30, 900)),  # a tree
    Layer((4, 0), centre=(230, 160), size=(60, 50), rounding=1),  # a rock that does not touch the rim
)


def test_parallax_is_not_motion():
    scene = Scene(320, 240, NEAR_THINGS, length=4, noise=2)
    assert not any(result.objects for result in seamflow.track(scene.frames))


@pytest.mark.parametrize("velocity", [(1, 3), (-2, 0)], ids=["across the parallax", "against it"])
def test_a_mover_is_found_among_near_things(velocity):
    mover = Layer(velocity, centre=(180, 70), size=(50, 50))
    scene = Scene(320, 240, (*NEAR_THINGS, mover), length=4, noise=2)
    for t, result in enumerate(seamflow.track(scene.frames)):
        assert len(result.objects) == 1 and overlap(result.segments > 0, scene.mask(t) == 4) > 0.85


def test_a_followed_object_that_reaches_the_rim_is_not_taken_for_a_near_thing():
    ground, verge = Layer((4, 0)), Layer((6, 0), centre=(160, 225), size=(900, 50))
    followed = Layer(centre=(160, 40), size=(70, 200))
    scene = Scene(320, 240, (ground, verge, followed), length=4, noise=2)
    for t, result in enumerate(seamflow.track(scene.frames)):
        assert overlap(result.segments > 0, scene.mask(t) == 2) > 0.85


def test_a_slow_mover_and_a_small_one_are_found_beside_a_fast_one():
    fast = Layer((12, 0), centre=(100, 100), size=(120, 120))
    slow = Layer((0, 0.8), centre=(450, 330), size=(60, 60))
    small = Layer((-3, 1), centre=(150, 380), size=(14, 14))
    scene = Scene(640, 480, (Layer(), fast, slow, small), noise=2)
    assert sorted(ids_by_layer(seamflow.estimate(*scene.frames).segments, scene.mask(0))) == [1, 2, 3]


def test_objects_on_bare_ground_are_found_while_the_exposure_falls():
    road = Layer(contrast=0, grey=80, shading=(0.1, 0.05))
    up = Layer((0, -6), centre=(220, 150), size=(64, 104))
    down = Layer((0, 7), centre=(90, 70), size=(64, 104))
    scene = Scene(320, 240, (road, up, down), length=5, exposure=0.97)
    for t, result in enumerate(seamflow.track(scene.frames)):
        found, mask = result.segments > 0, scene.mask(t) > 0
        assert found[mask].mean() > 0.95 and overlap(found, mask) > 0.75


def walk(steps, side=40, pan=0):
    """A clip in which a square takes these steps to the right, over ground that may pan. Also its masks."""
    frames, masks = [], []
    for t, distance in enumerate(np.cumsum([0, *steps])):
        ground = Layer(centre=(pan * t, 0))
        square = Layer(centre=(60 + pan * t + distance, 90), size=(side, side))
        scene = Scene(240, 180, (ground, square))
        noise = np.random.default_rng(t).normal(0, 1.5, (180, 240))
        frames.append((scene.frame(0) + noise).clip(0, 255).astype(np.uint8))
        masks.append(scene.mask(0) > 0)
    return frames, masks


def test_a_mask_does_not_flicker_when_its_object_moves_in_jerks():
    frames, masks = walk([3, 3, 0, 3, 0, 3])
    for result, mask in zip(seamflow.track(frames), masks, strict=False):
        assert overlap(result.segments > 0, mask) > 0.8


@pytest.mark.parametrize("pan", [0, 3])
def test_an_id_lasts_through_a_pause(pan):
    frames, _ = walk([4] * 3 + [0] * 18 + [4] * 2, pan=pan)
    ids = [[found.id for found in result.objects] for result in seamflow.track(frames)]
    assert ids[:3] == [[1]] * 3 and ids[-2:] == [[1]] * 2
    assert ids[-3] == [], "what stays at rest becomes background"


@pytest.mark.parametrize("steps, believed", [([0, 3, 0, 0, 0], False), ([0, 3, 3, 3, 3], True)])
def test_a_small_thing_must_move_twice_to_be_an_object(steps, believed):
    frames, _ = walk(steps, side=20)
    counts = [len(result.objects) for result in seamflow.track(frames)]
    assert counts == [0, 0, believed, believed, believed]


@pytest.mark.parametrize("width", [16, 70], ids=["cut in two", "wholly hidden"])
def test_an_id_lasts_behind_a_tree(width):
    van, tree = Layer((5, 0), centre=(40, 90), size=(60, 36)), Layer(centre=(120, 90), size=(width, 400))
    scene = Scene(240, 180, (Layer(), van, tree), length=32, noise=1)
    ids = [{found.id for found in result.objects} for result in seamflow.track(scene.frames)]
    assert set.union(*ids) == ids[0] == ids[-1] == {1}
    assert width > 60 or all(ids)


def test_objects_that_cross_keep_their_ids():
    behind = Layer((4, 0), centre=(60, 80), size=(50, 50))
    in_front = Layer((-4, 0), centre=(180, 100), size=(50, 50))
    scene = Scene(240, 180, (Layer(), behind, in_front), length=28, noise=1)
    labels = [result.segments for result in seamflow.track(scene.frames)]
    assert ids_by_layer(labels[0], scene.mask(0)) == ids_by_layer(labels[-1], scene.mask(26))
    assert np.max(labels) == 2


def test_nothing_is_carried_across_a_scene_cut():
    frames = scenes.movers(length=3).frames + scenes.pan(320, 240, length=2, seed=5).frames
    assert [len(result.objects) for result in seamflow.track(frames)] == [3, 3, 0, 0]


@pytest.mark.parametrize("size", [(323, 241), (1030, 515)])
@pytest.mark.parametrize("grid", [2, 4])
def test_flow_on_a_grid_gives_segments_of_the_frames_size(size, grid):
    scene = scenes.movers(*size, ground=(-1, 2))
    labels, objects = Segmenter().step(*scene.frames, scene.flow(0)[::grid, ::grid].copy(), grid)
    assert len(objects) == 3 and overlap(labels > 0, scene.mask(0) > 0) > 0.85
    for layer, label in enumerate(ids_by_layer(labels, scene.mask(0)), 1):
        assert objects[label - 1].motion == pytest.approx(scene.layers[layer].velocity, abs=0.5)


def test_objects_under_the_least_area_are_background():
    frames = scenes.movers().frames
    smallest, *others = sorted(seamflow.estimate(*frames).objects, key=lambda found: found.area)
    assert len(seamflow.estimate(*frames, least_area=smallest.area).objects) == 3
    result = seamflow.estimate(*frames, least_area=smallest.area + 1)
    assert set(result.objects) == set(others)
    assert np.count_nonzero(result.segments) == sum(found.area for found in others)


@pytest.mark.parametrize("area", [-1, float("nan"), "large"])
def test_a_bad_least_area_is_refused_at_once(area):
    with pytest.raises(seamflow.InputError, match="least area"):
        seamflow.track(scenes.pan().frames, least_area=area)


@pytest.mark.parametrize("options", [{}, {"grid": 2, "clean": False}])
def test_the_camera_is_the_backgrounds_homography(options):
    scene = Scene(320, 240, (Layer((4, -2), turn=1), Layer((-3, 1), size=(140, 120))), noise=1)
    camera = seamflow.estimate(*scene.frames, **options).camera
    pixels = np.dstack(np.indices((240, 320), float)[::-1])
    errors = cv2.perspectiveTransform(pixels, camera) - pixels - scene.flow(0)
    assert camera.shape == (3, 3) and abs(errors[scene.mask(0) == 0]).max() < 0.25


@pytest.mark.parametrize(
    "frames",
    [scenes.wall(160, 120, noise=3).frames, [scenes.pan().frames[0], scenes.pan(seed=4).frames[0]]],
    ids=["bare", "scene cut"],
)
def test_frames_that_show_no_camera_motion_give_the_identity(frames):
    np.testing.assert_array_equal(seamflow.estimate(*frames).camera, np.eye(3))


@pytest.mark.parametrize("name, least", [("davis", 0.75), ("davis_hard", 0.52)])
def test_davis_objects_overlap_their_masks(data, name, least):
    overlaps = []
    for clip in sorted(data.glob(f"{name}/*/")):
        result = seamflow.estimate(*sorted(clip.glob("frames/*"))[:2])
        mask = cv2.imread(str(min(clip.glob("masks/*"))), cv2.IMREAD_GRAYSCALE) > 0
        overlaps.append(overlap(result.segments > 0, mask))
    assert np.mean(overlaps) >= least
