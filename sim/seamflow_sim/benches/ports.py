"""What the benches share: a clock, drivers for units and streams, and messages that say where it went wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cocotb
import numpy as np
from amaranth.hdl import Shape
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge

from seamflow_golden.blocks.arithmetic import Plane

from ..payloads import interleave

PERIOD_NS = 10
PATIENCE = 5000
"""Clocks without any transfer after which a design has hung."""


def generator() -> np.random.Generator:
    return np.random.default_rng(cocotb.RANDOM_SEED)


def cycle() -> int:
    return int(get_sim_time("ns")) // PERIOD_NS


async def reset(dut: Any, *quiet: str) -> None:
    """One clock of reset, with these inputs low."""
    for name in quiet:
        dut[name].value = 0
    dut.rst.value = 1
    await ClockCycles(dut.clk, 1)
    dut.rst.value = 0


def start_clock(dut: Any) -> None:
    Clock(dut.clk, PERIOD_NS, "ns").start(start_high=False)


def random_codes(rng: np.random.Generator, shape: Any, size: Any) -> Plane:
    """Values of every magnitude that a shape holds, a fifth of them at its limits."""
    shape = Shape.cast(shape)
    low, high = (
        (-(1 << shape.width - 1), (1 << shape.width - 1) - 1) if shape.signed else (0, (1 << shape.width) - 1)
    )
    spread = rng.integers(low, high + 1, size) >> rng.integers(0, shape.width, size)
    return np.where(rng.random(size) < 0.2, rng.choice([low, high], size), spread).astype(np.int32)


async def drive_unit(
    dut: Any,
    cases: Sequence[Mapping[str, int]],
    outputs: Sequence[str],
    interval: int,
    rng: np.random.Generator,
) -> list[tuple[int, list[int]]]:
    """Send cases with random idle cycles between them. Returns the cycle and the outputs of each."""

    async def send() -> None:
        for case in cases:
            for name, value in {**case, "valid": 1}.items():
                dut[name].value = int(value)
            await RisingEdge(dut.clk)
            dut.valid.value = 0
            await ClockCycles(dut.clk, interval - 1 + int(rng.choice([0, 0, 0, 1, 5])))

    dut.valid.value = 0
    await ClockCycles(dut.clk, 100)  # A unit has no reset: it runs empty.
    cocotb.start_soon(send())
    results: list[tuple[int, list[int]]] = []
    for _ in range(len(cases) * (interval + 5) + PATIENCE):
        await RisingEdge(dut.clk)
        if dut.done.value:
            results.append((cycle(), [dut[name].value.to_signed() for name in outputs]))
        if len(results) == len(cases):
            return results
    raise AssertionError(f"only {len(results)} of {len(cases)} results came")


@dataclass
class Transfer:
    results: list[int]
    cycles: list[int]
    """When each result left."""
    taken: dict[str, list[int]]
    """When each beat of each input was taken."""


async def run_job(
    dut: Any,
    job: int,
    inputs: Mapping[str, Sequence[int]],
    rng: np.random.Generator,
    idle: float = 0.0,
    stall: float = 0.0,
    give_up_after: int | None = None,
) -> Transfer:
    """Stream one job through. Inputs pause, and the result stalls, for those shares of the time.

    Each beat of the first input must give one result.
    """
    beats = len(next(iter(inputs.values())))
    transfer = Transfer([], [], {name: [] for name in inputs})
    ports = {name: (dut[f"{name}_valid"], dut[f"{name}_ready"], dut[f"{name}_payload"]) for name in inputs}
    offered, accepting, quiet, pause = dict.fromkeys(inputs, False), False, 0, 0
    dut.job_payload.value, dut.job_valid.value = job, 1
    while give_up_after is None or len(transfer.results) < give_up_after:
        for name, (valid, _, payload) in ports.items():
            sent = len(transfer.taken[name])
            if not offered[name]:
                valid.value = offered[name] = sent < len(inputs[name]) and rng.random() >= idle
                if offered[name]:
                    payload.value = inputs[name][sent]
        # Now and then a stall is long enough to fill everything behind it.
        pause = max(pause - 1, 0) if rng.random() >= stall / 300 else 700
        dut.result_ready.value = accepting = not pause and rng.random() >= stall
        await RisingEdge(dut.clk)
        quiet += 1
        for name, (_, ready, _) in ports.items():
            if offered[name] and ready.value:
                transfer.taken[name].append(cycle())
                offered[name], quiet = False, 0
        if accepting and dut.result_valid.value:
            word = dut.result_payload.value
            assert word.is_resolvable, (
                f"result {len(transfer.results)} has unknown bits at cycle {cycle()}: {word}"
            )
            transfer.results.append(int(word))
            transfer.cycles.append(cycle())
            quiet = 0
        assert len(transfer.results) <= beats, f"{beats} beats gave more results than that"
        assert quiet < PATIENCE, f"nothing has moved since cycle {cycle() - quiet}"
        if dut.job_ready.value:
            assert all(len(transfer.taken[name]) == len(inputs[name]) for name in inputs), (
                "input was left over"
            )
            assert len(transfer.results) == beats, f"{beats} beats gave only {len(transfer.results)} results"
            break
    dut.job_valid.value = 0
    return transfer


def picture(left: Plane, right: Plane, width: int) -> Plane:
    """The picture that a result's two lanes make. The pixel past an odd row's end must be zero."""
    both = interleave(left, right)
    assert not both[:, width:].any(), "the pixel past the end of an odd row is not zero"
    return both[:, :width]


def expect_equal(
    signal: str, got: Plane, model: Plane, transfer: Transfer, origin: int = 0, skip: int = 0
) -> None:
    """Name the first pixel that differs. `got` starts `skip` columns into a strip at column `origin`."""
    for y, x in np.argwhere(got != model)[:1]:
        when = np.reshape(transfer.cycles, (len(got), -1))[y, (x + skip) // 2]
        raise AssertionError(
            f"{signal} of pixel ({origin + skip + x}, {y}) is {got[y, x]} at cycle {when}, "
            f"but the fixed model has {int(model[y, x])}"
        )
