"""Faults that bit-exact tests cannot see. benchmarks/accuracy.py prints the figures that these bound."""

import accuracy
import numpy as np
import pytest

from seamflow import Config, scenes
from seamflow_golden.spec import config as config_module

DEFAULT = Config.preset()


@pytest.fixture(scope="module")
def middlebury(data):
    return accuracy.middlebury(DEFAULT)


def test_errors_on_public_data(middlebury):
    assert middlebury["Middlebury"] <= 0.40
    assert accuracy.set_error(DEFAULT, "mixed") <= 1.65


def test_lines_lower_the_error_and_find_the_boundaries(middlebury):
    assert middlebury["Middlebury, no lines"] >= 1.08 * middlebury["Middlebury"]
    assert middlebury["lines, F-measure"] >= 0.55


def test_fixed_stays_near_float(middlebury):
    assert middlebury["fixed from float"] <= 0.03
    assert middlebury["Middlebury"] == pytest.approx(middlebury["Middlebury, float"], abs=0.01)


def test_a_shift_of_100_pixels_is_found():
    assert accuracy.scene_error(scenes.pan(640, 480, (100, 0), noise=2), DEFAULT) < 0.2


def test_lines_at_coarse_levels_would_lock_in_wrong_motion():
    scene = scenes.pan(480, 360, (100, 0))  # near the most that its six levels can see
    everywhere = DEFAULT.replace({"levels.lines": True})
    assert accuracy.scene_error(scene, DEFAULT) < 0.2 < accuracy.scene_error(scene, everywhere)


def test_a_change_of_exposure_is_mostly_not_read_as_motion():
    wall = scenes.wall(exposure=1.02, noise=1)
    everywhere = DEFAULT.replace({"levels.brightness": DEFAULT.level(0).brightness})
    assert accuracy.scene_error(wall, DEFAULT) < 2.5 < accuracy.scene_error(wall, everywhere) / 2
    assert accuracy.scene_error(scenes.pan(exposure=1.1, noise=1), DEFAULT) < 0.1


def test_tiny_levels_are_skipped(monkeypatch):
    def worst():
        return max(accuracy.scene_error(scenes.pan(24, 20, (1.25, -0.5), seed=k), DEFAULT) for k in range(8))

    skipping = worst()
    monkeypatch.setattr(config_module, "SMALLEST_LEVEL", 2)
    assert skipping < 0.15 and worst() > 2 * skipping


@pytest.mark.parametrize("preset", ["default", "small"])
def test_confidence_falls_where_the_flow_is_known_to_fail(preset):
    sound, *failing = accuracy.confidences(Config.preset(preset)).values()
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
