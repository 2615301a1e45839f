"""`seamflow rate`, and the bridge between the core and LiteDRAM, on a small core."""

import json
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest
from litedram.modules import IS42S16160
from litedram.phy.model import SDRAMPHYModel
from tiny_core import TINY
from typer.testing import CliRunner

from seamflow import scenes
from seamflow.cli import app
from seamflow_golden import schedule
from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config
from seamflow_litex.dram_model import DramBench
from seamflow_litex.simulated import SimulatedPlatform
from seamflow_sim import rate, rtl, verilator
from seamflow_sim.benches.core_rig import assert_same
from seamflow_sim.driver import Driver
from seamflow_sim.memories import DDR3, SDRAM, Dram, IdealMemory


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setattr(rate, "measure", partial(rate.measure, fast=False))  # a quicker build
    (tmp_path / "tiny.toml").write_text(TINY.to_toml())
    return lambda *options: CliRunner().invoke(
        app, ["rate", "--config", str(tmp_path / "tiny.toml"), *options]
    )


@pytest.mark.parametrize("memory", [DDR3, SDRAM], ids=lambda memory: memory.name)
def test_a_dram_gives_exact_results_at_most_of_its_peak(memory):
    measured = rate.measure(TINY, 157, 64, memory, fast=False)
    ideal = rate.measure(measured.config, 157, 64, IdealMemory(), fast=False)
    assert measured.exact
    assert measured.cycles_per_pixel > ideal.cycles_per_pixel
    assert measured.bytes_per_pixel == pytest.approx(ideal.bytes_per_pixel, rel=0.05)
    assert 0.6 < measured.share_of_peak < 1


def test_a_controller_that_is_narrower_than_the_core_gives_exact_results(tmp_path, monkeypatch):
    bench = DramBench(SDRAMPHYModel(IS42S16160(50e6, "1:1"), data_width=16, clk_freq=50e6), 50e6)
    assert (bench.controller.interface.data_width, bench.bridge.bus.data_width) == (16, 32)
    SimulatedPlatform(bench.ports).build(bench, tmp_path, "top")
    model = verilator.model("Vdram", "top", {"top.v": (tmp_path / "top.v").read_text()}, [], fast=False)
    monkeypatch.setattr(Dram, "model", lambda *_: model)
    # The harness can look into the chip only a whole word at a time, so the results are streamed.
    assert rate.measure(TINY, 61, 40, SDRAM, stream=True, fast=False).exact


def test_results_are_read_from_high_in_a_dram_too():
    clip, offset = scenes.pan(32, 24, (1.5, 0.5), length=2).frames, 60 << 20
    with closing(rtl.Simulation(TINY, offset + (1 << 20), DDR3, fast=False)) as core:
        assert_same(Driver(core, TINY, rtl.MEMORY_ADDRESS + offset).track(clip), clip, TINY)


def test_json_gives_the_rate_in_the_controllers_clock(command):
    figures = json.loads(command("--size", "64x48", "--memory", "ddr3", "--json").stdout)
    assert figures["exact"] is True
    assert figures["frames_per_second"] == pytest.approx(75e6 / (figures["cycles_per_pixel"] * 64 * 48))
    megabytes = figures["bytes_per_pixel"] * 64 * 48 * figures["frames_per_second"] / 1e6
    assert figures["share_of_peak"] == pytest.approx(megabytes / 600)


def test_the_ideal_memory_runs_at_the_targets_clock_or_the_users(command):
    assert "at 64x48, 130 MHz" in command("--size", "64x48").stdout
    assert "at 64x48, 90 MHz" in command("--size", "64x48", "--mhz", "90").stdout


def test_a_result_that_differs_from_the_model_fails(command, monkeypatch):
    def one_wrong_vector(frames, config, track=schedule.track):
        *fields, last = track(frames, config)
        flow = last.flow.copy()
        flow[-1, -1, 1] += 1 / 256
        return [*fields, replace(last, flow=flow)]

    monkeypatch.setattr(schedule, "track", one_wrong_vector)
    outcome = command("--size", "32x24", "--json")
    assert json.loads(outcome.stdout)["exact"] is False
    assert "differ" in str(outcome.exception)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--size 64", "WIDTHxHEIGHT"),
        ("--size 640x480", "limit"),
        ("--size 64x48 --memory hbm", "choose from"),
        ("--size 64x48 --memory ddr3 --mhz 100", "75 MHz"),
        ("--size 64x48 --mhz 0", "above zero"),
    ],
)
def test_bad_options_are_refused(command, options, cause):
    assert cause in str(command(*options.split()).exception)


def test_frames_that_do_not_fit_the_chip_are_refused():
    with pytest.raises(InputError, match="sdram has 32"):
        rate.measure(Config(), 3840, 2160, SDRAM)


def test_without_litex_one_line_says_how_to_install_it():
    script = "import sys; sys.modules['litex'] = None; from seamflow.cli import main; main()"
    arguments = ["rate", "--size", "64x48", "--memory", "ddr3"]
    outcome = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert outcome.returncode == 1
    assert outcome.stderr == "seamflow: this needs LiteX; in Seamflow's folder, run: pip install '.[litex]'\n"
