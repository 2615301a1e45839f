"""The array equals the fixed model, and with its lines off stays within a stated bound of the float model."""

from typing import Any

import cocotb
import numpy as np
from amaranth.hdl import signed

from seamflow_golden.blocks.arithmetic import Plane
from seamflow_golden.blocks.array import Cells, array
from seamflow_golden.spec.config import Config
from seamflow_golden.spec.controls import Controls
from seamflow_golden.spec.words import Words
from seamflow_hdl.array import CONTROLS, array_signature

from ..evidence import note_distances, note_exact
from ..payloads import from_words, pair_planes, red_links, to_words
from ..runner import bench_config
from .ports import (
    expect_equal,
    generator,
    picture,
    random_codes,
    reset,
    run_job,
    start_clock,
)

BOUNDS = {"nearest": (1.6, 1 / 3), "truncate": (4.0, 2 / 3)}
"""Least bits of flow by which one sweep may be from float, and the power of the sweeps with which that grows."""


def model(
    config: Config, controls: Controls, flow: Plane, terms: Plane, discounts: Plane
) -> tuple[Plane, Plane]:
    relaxed = array(
        Cells(flow, terms, discounts, state=None), config.hardware.sweeps, controls, Words.of(config)
    )
    return relaxed.flow, relaxed.cuts


async def check(
    dut: Any, controls: Controls, flow: Plane, terms: Plane, discounts: Plane, idle: float, stall: float
) -> Plane:
    config = bench_config()
    _, height, width = flow.shape
    job, cells, result = (
        m.signature.members["payload"].shape for m in array_signature(config).members.values()
    )
    settings = {name: getattr(controls, name) for name in CONTROLS}
    planes = pair_planes(flow, padding=1) + pair_planes(terms.swapaxes(0, 1), padding=1)
    words = to_words(cells, planes + red_links(discounts))
    transfer = await run_job(
        dut,
        job.const({"columns": width, "height": height, **settings}).as_bits(),
        {"cells": words},
        generator(),
        idle,
        stall,
    )

    u0, v0, u1, v1, lines0, lines1 = from_words(result, transfer.results, height)
    u, v, lines = (picture(*pair, width) for pair in ((u0, u1), (v0, v1), (lines0, lines1)))
    fixed, cuts = model(config, controls, flow, terms, discounts)
    for signal, got, wanted in (("u", u, fixed[0]), ("v", v, fixed[1]), ("lines", lines, cuts @ [1, 2])):
        expect_equal(signal, got, wanted, transfer)
    note_exact(u.size)
    return np.stack([u, v])


def cells(rng: np.random.Generator, config: Config, width: int, height: int) -> tuple[Plane, Plane, Plane]:
    """A plausible picture: rough flow of under a pixel, and gains of rank one that pull it elsewhere."""
    formats = config.formats
    flow, target = rng.uniform(-0.25, 0.25, (2, 2, height, width))
    gx, gy = rng.uniform(-0.5, 0.5, (2, height, width))
    residual = gx * target[0] + gy * target[1]
    gains = [
        np.ceil(gx * gx * 2**formats.gain),
        np.trunc(gx * gy * 2**formats.gain),
        np.ceil(gy * gy * 2**formats.gain),
    ]
    terms = np.stack(gains + [g * residual * 2**formats.offset.fraction for g in (gx, gy)], axis=1)
    discounts = rng.choice(4, (2, height, width), p=[0.7, 0.2, 0.05, 0.05]).astype(np.int8)
    return (flow * 2**formats.flow.fraction).astype(np.int32), terms.astype(np.int32), discounts


async def begin(dut: Any) -> tuple[Config, np.random.Generator]:
    start_clock(dut)
    await reset(dut, "job_valid", "cells_valid", "result_ready")
    return bench_config(), generator()


@cocotb.test()
@cocotb.parametrize(
    (("width", "height", "idle", "stall"), [(8, 8, 0, 0), (11, 9, 0.4, 0), (16, 13, 0.1, 0.6)])
)
async def equals_the_fixed_model(dut: Any, width: int, height: int, idle: float, stall: float) -> None:
    config, rng = await begin(dut)
    await check(dut, Controls.of(config, 0), *cells(rng, config, width, height), idle, stall)


@cocotb.test()
async def saturates_like_the_fixed_model(dut: Any) -> None:
    config, rng = await begin(dut)
    formats, size = config.formats, (9, 13)
    shapes = [formats.gain, signed(formats.gain), formats.gain] + 2 * [signed(formats.offset.bits)]
    terms = np.stack([random_codes(rng, shape, size) for shape in shapes], axis=1)
    flow = random_codes(rng, signed(formats.flow.bits), (2, *size))
    await check(dut, Controls.of(config, 0), flow, terms, rng.integers(0, 4, (2, *size), np.int8), 0.1, 0.1)


@cocotb.test()
async def stays_near_the_float_model(dut: Any) -> None:
    config, rng = await begin(dut)
    flow, terms, discounts = cells(rng, config, 12, 10)
    got = await check(dut, Controls.of(config, 0)._replace(lines=0), flow, terms, discounts, 0, 0)
    controls = Controls.of(config, 0, exact=False)._replace(lines=0)
    real, _ = model(config, controls, flow.astype(np.float32), terms.astype(np.float32), discounts)
    note_distances(np.hypot(*(got - real)) / 2**config.formats.flow.fraction)
    distance, (first_sweep, growth) = abs(got - real).max(), BOUNDS[config.formats.rounding]
    bound = first_sweep * config.hardware.sweeps**growth
    assert distance <= bound, (
        f"the flow is {distance:.1f} least bits from the float model's, past {bound:.1f}"
    )
