"""Faults that bit-exact tests cannot see. benchmarks/accuracy.py prints the figures that these bound."""

import accuracy
import numpy as np
import pytest
import travel
from scipy import ndimage

from seamflow import Config, scenes
from seamflow.study import peers

DEFAULT = Config.preset()


@pytest.fixture(scope="module")
def middlebury(data):
    return accuracy.middlebury(DEFAULT)


def test_the_error_on_middlebury(middlebury):
    assert middlebury["Middlebury"] <= 0.37


@pytest.mark.parametrize(
    ("name", "most"), [("travel", 2.0), ("mixed", 1.6), ("fast", 13.5), ("particles", 0.143)]
)
def test_errors_and_confidence_on_the_other_sets(data, name, most):
    figures = accuracy.on_set(DEFAULT, name)
    assert figures["error"] <= most
    assert figures["outliers_among_sure"] <= 2 and figures["sure_among_right"] >= 50


def test_lines_lower_the_error_and_find_the_boundaries(middlebury):
    assert middlebury["Middlebury, no lines"] >= 1.08 * middlebury["Middlebury"]
    assert middlebury["lines, F-measure"] >= 0.55


def test_fixed_stays_near_float(middlebury):
    assert middlebury["fixed from float"] <= 0.03
    assert middlebury["Middlebury"] == pytest.approx(middlebury["Middlebury, float"], abs=0.01)


def test_a_shift_of_100_pixels_is_found():
    assert accuracy.scene_error(scenes.pan(640, 480, (100, 0), noise=2), DEFAULT) < 0.2


def test_a_travelling_camera_is_followed_better_than_dis_follows_it():
    methods = (
        accuracy.flow_of(DEFAULT),
        accuracy.flow_of(DEFAULT.replace(accuracy.NO_TREND)),
        peers.dis_medium,
    )
    ours, without_trend, dis = (accuracy.travelling(method, seeds=range(3)) for method in methods)
    for scene, error in ours.items():
        assert error <= 0.85 * dis[scene] and error <= 0.85 * without_trend[scene], scene


@pytest.mark.parametrize("journey", [travel.ground_plane, travel.street])
def test_a_journeys_truth_maps_one_frame_onto_the_other(journey):
    first, second, truth = journey(seed=1)
    y, x = np.indices(first.shape)
    known = ~np.isnan(truth[..., 0])
    places = (y + truth[..., 1])[known], (x + truth[..., 0])[known]
    matched = ndimage.map_coordinates(second / 1.0, places, order=3, mode="nearest")
    assert np.median(abs(matched - first[known])) < 1.5 < np.median(abs(second / 1.0 - first)) / 2


def test_a_roll_of_ten_degrees_is_found():
    assert accuracy.scene_error(scenes.pan(320, 240, (0, 0), turn=10, noise=1), DEFAULT) < 0.15


def test_slow_motion_is_not_overstated():
    assert abs(accuracy.slow_bias(DEFAULT)) <= 0.018


def test_a_change_of_exposure_is_not_read_as_motion():
    wall = scenes.wall(exposure=1.02, noise=1)
    never_restarting = DEFAULT.replace({"settings.restart": False})
    assert accuracy.scene_error(wall, DEFAULT) < 0.3 < accuracy.scene_error(wall, never_restarting) / 2
    assert accuracy.scene_error(scenes.pan(exposure=1.1, noise=1), DEFAULT) < 0.1


def test_tiny_frames_give_sound_flow():
    tiny = (scenes.pan(24, 20, (1.25, -0.5), seed=seed) for seed in range(8))
    assert max(accuracy.scene_error(scene, DEFAULT) for scene in tiny) < 0.15


def test_frames_with_no_noise_are_not_sure_where_they_are_bare_or_show_one_edge():
    y, x = np.indices((96, 128))
    for picture in (0 * x, np.interp(abs(x - y / 2 - 40), [4, 7], [190, 40])):
        assert accuracy.field([picture.astype(np.uint8)] * 2, DEFAULT).confidence.max() < 0.5


def test_frames_that_cannot_show_their_motion_are_not_sure_and_wrong():
    assert max(accuracy.trapped(DEFAULT).values()) <= 5


@pytest.mark.parametrize("preset", ["default", "small"])
def test_confidence_is_kept_where_the_flow_is_right_and_falls_where_it_fails(preset):
    sound, far, rolling, *failing = accuracy.confidences(Config.preset(preset)).values()
    assert far >= sound / 2 and rolling >= 0.8 * sound
    assert len(failing) == 3 and max(failing) < sound / 1.8


def test_the_chip_encloses_a_moving_square():
    enclosed, with_lines, without = accuracy.moving_square(Config.preset("chip")).values()
    assert enclosed >= 36
    assert with_lines <= 0.7 * without


def test_an_outline_with_one_gap_or_lines_everywhere_enclose_nothing():
    scene = scenes.square()
    lines, shape = scene.lines(), scene.mask() > 0
    assert accuracy.encloses(lines, shape)
    lines[tuple(np.argwhere(lines)[5])] = False
    assert not accuracy.encloses(lines, shape)
    assert not accuracy.encloses(np.ones_like(lines), shape)
