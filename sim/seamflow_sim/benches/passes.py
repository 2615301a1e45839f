"""Send one pass through the engine's ports, and compare it with the fixed model."""

from typing import Any

import numpy as np

from seamflow_golden.blocks.arithmetic import Plane
from seamflow_golden.blocks.history import History
from seamflow_golden.engine import Pass, run_pass
from seamflow_golden.spec.config import Config
from seamflow_golden.spec.controls import encode_level, encode_shared
from seamflow_hdl.engine.ports import job_layout, prior_layout, result_layout, second_pixels

from ..evidence import note_exact
from ..payloads import from_words, join_state, lanes, pair_planes, to_words
from .ports import (
    Transfer,
    expect_equal,
    generator,
    picture,
    reset,
    run_job,
    start_clock,
)

INPUTS = ("job_valid", "first_valid", "second_valid", "prior_valid", "result_ready")


async def begin(dut: Any) -> None:
    start_clock(dut)
    await reset(dut, *INPUTS)


def _pixel_words(image: Plane, count: int) -> list[int]:
    return np.stack(lanes(image, count, padding=201), axis=-1).view(f"<u{count}").ravel().tolist()


async def send_pass(
    dut: Any,
    config: Config,
    first: Plane,
    second: Plane,
    prior: Plane,
    state: Plane,
    level: int = 0,
    strip: slice = slice(None),
    history: History | None = None,
    **timing: Any,
) -> Transfer:
    height, width = first.shape
    origin, end, _ = strip.indices(width)
    reach = 0 if config.chip else config.hardware.reach_x
    start = origin if config.chip else max(origin - reach, 0) // 4 * 4
    seconds = _pixel_words(second[:, start : end + reach], second_pixels(config))
    job = {"width": width, "height": height, "origin": origin, "columns": end - origin, "level": level}
    job |= {"second_origin": start, "second_beats": len(seconds) // height, "first_pass": history is None}
    controls = encode_shared(config) | encode_level(config, level)
    planes = pair_planes(prior[..., strip], padding=-1)
    if config.chip:
        planes.append(join_state(state[..., origin // 2 : (end + 1) // 2], config))
    inputs = {
        "first": _pixel_words(first[:, strip], 2),
        "second": seconds,
        "prior": to_words(prior_layout(config), planes),
    }
    return await run_job(
        dut, job_layout(config).const({**job, "controls": controls}).as_bits(), inputs, generator(), **timing
    )


async def check_pass(
    dut: Any,
    config: Config,
    first: Plane,
    second: Plane,
    prior: Plane,
    state: Plane,
    level: int = 0,
    strip: slice = slice(None),
    history: History | None = None,
    **timing: Any,
) -> tuple[Pass, Transfer]:
    """Outside its halos, a strip must equal the model's pass over the whole frame, which is returned.

    A `history` must be that of the passes that the engine has just run.
    """
    transfer = await send_pass(dut, config, first, second, prior, state, level, strip, history, **timing)
    model = run_pass(first, second, prior, state, config, level, history=history)
    height, width = first.shape
    origin, end, _ = strip.indices(width)
    u0, v0, u1, v1, *rest = from_words(result_layout(config), transfer.results, height)
    lines0, trust0, lines1, trust1 = rest[-4:]
    signals = {
        "u": (u0, u1, model.flow[0]),
        "v": (v0, v1, model.flow[1]),
        "lines": (lines0, lines1, model.lines @ [1, 2]),
        "confidence": (trust0, trust1, model.confidence),
    }
    skip, stop = config.halo * (origin > 0), end - origin - config.halo * (end < width)
    for signal, (left, right, wanted) in signals.items():
        got = picture(left, right, end - origin)
        expect_equal(signal, got[:, skip:stop], wanted[:, strip][:, skip:stop], transfer, origin, skip)
    if config.chip:
        got, wanted = rest[0].repeat(2, axis=1), join_state(model.state, config).repeat(2, axis=1)
        expect_equal("line state", got[:, skip:stop], wanted[:, strip][:, skip:stop], transfer, origin, skip)
    note_exact(height * (stop - skip))
    return model, transfer
