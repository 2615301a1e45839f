"""Reads from nextpnr's log how far it has got."""

import re

_STAGES = re.compile(
    r"^Info: (?:"
    r"(?P<packing>Packing) "
    r"|\s*(?:iter=|at iteration #)\s*(?P<iteration>\d+)"
    r"|(?P<refining>Running simulated annealing placer for refinement)"
    r"|Routing (?P<arcs>\d+) arcs"
    r"|\s*\d+ \|[\d ]+\|[\d ]+\|\s*(?P<left>\d+)\|"
    r")",
    re.MULTILINE,
)


def describe(log: str) -> str:
    """The stage that a log of nextpnr's has reached."""
    stage, placing, arcs = "Starting nextpnr", "Placing", 1
    for line in _STAGES.finditer(log):
        if line["packing"]:
            stage = "Packing"
        elif line["refining"]:
            stage = placing = "Refining the placement"
        elif line["iteration"]:
            stage = f"{placing}: iteration {line['iteration']}"
        else:
            arcs = int(line["arcs"] or arcs)
            left = int(line["left"] or arcs)
            stage = f"Routing: {left:,} of {arcs:,} connections left"
    return stage
