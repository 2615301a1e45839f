"""Whole cores of many shapes against the fixed model: the one that is shipped, and some drawn at random."""

import random
from contextlib import suppress

import pytest

from seamflow import scenes
from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config
from seamflow_sim import rtl
from seamflow_sim.benches.core_rig import assert_same


def check(config, width, height):
    clip = scenes.pan(width, height, (5.5, -1.25), length=2, noise=2).frames
    assert_same(rtl.track(clip, config, fast=False), clip, config)


def drawn_hardware(seed):
    """An accepted configuration with every key of `hardware` drawn, whose widest frame takes several strips."""
    draw = random.Random(seed)
    while True:
        strip = 4 * draw.randint(4, 18)
        hardware = {
            "clocks_per_pair": draw.choice([1, 2, 4, 8]),
            "sweeps": draw.randint(1, 3),
            "median": draw.choice([True, False]),
            "strip": strip,
            "reach_x": 4 * draw.randint(1, 32),
            "reach_y": draw.randint(1, 12),
            "levels": draw.randint(1, 4),
            "max_width": draw.randint(2 * strip, 4 * strip),
            "max_height": draw.randint(16, 32),
            "bus_bits": draw.choice([32, 64, 128]),
        }
        with suppress(InputError):
            return Config().replace({"hardware": hardware, "levels.passes": [1] * hardware["levels"]})


def test_the_default_core_as_it_is_shipped():
    check(Config(), 64, 48)


def test_a_reach_that_is_wider_than_the_strip():
    check(Config.preset("small").replace({"hardware": {"strip": 56, "reach_x": 96, "sweeps": 1}}), 230, 24)


@pytest.mark.parametrize("seed", [1, 2])
def test_hardware_drawn_at_random(seed):
    config = drawn_hardware(seed)
    check(config, config.hardware.max_width, config.hardware.max_height)
