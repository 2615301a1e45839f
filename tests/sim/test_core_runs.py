"""Longer runs of the core than cocotb can afford: every grid, the stream, and cameras that cannot wait."""

from contextlib import closing, contextmanager

import numpy as np
import pytest
from tiny_core import TINY

from seamflow import scenes
from seamflow_golden import schedule
from seamflow_golden.errors import InputError, SeamflowError
from seamflow_hdl.core import Layout
from seamflow_sim import rate, rtl
from seamflow_sim.benches.core_rig import assert_same
from seamflow_sim.driver import Driver
from seamflow_sim.memories import IdealMemory


def frames(width, height, length=3):
    return scenes.pan(width, height, (2.5, -1.25), length=length, noise=2).frames


@contextmanager
def simulated(config, size=1 << 20):
    with closing(rtl.Simulation(config, size, IdealMemory(), fast=False)) as core:
        yield core


def test_the_grid_and_the_stream_change_between_runs_without_a_reset():
    runs = [(2, 15, 15), (1, 95, 9), (4, 29, 29), (2, 157, 31), (4, 159, 95), (1, 8, 8), (2, 130, 50)]
    with simulated(TINY) as core:
        for grid, width, height in runs:
            config, clip = TINY.replace({"settings.grid": grid}), frames(width, height)
            for stream in (True, False):
                fields = Driver(core, config, rtl.MEMORY_ADDRESS).track(clip, stream=stream)
                assert_same(fields, clip, config)


@pytest.mark.parametrize("grid", [1, 2, 4])
@pytest.mark.parametrize("passes", [1, 2])
@pytest.mark.parametrize("size", ["size", "least_size"])
def test_the_core_stays_inside_the_memory_that_the_layout_asks_for(grid, passes, size):
    config = TINY.replace({"settings.grid": grid, "levels.passes": passes})
    capacity, clip = getattr(Layout(config, 130, 60), size), frames(130, 60, length=6)
    with simulated(config, capacity) as core:
        assert_same(Driver(core, config, rtl.MEMORY_ADDRESS, capacity).track(clip), clip, config)


def test_an_abandoned_stream_leaves_nothing_for_the_next_run():
    clip = frames(64, 48, length=4)
    with simulated(TINY) as core:
        driver = Driver(core, TINY, rtl.MEMORY_ADDRESS)
        next(driver.track(clip[::-1], stream=True))
        assert_same(driver.track(clip, stream=True), clip, TINY)


def test_a_grid_that_is_too_wide_to_stream_is_refused():
    with simulated(TINY) as core, pytest.raises(InputError, match="coarser grid"):
        Driver(core, TINY, rtl.MEMORY_ADDRESS).start(97, 16, stream=True)


def test_too_few_levels_for_the_grid_are_a_fault():
    config = TINY.replace({"settings.grid": 4})
    with simulated(config) as core:
        driver = Driver(core, config, rtl.MEMORY_ADDRESS)
        layout = driver.start(32, 32)
        driver.write("levels", value=2)
        for frame in frames(32, 32, length=2):
            driver.send(frame)
        with pytest.raises(SeamflowError, match="grid is out of range"):
            driver.collect(layout)


@pytest.mark.parametrize("grid", [1, 2])
def test_the_intake_takes_two_pixels_in_every_clock(grid):
    """Three frames with no gap at all, which is as many as there are slots for."""
    config, clip = TINY.replace({"settings.grid": grid}), frames(160, 96)
    with simulated(config) as core:
        Driver(core, config, rtl.MEMORY_ADDRESS).start(160, 96)
        before = core.counts.cycles
        for frame in clip[:-1]:
            core.queue(frame)
        core.send(clip[-1])
        assert core.counts.cycles - before == 3 * 160 * 96 // 2


@pytest.mark.parametrize(("camera_speed", "results"), [(1.05, 100), (1.5, 30), (2.2, 30)])
def test_a_camera_that_is_too_fast_still_gets_most_of_the_cores_rate(camera_speed, results):
    width, height = 48, 32
    config = TINY.replace({"settings.grid": 2, "levels.passes": (1, 2, 2)})
    own = rate.measure(config, width, height, IdealMemory(), stream=True, fast=False).counts.cycles
    clip = frames(width, height, length=int(camera_speed * results) + 10)

    with simulated(config) as core:
        driver = Driver(core, config, rtl.MEMORY_ADDRESS)
        layout = driver.start(width, height, drop=True, stream=True)
        core.pace(int(own / camera_speed / height) - width // 2)
        for frame in clip:
            core.queue(frame)
        fields, times = [], []
        for _ in range(results + 1):
            fields.append(driver.collect(layout))
            times.append(core.counts.cycles)
        assert driver.read("dropped") > 0

    assert results * own / (times[-1] - times[0]) >= 0.9
    # Each result is that of two consecutive frames, and they come in order.
    remaining = schedule.track(clip, config)
    assert all(any(np.array_equal(field.flow, model.flow) for model in remaining) for field in fields)
