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
    sure = np.ones((scene.height, scene.width), np.float32)
    return segmenter.step(*scene.frames[t : t + 2], scene.flow(t), scene.lines(t), sure, t)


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


def test_an_object_keeps_its_id_through_a_short_absence_but_is_then_forgotten():
    scene, empty, segmenter = scenes.square(96, 96, 30, (1, 0)), scenes.pan(96, 96), Segmenter()
    for absence, expected in ((0, 1), (3, 1), (MEMORY, 2)):
        for _ in range(absence):
            step(segmenter, empty, 0)
        assert [found.id for found in step(segmenter, scene, 0)[1]] == [expected]
    for _ in range(MEMORY):
        step(segmenter, empty, 0)
    assert len(pickle.dumps(segmenter)) < 500


def test_parts_that_rejoin_take_the_older_id():
    whole, identities, still = np.ones((10, 20), np.int32), Identities(), np.zeros((2, 10, 20))
    parts = [whole + (np.arange(20) >= split) for split in (14, 9)]
    ids = [identities.assign(labels, still, t) for t, labels in enumerate([whole] * 8 + parts + [whole])]
    assert ids[-2].max() == 2 and (ids[-1] == 1).all()


def test_davis_objects_overlap_their_masks(data):
    overlaps = []
    for clip in sorted(data.glob("davis/*/")):
        result = next(seamflow.track(clip / "frames"))
        mask = cv2.imread(str(clip / "masks/00000.png"), cv2.IMREAD_GRAYSCALE) > 0
        overlaps.append(overlap(result.segments > 0, mask))
    assert np.mean(overlaps) >= 0.7
