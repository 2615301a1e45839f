"""The slowest paths of a routed design. nextpnr reports only one, so the rest come from its SDF file."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

_DELAY = r"\(-?\d+:-?\d+:(-?\d+)\)"  # Picoseconds at the best, typical and worst corners.
_ENTRY = re.compile(
    rf'\(CELLTYPE "(\w+)"\)|'
    rf"\(INSTANCE (\S*)\)$|\((INTERCONNECT|IOPATH) (\S+) (\S+) {_DELAY}"
    rf"|\(SETUPHOLD \(posedge (\S+)\) \(\w+ \S+\) {_DELAY}"
)
_CLOCK_PIN = re.compile(r"/(CLK[AB0]?|[RW]CLK|WCK|CLOCK)$")


@dataclass
class SlowPath:
    """The slowest of a group of paths whose ends differ only in their numbers."""

    ns: float
    source: str
    sink: str
    routing_ns: float
    logic_cells: int
    failing: int
    """How many of the group's sinks miss the clock period."""


class _Arc(NamedTuple):
    start: str
    ps: int
    is_wire: bool


class _Arrival(NamedTuple):
    ps: int
    source: str
    routing_ps: int = 0
    logic_cells: int = 0


class Delays:
    """The delays in the lines of an SDF file. Those of an ECP5's block RAMs are multiplied by `block_ram_factor`."""

    def __init__(self, sdf: Iterable[str], block_ram_factor: int = 1) -> None:
        self._arcs: dict[str, list[_Arc]] = defaultdict(list)
        self._setups: dict[str, int] = {}
        cell, factor = "", 1
        for entry in filter(None, (_ENTRY.search(line.replace("\\", "")) for line in sdf)):
            cell_type, instance, kind, start, end, delay, checked, setup = entry.groups()
            if cell_type:
                factor = block_ram_factor if cell_type == "DP16KD" else 1
            elif kind == "INTERCONNECT":
                self._arcs[end].append(_Arc(start, int(delay), is_wire=True))
            elif kind == "IOPATH":
                self._arcs[f"{cell}/{end}"].append(
                    _Arc(f"{cell}/{start}", factor * int(delay), is_wire=False)
                )
            elif checked:
                self._setups[f"{cell}/{checked}"] = factor * int(setup)
            else:
                cell = instance
        clock_pins = filter(_CLOCK_PIN.search, self._arcs)
        self._clock_of = {_cell(pin): arc.start for pin in clock_pins for arc in self._arcs[pin]}

    def slowest_paths(self, clocked_like: str, period_ns: float) -> list[SlowPath]:
        """Paths between the registers that share a clock with the cell `clocked_like`, slowest first."""
        clock = self._clock_of[clocked_like]

        @functools.cache
        def arrival(pin: str) -> _Arrival | None:
            options = []
            for start, delay, wire in self._arcs.get(pin, ()):
                if not wire and _CLOCK_PIN.search(start):
                    if self._clock_of.get(_cell(start)) == clock:
                        options.append(_Arrival(delay, pin))
                elif before := arrival(start):
                    ps, source, routing, cells = before
                    options.append(_Arrival(ps + delay, source, routing + wire * delay, cells + (not wire)))
            return max(options, default=None)

        sinks = [pin for pin in self._setups if self._clock_of.get(_cell(pin)) == clock]
        ends = [(found.ps + self._setups[pin], pin, found) for pin in sinks if (found := arrival(pin))]
        groups: dict[str, SlowPath] = {}
        for ps, sink, found in sorted(ends, reverse=True):
            path = SlowPath(ps / 1000, found.source, sink, found.routing_ps / 1000, found.logic_cells, 0)
            shape = re.sub(r"\d+", "", f"{found.source} {sink}")
            groups.setdefault(shape, path).failing += path.ns > period_ns
        return list(groups.values())


def _cell(pin: str) -> str:
    return pin.rpartition("/")[0]
