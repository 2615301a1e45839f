"""The line unit equals the fixed model, and is within a stated bound of the float model."""

from typing import Any

import cocotb
import numpy as np

from seamflow_golden.blocks.line_unit import line_unit, step_size
from seamflow_golden.spec.config import LINE_RATES
from seamflow_golden.spec.words import Controls, Words

from ..runner import bench_config
from .ports import drive_unit, generator, random_codes, start_clock
from .units import LineUnit

CASES = 200
OUTPUTS = {"next_state": False, "fresh_state": True}


@cocotb.test()
async def follows_the_models(dut: Any) -> None:
    config, rng = bench_config(), generator()
    words, limit = Words.of(config), config.formats.line.largest
    # In least bits of the state: the two sizes' rounding, half the threshold's, and the move's.
    bound = 2 * max(1, 1 << max(words.line - words.flow, 0)) + 1
    start_clock(dut)
    for rate in range(len(LINE_RATES)):
        alpha = int(rng.integers(2, limit + 1)) if rate % 2 else Controls.of(config, 0).line_threshold
        dut.line_rate.value, dut.line_threshold.value = rate, alpha
        controls = Controls.of(config, 0)._replace(line_rate=rate, line_threshold=alpha)
        columns = {name: random_codes(rng, shape, CASES) for name, shape in LineUnit.inputs(config).items()}
        cases = [{name: int(column[n]) for name, column in columns.items()} for n in range(CASES)]
        results = await drive_unit(dut, cases, list(OUTPUTS), config.hardware.clocks_per_pair, rng)
        for case, (cycle, got) in zip(cases, results, strict=True):
            state, du, dv, discount = (case[name] for name in ("state", "du", "dv", "discount"))
            for value, (name, fresh) in zip(got, OUTPUTS.items(), strict=True):
                where = f"{name} is {value} at cycle {cycle}"
                fixed = line_unit(state, step_size(du, dv, words), discount, fresh, controls, words)
                assert value == fixed, f"{where}, but the fixed model has {fixed} for {case}"
                # The float model does not cap a step at what the line format holds.
                if max(abs(du), abs(dv)) * 2.0 ** (words.line - words.flow) <= limit:
                    size, exact = (
                        step_size(float(du), float(dv), words),
                        controls._replace(line_threshold=float(alpha)),
                    )
                    real = np.clip(
                        line_unit(float(state), size, discount, fresh, exact, words), -limit - 1, limit
                    )
                    assert abs(value - real) <= bound, f"{where}; float has {real}"
