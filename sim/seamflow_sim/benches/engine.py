"""The engine equals the fixed model, stays within a stated bound of the float model, and keeps its rate."""

from typing import Any

import cocotb
import numpy as np
from amaranth.hdl import signed
from scipy import ndimage

from seamflow_golden.blocks.arithmetic import Plane
from seamflow_golden.engine import run_pass
from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import LEAST_FLOOR, LINE_RATES, OMEGAS, Config

from ..runner import bench_config
from .passes import INPUTS, begin, check_pass, send_pass
from .ports import generator, random_codes, reset


def scene(
    rng: np.random.Generator, config: Config, width: int, height: int
) -> tuple[Plane, Plane, Plane, Plane]:
    """Two frames of a texture whose halves move apart, a rough guess at their flow, and line states."""
    texture = 128 + 150 * ndimage.gaussian_filter(rng.normal(size=(height, width)), 1.2)
    y, x = np.indices(texture.shape)
    motions = rng.uniform(-1, 1, (2, 2, 1, 1)) * (0.5 if config.chip else 1.5)
    flow = np.where(x + y < (width + height) / 2, motions[0], motions[1])
    moved = ndimage.map_coordinates(texture, [y - flow[1], x - flow[0]], mode="nearest")
    first, second = (image.clip(0, 255).astype(np.uint8) for image in (texture, moved))
    prior = (flow + rng.normal(0, 0.05, flow.shape)) * 2**config.formats.flow.fraction
    state = random_codes(rng, signed(config.formats.line.bits), (height, 4, (width + 1) // 2))
    return first, second, prior.astype(np.int32), state


def other_settings(rng: np.random.Generator, config: Config) -> Config:
    """The same hardware with every run-time setting changed, and every term live."""
    while True:
        rho = config.settings.smoothness * 2.0 ** rng.integers(-3, 3)
        changes = {
            "settings.smoothness": rho,
            "settings.bias": rho * rng.uniform(0, 3.9) ** 3 / 16,
            "settings.reference": tuple(rng.uniform(-1.5, 1.5, 2)),
            "settings.relaxation": rng.choice(OMEGAS),
            "settings.line_threshold": rng.uniform(0.05, 0.9),
            "settings.violation_drive": rng.uniform(0.01, 0.1),
            "settings.line_rate": rng.choice(LINE_RATES),
            "settings.leak": rng.choice([0, 1 / 16]),
            "settings.image_edge": int(rng.integers(0, 40)),
            "levels.brightness": 2.0 ** rng.integers(-4, 3),
            "levels.gradient": rng.choice([0, 0.25, 0.5, 2, 4]),
            "levels.gradient_floor": rng.choice([LEAST_FLOOR, int(rng.integers(1, 16))]),
        }
        try:
            return config.replace(changes)
        except InputError:  # The formats cannot hold this draw.
            continue


@cocotb.test()
@cocotb.parametrize(
    (("width", "height", "idle", "stall"), [(8, 8, 0, 0), (11, 9, 0.4, 0), (16, 45, 0.1, 0.6)])
)
async def equals_the_fixed_model(dut: Any, width: int, height: int, idle: float, stall: float) -> None:
    config, rng = bench_config(), generator()
    await begin(dut)
    await check_pass(dut, config, *scene(rng, config, width, height), idle=idle, stall=stall)
    for level in (0, config.hardware.levels - 1):
        await check_pass(dut, other_settings(rng, config), *scene(rng, config, width, 10), level, idle=idle)


@cocotb.test()
async def saturates_like_the_fixed_model(dut: Any) -> None:
    config, rng = bench_config(), generator()
    await begin(dut)
    for settings in (config, other_settings(rng, config), other_settings(rng, config)):
        first, second = rng.choice(np.array([0, 0, 3, 250, 255, 255], np.uint8), (2, 12, 15))
        prior = random_codes(rng, signed(config.formats.flow.bits), (2, 12, 15))
        await check_pass(dut, settings, first, second, prior, scene(rng, config, 15, 12)[3])


@cocotb.test()
async def strips_equal_the_whole_frame(dut: Any) -> None:
    """With flow that reaches as far as the warp can look, and a little further."""
    config, rng = bench_config(), generator()
    hardware, flow = config.hardware, config.formats.flow
    columns = min(2 * config.halo + 8, hardware.strip)
    width = min(columns + hardware.reach_x + 13, hardware.max_width)
    height = 8 if config.chip else hardware.reach_y + 8
    first, second, prior, state = scene(rng, config, width, height)
    if not config.chip:
        reach = np.array([hardware.reach_x, hardware.reach_y])[:, None, None]
        blocks = rng.choice([-1, 0, 1], (2, height // 4 + 1, width // 4 + 1)).repeat(4, 1).repeat(4, 2)
        prior = (prior + (blocks[:, :height, :width] * reach << flow.fraction)).clip(
            -flow.largest, flow.largest
        )
    await begin(dut)
    for origin in sorted({0, (width - columns) // 4 * 2, (width - columns + 1) // 2 * 2}):
        await check_pass(
            dut, config, first, second, prior.astype(np.int32), state, strip=slice(origin, origin + columns)
        )


def strips(config: Config, width: int) -> list[slice]:
    """A level in strips that keep 10 columns each, and overlap as the engine asks."""
    halo = config.halo
    starts = [0, *range(halo + 10, width - halo, 10)]
    ends = [start + halo for start in starts[1:]] + [width]
    return [slice(max(start - halo, 0), end) for start, end in zip(starts, ends, strict=True)]


def travelling(rng: np.random.Generator, config: Config, width: int, height: int) -> Plane:
    """The codes of a flow with a zoom, a roll and a tilt."""
    y, x = np.indices((height, width)) - np.array([height, width])[:, None, None] / 2
    zoom = (
        rng.uniform(-0.06, 0.06)
        + rng.uniform(-0.04, 0.04) * x / width
        + rng.uniform(-0.04, 0.04) * y / height
    )
    roll = rng.uniform(-0.06, 0.06)
    flow = np.stack([zoom * x - roll * y, zoom * y + roll * x]) * 2**config.formats.flow.fraction
    return flow.clip(-config.formats.flow.largest, config.formats.flow.largest).astype(np.int32)


@cocotb.test(skip=bench_config().hardware.levels < 4)
async def remembers_the_passes_before(dut: Any) -> None:
    """The trend builds up from pass to pass and across strips, and the pictures' contrast calls for restarts."""
    config, rng = bench_config().replace({"settings.restart": True}), generator()
    forgetful = config.replace({"settings.restart": False})
    wide = min(2 * config.halo + 23, config.hardware.max_width)
    stripes = (np.tile(np.array([0, white], np.uint8), (8, 5)) for white in (1, 6, 13, 255))
    bare, faint, twice, strong = ((image, image) for image in stripes)
    # Each pass has its settings, its level, its pictures, and whether it must restart.
    plan = [
        (config, 3, bare, False),
        (config, 2, faint, True),
        (config, 1, twice, False),
        (config, 1, twice, True),
        (config, 1, twice, False),
        (config, 1, strong, False),
        (config, 1, scene(rng, config, wide, 9)[:2], True),
        (config, 1, scene(rng, config, wide + 1, 8)[:2], False),
        (config, 0, scene(rng, config, 13, 17)[:2], False),
        (config, 0, bare, False),
        (config, 0, strong, False),
        (forgetful, 0, bare, False),
    ]
    await begin(dut)
    history, trends = None, []
    for settings, level, (first, second), restarts in plan:
        height, width = first.shape
        prior, state = travelling(rng, config, width, height), scene(rng, config, width, height)[3]
        for strip in strips(config, width):
            model, _ = await check_pass(dut, settings, first, second, prior, state, level, strip, history)
        history = model.history
        assert history is not None and history.outset.restarts == restarts
        trends.append(history.outset.trend)
    assert np.any(trends) == config.hardware.trend


@cocotb.test()
async def takes_a_pair_on_every_beat(dut: Any) -> None:
    config, rng = bench_config(), generator()
    interval = config.hardware.clocks_per_pair
    await begin(dut)
    width, height = min(32, config.hardware.strip), max(64 // interval, 8)
    _, transfer = await check_pass(dut, config, *scene(rng, config, width, height))
    gaps = np.diff(transfer.taken["first"])
    assert (gaps == interval).all(), f"{len(gaps) + 1} pairs took {gaps.sum() + interval} clocks"


@cocotb.test()
async def recovers_from_a_reset(dut: Any) -> None:
    config, rng = bench_config(), generator()
    await begin(dut)
    await send_pass(dut, config, *scene(rng, config, 14, 12), give_up_after=9)
    await reset(dut, *INPUTS)
    await check_pass(dut, config, *scene(rng, config, 9, 8))


@cocotb.test()
async def stays_near_the_float_model(dut: Any) -> None:
    """With lines off, as one that flips moves its pixels far, the mean distance is within the coarsest
    formats' steps: a least bit of flow and of the offset for each sweep, four of the gain and the slope,
    and one of the warp.
    """
    config, rng = bench_config().replace({"levels.lines": False}), generator()
    formats = config.formats
    bound = config.hardware.sweeps * (2.0**-formats.flow.fraction + 2.0**-formats.offset.fraction)
    bound += 4 * (2.0**-formats.gain + 2.0**-formats.slope.fraction)
    bound += 0 if config.chip else 2.0**-formats.subpixel + 2.0**-formats.grey / 16
    first, second, prior, state = scene(rng, config, 16, 12)
    await begin(dut)
    fixed, _ = await check_pass(dut, config, first, second, prior, state)
    real = run_pass(first, second, prior.astype(np.float32), state.astype(np.float32), config)
    distance = np.hypot(*(fixed.flow - real.flow)).mean() / 2**formats.flow.fraction
    assert distance <= bound, f"the flow is {distance:.4f} px from the float model's, past {bound:.4f}"
