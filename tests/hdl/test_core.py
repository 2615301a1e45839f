"""The core's cocotb bench, on builds small enough to compile in seconds."""

import functools

import pytest
from amaranth.hdl import Fragment

from seamflow_golden.spec.config import Config
from seamflow_hdl import export
from seamflow_hdl.core import Core
from seamflow_sim import runner

BENCH = "seamflow_sim.benches.core"
LIMITS = {"strip": 32, "max_width": 80, "max_height": 40}
PYRAMID = Config().replace(
    {"hardware": LIMITS | {"sweeps": 1, "reach_x": 4, "reach_y": 2, "levels": 3}, "levels.passes": (1, 2, 1)}
)
CHIP = Config.preset("chip").replace({"hardware": LIMITS, "levels.passes": 2})


@functools.cache
def verilog(config):
    return export.verilog(Core(config), "top")


def test_pyramid_core():
    passed = runner.run(BENCH, verilog(PYRAMID), PYRAMID, parameters={"least_saturated": 1})
    assert len(passed) == 26


@pytest.mark.parametrize(("grid", "stream"), [(2, True), (4, False)])
def test_coarser_grids_survive_every_fault(grid, stream):
    parameters = {"grid": grid, "stream": stream}
    tests = "recovers_from|drops_whole_frames"
    assert len(runner.run(BENCH, verilog(PYRAMID), PYRAMID, tests=tests, parameters=parameters)) == 10


def test_chip_core_carries_its_state_and_forgets_it_after_a_fault():
    assert len(runner.run(BENCH, verilog(CHIP), CHIP, tests="results_wait|from_a_bus_error")) == 4


def nameless_registers(module, path):
    for statement in module.statements.get("sync", []):
        yield from (f"{path}.{signal.name}" for signal in statement._lhs_signals() if "$" in signal.name)
    for submodule, name, _ in module.subfragments:
        yield from nameless_registers(submodule, f"{path}.{name}")


def test_every_register_has_a_name():
    """Amaranth finds no name for a signal that is made in a tuple or a list."""
    assert list(nameless_registers(Fragment.get(Core(PYRAMID), platform=None), "core")) == []


def test_reset_leaves_nothing_unknown():
    passed = runner.run(
        BENCH, Core(PYRAMID), PYRAMID, simulator="icarus", initial_values=False, tests="one_result"
    )
    assert len(passed) == 1
