"""The cocotb benches that `seamflow sim` and the tests run, on any configuration."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from amaranth.lib import wiring

from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config
from seamflow_hdl.array import Array
from seamflow_hdl.core import Core
from seamflow_hdl.engine import Engine

from .. import runner
from .units import FlowUnit, LineUnit


@dataclass(frozen=True)
class Bench:
    design: Callable[[Config], wiring.Component]
    checks: str


BENCHES = {
    "flow_unit": Bench(FlowUnit, "one flow unit, on ordinary and saturating inputs"),
    "line_unit": Bench(LineUnit, "one line unit, at every rate and threshold"),
    "array": Bench(Array, "the array, on odd and tiny pictures, with idle cycles and back-pressure"),
    "engine": Bench(Engine, "whole passes over generated scenes, in strips, with a reset and a cycle count"),
    "core": Bench(Core, "the whole core through its AXI buses, with random stalls and every fault"),
    "steady_state": Bench(Engine, "the chip model following the dynamics to rest (needs the chip preset)"),
}


def run(name: str, config: Config, **options: Any) -> list[str]:
    """Run a bench, with the options of `runner.run`. Returns the names of its tests, which all passed."""
    if name not in BENCHES:
        raise InputError(f"there is no bench {name!r}; choose from {', '.join(BENCHES)}")
    if name == "steady_state" and not config.chip:
        raise InputError("the steady_state bench is for the chip model: add --preset chip")
    design = BENCHES[name].design(config)
    # Icarus has unknown values, so there every register and memory starts as one.
    initial_values = options.get("simulator") != "icarus"
    return runner.run(
        f"{__name__}.{name}", design, config, name=name, initial_values=initial_values, **options
    )
