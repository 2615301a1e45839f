"""Deep samples that use little of their range."""

import cv2
import numpy as np
import pytest

import seamflow
from seamflow import Config, InputError, scenes
from seamflow.datasets import endpoint_error
from seamflow.io.frames import Clip

SCENE = scenes.pan(128, 96, (3, 0), length=3)
LIGHT = np.array(SCENE.frames) / 255


def read(frames, **options):
    return np.array(list(Clip(frames, Config(), **options)))


def spoilt(frames, where, value):
    frames[:, *where] = value
    return frames


CAMERAS = {
    "a thermal pedestal": lambda: np.uint16(29300 + 400 * LIGHT),
    "a hot pixel": lambda: spoilt(np.uint16(100 + 400 * LIGHT), (5, 5), 65535),
    "a dead column": lambda: spoilt(np.uint16(29300 + 400 * LIGHT), np.s_[:, 2], 0),
    "a hot object": lambda: spoilt(np.uint16(8000 + 300 * LIGHT), np.s_[:12, :128], 60000),
    "a border of zeros": lambda: spoilt(np.uint16(29300 + 400 * LIGHT), np.s_[:24, :], 0),
    "signed": lambda: np.int16(-900 + 600 * LIGHT),
    "32 bits": lambda: np.uint32(3e9 + 500 * LIGHT),
    "kelvins": lambda: np.float32(293 + 4 * LIGHT),
    "faint floats": lambda: 1e-4 * LIGHT,
    "floats about zero": lambda: 2 * LIGHT - 1,
}


@pytest.mark.parametrize("camera", CAMERAS)
def test_the_motion_is_found_whatever_the_levels(camera):
    frames = CAMERAS[camera]()
    assert read(frames)[:, 40:, 10:].std() > np.std(SCENE.frames) / 2
    flow = seamflow.estimate(*frames[:2], clean=False).flow
    assert endpoint_error(flow[40:, 10:], SCENE.flow()[40:, 10:]) < 0.1


def test_a_hot_pixel_changes_no_other_pixel():
    frames = np.uint16(SCENE.frames) << 4
    hot = spoilt(frames.copy(), (0, 0), 65535)
    np.testing.assert_array_equal(read(hot)[:, 1:], read(frames)[:, 1:])


def test_the_noise_behind_sparse_particles_is_not_stretched():
    rng = np.random.default_rng(0)
    spots = cv2.GaussianBlur(np.float32(rng.random((96, 128)) < 0.002), None, 1.5)
    frames = read(np.uint16(20000 + 2000 * spots / spots.max() + rng.normal(0, 5, (2, 96, 128))))
    assert frames.max() > 200
    assert frames[:, spots == 0].std() < 3


def test_a_flat_clip_stays_flat():
    assert np.ptp(read(np.full((2, 16, 16), -70000))) == 0


def test_given_levels_are_obeyed():
    frames = np.uint16(SCENE.frames) * 2 + 30000
    np.testing.assert_array_equal(read(frames, black=30000, white=30511), SCENE.frames)
    assert read(frames, black=30200)[frames <= 30200].max() == 0
    with pytest.raises(InputError, match="above black"):
        read(frames, black=30000, white=4095)


def test_a_live_camera_may_flash_a_pixel_but_not_leave_its_range():
    frames = np.uint16(29300 + 400 * LIGHT)
    frames[2, 5, 5] = 65535
    assert len(read(iter(frames))) == 3
    frames[2] += 1000
    with pytest.raises(InputError, match=r"frame 2 reaches.*black= and white="):
        read(iter(frames))
