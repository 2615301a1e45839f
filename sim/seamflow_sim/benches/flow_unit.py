"""The flow unit equals the fixed model, and is within a stated bound of the float model."""

from itertools import product
from typing import Any

import cocotb
import numpy as np

from seamflow_golden.blocks.flow_unit import ABSENT, CUT, flow_unit, inflow
from seamflow_golden.blocks.signals import Matrix, Term, Vector
from seamflow_golden.spec.config import OMEGAS
from seamflow_golden.spec.controls import Controls
from seamflow_golden.spec.words import Words

from ..evidence import note_distances, note_exact
from ..runner import bench_config
from .ports import drive_unit, generator, random_codes, start_clock
from .units import SIDES, FlowUnit

CASES = 100


def model(case: dict[str, Any], controls: Controls, words: Words) -> Vector:
    links = tuple(ABSENT if case[f"{side}_absent"] else CUT * int(case[f"{side}_cut"]) for side in SIDES)

    def inflow_of(part: str) -> Any:
        neighbours = tuple(case[f"{side}_{part}"] for side in SIDES)
        return inflow(case[part], neighbours, links, controls)

    term = Term(Matrix(case["gxx"], case["gxy"], case["gyy"]), Vector(case["cu"], case["cv"]))
    return flow_unit(
        Vector(case["u"], case["v"]), Vector(inflow_of("u"), inflow_of("v")), term, controls, words
    )


def bound(case: dict[str, Any], controls: Controls, words: Words) -> float:
    """In least bits of the flow: the last rounding, plus omega times what is dropped on the way to it."""
    leaks = sum(case[f"{side}_cut"] for side in SIDES) * controls.leak / 4
    return (0.5 if words.nearest else 1) + 2 * (3 / 16 + 1.5 * leaks)


@cocotb.test()
async def follows_the_models(dut: Any) -> None:
    config, rng = bench_config(), generator()
    words, limit = Words.of(config), config.formats.flow.largest
    start_clock(dut)
    for relaxation, leak in product(range(len(OMEGAS)), range(2)):
        dut.relaxation.value, dut.leak.value = relaxation, leak
        controls = Controls.of(config, 0)._replace(relaxation=relaxation, leak=leak)
        columns = {name: random_codes(rng, shape, CASES) for name, shape in FlowUnit.inputs(config).items()}
        cases = [{name: int(column[n]) for name, column in columns.items()} for n in range(CASES)]
        results = await drive_unit(dut, cases, ["next_u", "next_v"], config.hardware.clocks_per_pair, rng)
        for case, (cycle, got) in zip(cases, results, strict=True):
            fixed = model(case, controls, words)
            real = np.clip(
                model({name: float(value) for name, value in case.items()}, controls, words),
                -limit - 1,
                limit,
            )
            for part, name in enumerate(("next_u", "next_v")):
                where = f"{name} is {got[part]} at cycle {cycle}"
                assert got[part] == fixed[part], f"{where}, but the fixed model has {fixed[part]} for {case}"
                assert abs(got[part] - real[part]) <= bound(case, controls, words), (
                    f"{where}; float has {real[part]}"
                )
            note_distances(np.hypot(*(got - real)) / 2**words.flow.fraction)
        note_exact(len(cases))
