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
from seamflow_golden.spec.presets import PRESETS

from ..evidence import note_distances
from ..runner import bench_config
from .passes import INPUTS, begin, check_pass, send_pass
from .ports import generator, random_codes, reset

MOST_CLOCKS = 2400
"""About how long a job of `reaches_the_far_corners` may take."""
_FITS = {
    ("pyramid", "nearest"): ((0.65, 0.40, 0.20, 0.12, 0.11), 0.7),
    ("pyramid", "truncate"): ((1.1, 2.5, 0.19, 0.21, 0.10), 1.0),
    ("chip", "nearest"): ((0.40, 0.31, 0.32, 0.05, 0), 0.33),
    ("chip", "truncate"): ((0.94, 0.96, 0.83, 0.05, 0), 0.9),
}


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
        (config, 1, scene(rng, config, wide, 8)[:2], False),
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
async def reaches_the_far_corners(dut: Any) -> None:
    """Full strips at both ends of the widest level, and a tall level, with a trend from the passes before."""
    config, rng = bench_config().replace({"settings.restart": False}), generator()
    hardware = config.hardware
    # The sizes are cut down where a slow rate or a long array would make them take minutes.
    beats = MOST_CLOCKS // hardware.clocks_per_pair
    columns = min(hardware.strip, max(beats // (hardware.sweeps + 5) // 4 * 4, 2 * config.halo + 8))
    await begin(dut)
    for width, height in (hardware.max_width - 1, 8), (8, min(hardware.max_height, max(beats // 4, 8))):
        history = None
        for _ in range(0 if config.chip else 2):
            first, second, _, state = scene(rng, config, 12, 8)
            prior = travelling(rng, config, 12, 8)
            history = (await check_pass(dut, config, first, second, prior, state, history=history))[0].history
        pictures = scene(rng, config, width, height)
        for origin in sorted({0, max(width - columns + 1, 0) // 2 * 2}):
            await check_pass(dut, config, *pictures, strip=slice(origin, origin + columns), history=history)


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


def usual_distance(config: Config) -> float:
    """The median distance from float that these word lengths usually give after one pass, in pixels.

    Each format's least bit has a weight, and they add like independent noises. The weights and the growth with
    the sweeps are a least-squares fit to 120 random sets of word lengths, for each model and rounding.
    """
    formats, sweeps = config.formats, config.hardware.sweeps
    weights, growth = _FITS[config.hardware.model, formats.rounding]
    fractions = (
        formats.flow.fraction,
        formats.offset.fraction,
        formats.gain,
        formats.slope.fraction,
        formats.subpixel,
    )
    first_sweep = np.linalg.norm(np.divide(weights, np.exp2(fractions)))
    # The pyramid's stronger data term stops the growth after three sweeps.
    return float(first_sweep * (sweeps if config.chip else min(sweeps, 3)) ** growth)


def for_float_comparison(config: Config) -> Config:
    """The same hardware, with the settings of the fit. Lines are off, as one that flips moves its pixels far."""
    preset = Config.preset("chip" if config.chip else "default")
    settings = {"smoothness": preset.settings.smoothness, "relaxation": preset.settings.relaxation, "bias": 0}
    levels = preset.levels.model_dump(include={"brightness", "gradient", "gradient_floor"})
    return config.replace({"settings": settings, "levels": levels | {"lines": False}})


@cocotb.test()
async def stays_near_the_float_model(dut: Any) -> None:
    """The median distance may be twice the usual one for a preset's word lengths, where the fit is close.

    Other word lengths have come to three times what the fit gives, and may have four.
    """
    config, rng = for_float_comparison(bench_config()), generator()
    first, second, prior, state = scene(rng, config, min(32, config.hardware.strip), 24)
    await begin(dut)
    fixed, _ = await check_pass(dut, config, first, second, prior, state)
    real = run_pass(first, second, prior.astype(np.float32), state.astype(np.float32), config)
    distances = np.hypot(*(fixed.flow - real.flow)) / 2**config.formats.flow.fraction
    note_distances(distances)
    presets = [(preset.formats, preset.hardware.median) for preset in map(Config.preset, PRESETS)]
    is_preset = (config.formats, config.hardware.median) in presets
    distance, bound = np.median(distances), (2 if is_preset else 4) * usual_distance(config)
    assert distance <= bound, f"the flow is {distance:.4f} px from the float model's, past {bound:.4f}"
