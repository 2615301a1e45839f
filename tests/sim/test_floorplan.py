import itertools
import re

import numpy as np
import pytest

from seamflow_sim.fpga.die import Die
from seamflow_sim.fpga.floorplan import fix_blocks
from seamflow_sim.fpga.targets import TARGETS

TARGET = TARGETS["ecp5-25f-6"]
BUS_BITS = 8


@pytest.fixture(scope="module")
def die():
    return Die.of(TARGET.device)


def chain(rams):
    """From the port `source`, a bus passes through a register and then a RAM, again and again."""
    buses = (list(range(first, first + BUS_BITS)) for first in itertools.count(2, BUS_BITS))
    source = bus = next(buses)
    cells = {}
    for index in range(rams):
        registered, stored = next(buses), next(buses)
        for bit, (before, after) in enumerate(zip(bus, registered, strict=True)):
            cells[f"register{index}[{bit}]"] = {
                "type": "TRELLIS_FF",
                "connections": {"DI": [before], "Q": [after]},
            }
        cells[f"ram{index}"] = {
            "type": "DP16KD",
            "connections": {"DI": registered, "DO": stored, "CS": ["0"]},
        }
        bus = stored
    return {"cells": dict(sorted(cells.items())), "ports": {"source": {"bits": source}}}


def places_of_rams(module, rams):
    sites = [module["cells"][f"ram{index}"]["attributes"]["BEL"] for index in range(rams)]
    return np.array([re.match(r"X(\d+)/Y(\d+)/EBR", site).groups() for site in sites], int)


@pytest.mark.parametrize("name", ["ecp5-25f-6", "ecpix5"])
def test_the_die_has_as_many_sites_as_the_data_sheet(name):
    target = TARGETS[name]
    sites = Die.of(target.device).sites
    assert len(sites["DP16KD"]) == target.room["block_rams"]
    assert len(sites["MULT18X18D"]) == target.room["multipliers"]


def test_neighbours_stay_together_when_every_site_is_taken(die):
    rams = TARGET.room["block_rams"]
    module = chain(rams)
    fix_blocks(module, die, TARGET.room, "", seed=1)
    places = places_of_rams(module, rams)
    assert len(np.unique(places, axis=0)) == rams
    # Sites are about 2.4 tiles from the next, and 28 from one chosen at random.
    assert np.abs(np.diff(places, axis=0)).sum(axis=1).mean() < 8


@pytest.mark.parametrize("ball", ["G2", "G19"])
def test_a_ram_follows_its_pins_to_their_side_of_the_part(die, ball):
    module = chain(1)
    constraints = "".join(f'LOCATE COMP "source[{bit}]" SITE "{ball}";\n' for bit in range(BUS_BITS))
    fix_blocks(module, die, TARGET.room, constraints, seed=1)
    ((column, _),) = places_of_rams(module, 1)
    assert abs(column - die.balls[ball][0]) < 10
