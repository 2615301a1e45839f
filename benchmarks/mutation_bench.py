"""Runs the engine bench's tests on each planted fault, until one of them fails. mutation.py starts this."""

import json
from pathlib import Path
from typing import Any

import cocotb

from seamflow_sim.benches import engine
from seamflow_sim.runner import bench_parameters

PARAMETERS = bench_parameters()
FAULTS = range(1, PARAMETERS["faults"] + 1)
TESTS = [
    test
    for value in vars(engine).values()
    if hasattr(value, "generate_tests")
    for test in value.generate_tests()
]
caught_by: dict[int, int] = {}
"""For each fault that has been caught, the index of the test that failed."""


async def run_test(dut: Any, index: int, fault: int) -> None:
    """A test gets the same inputs whatever the fault. Fault 0 is the sound design."""
    dut.fault.value = fault
    cocotb.RANDOM_SEED = index
    await TESTS[index].func(dut, *TESTS[index].args, **TESTS[index].kwargs)


@cocotb.test()
@cocotb.parametrize(index=range(len(TESTS)))
async def the_sound_design_passes(dut: Any, index: int) -> None:
    await run_test(dut, index, fault=0)


@cocotb.test()
@cocotb.parametrize(fault=FAULTS, index=[None, *range(len(TESTS))])
async def try_to_catch(dut: Any, fault: int, index: int | None) -> None:
    if index is None:
        # What the last fault left in the registers and the RAMs must not pass for a catch of this one.
        await run_test(dut, 0, fault=0)
    elif fault not in caught_by:
        try:
            await run_test(dut, index, fault)
        except AssertionError:
            caught_by[fault] = index


@cocotb.test()
async def write_the_verdicts(dut: Any) -> None:
    names = [TESTS[caught_by[fault]].name if fault in caught_by else None for fault in FAULTS]
    Path(PARAMETERS["verdicts"]).write_text(json.dumps(names))
