"""The slowest paths of a routed design. nextpnr reports only one, so the rest come from its SDF file."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

_DELAY = r"\(-?\d+:-?\d+:(-?\d+)\)"  # Picoseconds at the best, typical and worst corners.
_ENTRY = re.compile(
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


class _Arrival(NamedTuple):
    ps: int
    source: str
    routing_ps: int = 0
    logic_cells: int = 0


def slowest_paths(sdf: Iterable[str], period_ns: float, count: int, clocked_like: str) -> list[SlowPath]:
    """Paths between the registers that share a clock with the cell `clocked_like`, slowest first."""
    arcs: dict[str, list[tuple[str, int, bool]]] = defaultdict(list)
    setups: dict[str, int] = {}
    cell = ""
    for entry in filter(None, (_ENTRY.search(line.replace("\\", "")) for line in sdf)):
        instance, kind, start, end, delay, checked, setup = entry.groups()
        if kind == "INTERCONNECT":
            arcs[end].append((start, int(delay), True))
        elif kind == "IOPATH":
            arcs[f"{cell}/{end}"].append((f"{cell}/{start}", int(delay), False))
        elif checked:
            setups[f"{cell}/{checked}"] = int(setup)
        else:
            cell = instance

    clock_of = {
        _cell(pin): driver
        for pin, inputs in arcs.items()
        if _CLOCK_PIN.search(pin)
        for driver, _, _ in inputs
    }
    clock = clock_of[clocked_like]

    @functools.cache
    def arrival(pin: str) -> _Arrival | None:
        options = []
        for start, delay, wire in arcs.get(pin, ()):
            if not wire and _CLOCK_PIN.search(start):
                if clock_of.get(_cell(start)) == clock:
                    options.append(_Arrival(delay, pin))
            elif before := arrival(start):
                ps, source, routing, cells = before
                options.append(_Arrival(ps + delay, source, routing + wire * delay, cells + (not wire)))
        return max(options, default=None)

    sinks = [pin for pin in setups if clock_of.get(_cell(pin)) == clock]
    ends = [(found.ps + setups[pin], pin, found) for pin in sinks if (found := arrival(pin))]
    groups: dict[str, SlowPath] = {}
    for ps, sink, found in sorted(ends, reverse=True):
        path = SlowPath(ps / 1000, found.source, sink, found.routing_ps / 1000, found.logic_cells, 0)
        shape = re.sub(r"\d+", "", f"{found.source} {sink}")
        groups.setdefault(shape, path).failing += path.ns > period_ns
    return list(groups.values())[:count]


def _cell(pin: str) -> str:
    return pin.rpartition("/")[0]
