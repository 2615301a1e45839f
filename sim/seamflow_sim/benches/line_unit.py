"""The line unit equals the fixed model, and is within a stated bound of the float model."""

from typing import Any

import cocotb
import numpy as np

from seamflow_golden.blocks.line_unit import fresh_line_unit, line_unit, step_size, threshold
from seamflow_golden.blocks.signals import Vector
from seamflow_golden.spec.config import LINE_RATES
from seamflow_golden.spec.controls import Controls
from seamflow_golden.spec.words import Words

from ..evidence import note_distances, note_exact
from ..runner import bench_config
from .ports import drive_unit, generator, random_codes, start_clock
from .units import LineUnit

CASES = 200
OUTPUTS = ("next_state", "fresh_state")


def model(case: dict[str, Any], number: type, controls: Controls, words: Words) -> tuple[Any, Any]:
    """The outputs, from the fixed model if `number` is int, and from the float model if it is float."""
    size = step_size(Vector(number(case["du"]), number(case["dv"])), words)
    limit = threshold(case["discount"], controls._replace(line_threshold=number(controls.line_threshold)))
    return line_unit(number(case["state"]), size, limit, controls, words), fresh_line_unit(size, limit, words)


@cocotb.test()
async def follows_the_models(dut: Any) -> None:
    config, rng = bench_config(), generator()
    words, limit = Words.of(config), config.formats.line.largest
    # In least bits of the state: the two sizes' rounding, half the threshold's, and the move's.
    finer = words.line.fraction - words.flow.fraction
    bound = 2 * (1 << max(finer, 0)) + 1
    start_clock(dut)
    for rate in range(len(LINE_RATES)):
        alpha = int(rng.integers(2, limit + 1)) if rate % 2 else Controls.of(config, 0).line_threshold
        dut.line_rate.value, dut.line_threshold.value = rate, alpha
        controls = Controls.of(config, 0)._replace(line_rate=rate, line_threshold=alpha)
        columns = {name: random_codes(rng, shape, CASES) for name, shape in LineUnit.inputs(config).items()}
        cases = [{name: int(column[n]) for name, column in columns.items()} for n in range(CASES)]
        results = await drive_unit(dut, cases, list(OUTPUTS), config.hardware.clocks_per_pair, rng)
        for case, (cycle, got) in zip(cases, results, strict=True):
            fixed = model(case, int, controls, words)
            real = np.clip(model(case, float, controls, words), -limit - 1, limit)
            # The float model does not cap a step at what the line format holds.
            capped = max(abs(case["du"]), abs(case["dv"])) * 2.0**finer > limit
            for index, name in enumerate(OUTPUTS):
                where = f"{name} is {got[index]} at cycle {cycle}"
                assert got[index] == fixed[index], (
                    f"{where}, but the fixed model has {fixed[index]} for {case}"
                )
                assert capped or abs(got[index] - real[index]) <= bound, f"{where}; float has {real[index]}"
            if not capped:
                note_distances(abs(got - real).max() / 2**words.line.fraction)
        note_exact(len(cases))
