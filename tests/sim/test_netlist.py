"""A cut-down `small` core after synthesis for an ECP5."""

import json

import ecp5_cells
import pytest

from seamflow import kit
from seamflow_golden.spec.config import Config
from seamflow_hdl.core import Core
from seamflow_sim import tools, verilator
from seamflow_sim.fpga.synthesis import synthesise

SMALL = Config.preset("small").replace(
    {"hardware": {"sweeps": 1, "median": False, "levels": 2, "max_width": 320}, "levels.passes": (1, 1)}
)


@pytest.fixture(scope="module")
def synthesised():
    return synthesise(Core(SMALL))


def test_multipliers_and_block_rams_are_pinned(synthesised):
    cells = json.loads((synthesised / "cells.json").read_text())
    assert (cells["multipliers"], cells["block_rams"]) == (21, 30)


def test_the_netlist_equals_the_model(synthesised, tmp_path):
    ecp5_cells.write_netlist(synthesised, tmp_path, "seamflow_core")
    for name, text in kit.bench(SMALL).items():
        (tmp_path / name.removeprefix("bench/")).write_text(text)
    # Icarus takes twice as long over so many cells.
    options = ["--main", "--timing", "-DNO_INCLUDES", f"-I{ecp5_cells.LIBRARY}"]
    sources = ["netlist.v", "seamflow_core_tb.v"]
    program = verilator.build(tmp_path, "seamflow_core_tb", sources, options, fast=False)
    tools.run([program], tmp_path, "simulation.log")
    assert "PASS" in (tmp_path / "simulation.log").read_text()
