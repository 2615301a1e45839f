"""The engine and its parts, through their cocotb benches."""

import re

import numpy as np
import pytest
from typer.testing import CliRunner

from seamflow.cli import app
from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config
from seamflow_sim import benches

SHORT = {"hardware": {"sweeps": 2, "strip": 64, "reach_x": 8, "reach_y": 3}}


def random_words(seed, base):
    """The base configuration with every word length drawn afresh, from those that are not refused."""
    rng = np.random.default_rng(seed)
    ranges = {
        "flow": ((2, 9), (3, 12)),
        "offset": ((2, 9), (3, 13)),
        "slope": ((1, 4), (4, 12)),
        "line": ((1, 5), (3, 10)),
    }
    while True:
        formats = {
            name: {"integer": int(rng.integers(*whole)), "fraction": int(rng.integers(*part))}
            for name, (whole, part) in ranges.items()
        }
        formats |= {
            name: int(rng.integers(*r))
            for name, r in (("gain", (4, 15)), ("subpixel", (1, 9)), ("grey", (0, 5)))
        }
        formats["rounding"] = ("nearest", "truncate")[seed % 2]
        try:
            return base.replace({"formats": formats})
        except InputError:
            continue


@pytest.mark.parametrize("bench", ["flow_unit", "line_unit"])
@pytest.mark.parametrize(
    ("preset", "simulator"), [("default", "verilator"), ("small", "icarus"), ("chip", "icarus")]
)
def test_units(bench, preset, simulator):
    assert benches.run(bench, Config.preset(preset), simulator=simulator)


@pytest.mark.parametrize(("rate", "simulator"), [(1, "verilator"), (2, "icarus")])
def test_array(rate, simulator):
    config = Config.preset().replace(SHORT).replace({"hardware.clocks_per_pair": rate})
    assert benches.run("array", config, simulator=simulator, seed=rate)


def test_engine():
    assert benches.run("engine", Config.preset().replace(SHORT))


def test_engine_has_no_unknown_values_after_reset():
    config = Config.preset().replace(SHORT).replace({"hardware.sweeps": 1})
    assert benches.run("engine", config, simulator="icarus", tests="width=11|reset")


@pytest.mark.parametrize(
    ("seed", "preset", "hardware"),
    [
        (1, "default", {"clocks_per_pair": 2, "median": False}),
        (2, "small", {}),
        (4, "small", {"trend": True}),
        (3, "chip", {"clocks_per_pair": 8, "median": True}),
    ],
)
def test_engine_with_random_word_lengths(seed, preset, hardware):
    base = Config.preset(preset).replace(SHORT).replace({"hardware": {"sweeps": 1, **hardware}})
    assert benches.run("engine", random_words(seed, base), seed=seed)


def test_chip_follows_the_dynamics_and_settles_where_they_do():
    config = Config.preset("chip").replace({"hardware.clocks_per_pair": 1})
    assert len(benches.run("steady_state", config)) == 4


def test_the_command_says_what_was_compared():
    printed = CliRunner().invoke(app, ["sim", "flow_unit"]).stdout
    assert "Formats: flow 8.8, offset 7.9" in printed and "800 vectors equal the fixed model's" in printed
    assert 0 < float(re.search(r"the worst is (\S+) px", printed)[1]) < 0.02


def test_a_bench_that_does_not_fit_is_refused():
    with pytest.raises(InputError, match="choose from flow_unit"):
        benches.run("flow", Config.preset())
    with pytest.raises(InputError, match="--preset chip"):
        benches.run("steady_state", Config.preset())
