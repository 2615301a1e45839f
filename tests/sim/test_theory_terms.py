"""Every term of the two networks acts, as the equations predict, in the float, fixed and rtl engines."""

from functools import partial

import numpy as np
import pytest

from seamflow import scenes
from seamflow_golden import schedule
from seamflow_golden.dynamics import steady_state
from seamflow_golden.spec.config import Config
from seamflow_sim import rtl

SIDE = 16
CHIP = Config.preset("chip").replace(
    {
        "hardware": {"clocks_per_pair": 1, "strip": SIDE, "max_width": SIDE, "max_height": SIDE},
        "levels.passes": 40,
    }
)
ENGINES = {
    "float": partial(schedule.track, exact=False),
    "fixed": schedule.track,
    "rtl": partial(rtl.track, fast=False),
}
SQUARE = scenes.square(SIDE, SIDE, side=6)
BARE = np.full((SIDE, SIDE), 100, np.uint8)
LIT = BARE + np.uint8(40) * (SQUARE.mask() > 0)
"""A patch that grows brighter and does not move."""
FLICKER = {"smoothness": 8192, "bias": 16384, "line_threshold": 0.5, "violation_drive": 0.04}
"""The flow stays near zero, so that only gamma |dF| can cut a link."""


@pytest.fixture(params=ENGINES)
def run(request):
    """Only run-time settings change, so one build of the RTL serves every test."""

    def run(frames, levels=None, **settings):
        config = CHIP.replace({"settings": settings, "levels": levels or {}})
        return list(ENGINES[request.param](frames, config))

    return run


@pytest.mark.parametrize("smoothness", [512, 4096])
def test_brightness_and_smoothness_balance(run, smoothness):
    settings = {"smoothness": smoothness, "bias": smoothness / 8, "relaxation": 1.5}
    (field,) = run(SQUARE.frames, {"lines": False}, **settings)
    expected = steady_state(*SQUARE.frames, CHIP.replace({"settings": settings}), field.lines)
    assert abs(expected).max() > 0.05
    assert field.flow == pytest.approx(expected, abs=0.01)


def test_the_bias_pulls_bare_ground_to_the_reference(run):
    (field,) = run([BARE, BARE], bias=2048, reference=(0.75, -1.5))
    assert field.flow == pytest.approx(np.broadcast_to((0.75, -1.5), field.flow.shape), abs=0.005)


def test_the_bias_settles_what_the_aperture_leaves_open(run):
    ramp = np.tile(12 * np.arange(SIDE, dtype=np.uint8), (SIDE, 1))
    settings = {"smoothness": 32, "bias": 4, "reference": (0, -1), "relaxation": 1.5}
    (field,) = run([ramp + 6, ramp], {"lines": False}, **settings)
    assert field.flow[8, 8] == pytest.approx((0.5 * 144 / (144 + 4), -1), abs=0.05)


def test_beta_drives_the_lines_against_alpha(run):
    def lines(alpha, beta):
        return run(SQUARE.frames, line_threshold=alpha, flow_drive=beta)[0].lines

    assert not lines(0.5, 1).any()
    assert lines(0.5, 8)[SQUARE.lines()].mean() > 0.3
    assert np.array_equal(lines(0.5, 8), lines(0.0625, 1))


def test_gamma_cuts_where_brightness_is_not_kept(run):
    assert np.array_equal(run([BARE, LIT], {"passes": 4}, **FLICKER)[0].lines, SQUARE.lines())
    assert not run([BARE, LIT], {"passes": 4}, **FLICKER | {"violation_drive": 0})[0].lines.any()


@pytest.mark.parametrize(("rate", "lingers"), [(1, 0), (0.25, 1), (0.125, 2)])
def test_a_line_state_integrates_leaks_and_outlasts_its_frame(run, rate, lingers):
    """A sweep a pair. 16 of flicker take p towards alpha / 2, and stillness takes it towards -alpha.

    With no state the lines would go at once, and with no leak they would last 7 pairs or more.
    """
    fields = run([BARE, LIT] * 8 + [BARE] * 9, {"passes": 1}, **FLICKER, line_rate=rate)
    assert [field.lines.any() for field in fields[15:]] == [True] * (1 + lingers) + [False] * (8 - lingers)


@pytest.mark.parametrize("leak", [0, 1 / 16])
def test_a_cut_link_keeps_only_the_leak(run, leak):
    settings = {"smoothness": 1024, "bias": 128, "line_threshold": 0.125}
    (field,) = run(SQUARE.frames, {"passes": 120}, **settings, leak=leak)

    def distance(leak):
        config = CHIP.replace({"settings": settings | {"leak": leak}})
        return abs(field.flow - steady_state(*SQUARE.frames, config, field.lines)).max()

    assert distance(leak) < 0.03 < distance(1 / 16 - leak) / 2


def test_flow_is_kept_from_frame_to_frame(run):
    scene = scenes.pan(SIDE, SIDE, (0.5, 0.25), length=9)

    def last(frames, keep):
        return run(frames, {"passes": 3, "lines": False}, keep_state=keep)[-1].flow

    kept, forgotten = last(scene.frames, True), last(scene.frames, False)
    assert np.array_equal(forgotten, last(scene.frames[-2:], False))
    assert abs(kept - scene.flow()).mean() < abs(forgotten - scene.flow()).mean() / 2


@pytest.mark.parametrize("engine", ["float", "fixed"])
def test_the_pyramid_has_the_bias_and_gamma_too(engine):
    def field(frames, **settings):
        return next(ENGINES[engine](frames, Config().replace({"settings": settings})))

    assert field([BARE, BARE], bias=1, reference=(3, -2)).flow[8, 8] == pytest.approx((3, -2), abs=0.1)
    assert not field([BARE, LIT], bias=7, line_threshold=0.875).lines.any()
    assert np.array_equal(
        field([BARE, LIT], bias=7, line_threshold=0.875, violation_drive=0.1).lines, SQUARE.lines()
    )
