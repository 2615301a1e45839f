import cv2
import numpy as np
import pytest

from seamflow import scenes


def mismatch(scene, t, flow):
    """Grey levels between a frame and the next one warped back, away from outlines."""
    y, x = np.indices(flow.shape[:2], np.float32)
    warped = cv2.remap(np.float32(scene.frame(t + 1)), x + flow[..., 0], y + flow[..., 1], cv2.INTER_LANCZOS4)
    edges = np.pad((scene.occluded(t) | scene.lines(t).any(-1))[1:-1, 1:-1], 1, constant_values=True)
    return np.abs(warped - scene.frame(t)), cv2.dilate(np.uint8(edges), np.ones((11, 11))) == 0


@pytest.mark.parametrize(
    "scene", [scenes.pan(turn=2), scenes.movers(ground=(1, 0)), scenes.demo(noise=0, exposure=1)]
)
def test_the_true_flow_carries_each_layer_onto_the_next_frame(scene):
    exact, inside = mismatch(scene, 3, scene.flow(3))
    wrong, _ = mismatch(scene, 3, scene.flow(3) + 0.25)
    for layer in range(len(scene.layers)):
        pixels = inside & (scene.mask(3) == layer)
        assert exact[pixels].mean() < 0.6 < 2 < wrong[pixels].mean()


def test_a_square_has_its_area_outline_and_shadow():
    scene = scenes.square(11, 11, side=4, velocity=(2, 0))
    assert scene.mask().sum() == 16
    assert scene.lines().sum(axis=(0, 1)).tolist() == [8, 8]
    assert np.argwhere(scene.occluded()).tolist() == [[y, x] for y in range(3, 7) for x in (7, 8)]


def test_noise_exposure_and_seed():
    first, second = scenes.wall(noise=3).frames
    assert np.std(second.astype(int) - first) == pytest.approx(3 * np.sqrt(2), rel=0.05)
    first, second = scenes.wall(exposure=1.1).frames
    assert second.mean() / first.mean() == pytest.approx(1.1, rel=0.005)
    np.testing.assert_array_equal(scenes.pan(noise=2).frames, scenes.pan(noise=2).frames)
    assert (scenes.pan(seed=1).frame(0) != scenes.pan().frame(0)).mean() > 0.9
