"""The chip model, with its line units live, follows the floating-point dynamics and settles where they do."""

from typing import Any

import cocotb
import numpy as np
from scipy import ndimage

from seamflow_golden.blocks.arithmetic import Plane
from seamflow_golden.dynamics import dynamics, line_drive, steady_state

from ..evidence import note_distances
from ..runner import bench_config
from .passes import begin, check_pass
from .ports import generator

MOST_PASSES = 1500
MEAN_BOUND, WORST_BOUND = 40, 128
"""Distance from the dynamics, in least bits of the flow or of the gain, whichever is coarser: 0.039 and 0.125 px
for the chip preset. A unit stops once its move rounds to nothing, and a weak gain makes that a wide band.
"""
DRIVE_MARGIN = 4
"""Least bits of the line format: the dead band of a slow integrator, and the rounding of a step."""
PATH_SWEEPS = 40
PATH_BOUNDS = {False: (0.016, 0.22), True: (0.035, 0.45)}
"""Without and with live lines: the mean and the worst distance from the ODE's path, in pixels, at any sweep.

They are for the chip preset. Over 30 pictures, the largest were 0.013 and 0.20, and 0.028 and 0.35.
"""


def moving_square(rng: np.random.Generator, side: int) -> tuple[Plane, Plane]:
    """A textured square over still, textured ground, before and after it moves half a pixel."""
    ground, surface = (
        128 + 200 * ndimage.gaussian_filter(rng.normal(size=(side, side)), 1.3) for _ in range(2)
    )
    square = np.pad(np.ones((side - side // 4 * 2,) * 2), side // 4)

    def frame(shift: float) -> Plane:
        cover = ndimage.shift(square, (0, shift), order=1)
        image = ground + cover * (ndimage.shift(surface, (0, shift), mode="nearest") - ground)
        return image.round().clip(0, 255).astype(np.uint8)

    return frame(0), frame(0.5)


@cocotb.test()
@cocotb.parametrize(lines=[False, True])
async def follows_the_path_of_the_dynamics(dut: Any, lines: bool) -> None:
    """At omega = 1, a sweep is one unit of the ODE's time."""
    config, side = bench_config().replace({"levels.lines": lines, "settings.relaxation": 1}), 16
    first, second = moving_square(generator(), side)
    passes = PATH_SWEEPS // config.hardware.sweeps
    path = dynamics(first, second, config, duration=passes * config.hardware.sweeps, samples=passes + 1)
    mean_bound, worst_bound = PATH_BOUNDS[lines]

    flow, state = np.zeros((2, side, side), np.int32), np.zeros((side, 4, side // 2), np.int32)
    await begin(dut)
    for time, wanted in zip(path.times[1:], path.flow[1:], strict=True):
        result, _ = await check_pass(dut, config, first, second, flow, state)
        flow, state = result.flow, result.state
        distance = np.linalg.norm(np.dstack(tuple(flow)) / 2**config.formats.flow.fraction - wanted, axis=-1)
        note_distances(distance)
        assert distance.mean() <= mean_bound and distance.max() <= worst_bound, (
            f"after {time:g} sweeps, the flow is {distance.mean():.4f} px from the ODE's on average, "
            f"and {distance.max():.4f} at worst"
        )


@cocotb.test()
@cocotb.parametrize(side=[11, 32])
async def settles_where_the_dynamics_do(dut: Any, side: int) -> None:
    config = bench_config()
    first, second = moving_square(generator(), side)
    flow, state = np.zeros((2, side, side), np.int32), np.zeros((side, 4, (side + 1) // 2), np.int32)
    await begin(dut)
    for _ in range(MOST_PASSES):
        # Every bit of `result` has just been seen on the engine's ports.
        result, _ = await check_pass(dut, config, first, second, flow, state)
        if np.array_equal(result.flow, flow) and np.array_equal(result.state, state):
            break
        flow, state = result.flow, result.state
    else:
        raise AssertionError(f"the array is still moving after {MOST_PASSES} passes")
    assert result.lines.any(), "no line unit has cut its link"

    settled = np.dstack(tuple(flow)) / 2**config.formats.flow.fraction
    distance = np.linalg.norm(settled - steady_state(first, second, config, result.lines), axis=-1)
    note_distances(distance)
    least_bit = 2.0 ** -min(config.formats.flow.fraction, config.formats.gain)
    report = (
        f"the flow is {distance.mean():.4f} px from the dynamics' on average, {distance.max():.4f} at worst"
    )
    dut._log.info(f"{result.lines.sum()} links are cut, and {report}")
    assert distance.mean() <= MEAN_BOUND * least_bit and distance.max() <= WORST_BOUND * least_bit, report

    drive = line_drive(first, second, config, settled) / config.settings.flow_drive
    clear = abs(drive) > DRIVE_MARGIN / 2**config.formats.line.fraction
    assert clear.mean() > 0.75, "the margin leaves too few links to judge"
    for y, x, axis in np.argwhere(clear & (result.lines != (drive > 0)))[:1]:
        raise AssertionError(
            f"line {axis} of pixel ({x}, {y}) disagrees with its drive, {drive[y, x, axis]:.4f}"
        )
