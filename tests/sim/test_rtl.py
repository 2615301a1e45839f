"""The rtl engine, its memory model and the driver, on one small build unlike the cocotb bench's."""

import csv
from contextlib import closing
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest

from seamflow import read_flow, scenes
from seamflow.cli import app
from seamflow_golden.errors import InputError, SeamflowError
from seamflow_golden.spec.config import Config
from seamflow_hdl.core import Layout
from seamflow_sim import rtl
from seamflow_sim.benches.core_rig import assert_same
from seamflow_sim.driver import Driver
from seamflow_sim.memories import IdealMemory

HARDWARE = {"clocks_per_pair": 4, "sweeps": 2, "strip": 44, "reach_x": 8, "reach_y": 3, "levels": 4}
CONFIG = Config().replace(
    {
        "hardware": HARDWARE | {"max_width": 131, "max_height": 70, "bus_bits": 64},
        "formats.flow.fraction": 9,
        "levels.passes": (1, 1, 2, 1),
    }
)
SLOW = CONFIG.replace({"hardware.clocks_per_pair": 16})
"""Waves need a build of their own, so it may as well cover a slow engine."""


def frames(width, height, length=3):
    return scenes.pan(width, height, (2.5, -1.25), length=length, noise=2).frames


def simulation(size=1 << 20):
    return closing(rtl.Simulation(CONFIG, size, IdealMemory(), fast=False))


@pytest.mark.parametrize("size", [(8, 8), (14, 15), (17, 19), (44, 16), (45, 30), (77, 29), (131, 70)])
def test_equals_the_fixed_model(size):
    clip = frames(*size)
    assert_same(rtl.track(clip, CONFIG, fast=False), clip, CONFIG)


@pytest.mark.parametrize("passes", [(1,), (2,), (3, 1), (2, 2, 1)])
def test_settings_share_a_build(passes):
    config, clip = CONFIG.replace({"levels.passes": passes, "settings.smoothness": 4}), frames(50, 33)
    assert rtl.core_model(config, fast=False) == rtl.core_model(CONFIG, fast=False)
    assert_same(rtl.track(clip, config, fast=False), clip, config)


def test_a_slow_memory_costs_clocks_but_changes_nothing():
    clip, clocks = frames(50, 33), []
    for memory in ({"latency": 1}, {"latency": 300}, {"latency": 1, "bandwidth": 0.5}):
        fields = list(rtl.track(clip, CONFIG, fast=False, **memory))
        assert_same(fields, clip, CONFIG)
        clocks.append(sum(field.cycles for field in fields))
    assert min(clocks[1:]) > 1.2 * clocks[0]


def test_traffic_is_counted_and_bandwidth_bounds_the_rate():
    one_level = CONFIG.replace({"levels.passes": [1]})
    rate = rtl.steady_state(one_level, 32, 32, bandwidth=0.25, fast=False)
    # Three levels are written, two images and a prior read, and a result written.
    assert rate.bytes_per_pixel == pytest.approx(1 + 1 / 4 + 1 / 16 + 2 + 8 + 8, rel=0.02)
    assert rate.cycles_per_pixel == pytest.approx(rate.bytes_per_pixel / 0.25, rel=0.05)


def test_waves_name_the_ports_and_stop_at_their_limit(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(rtl, "WAVES_LIMIT", 1 << 20)
    clip, waves = frames(32, 32), tmp_path / "new" / "waves.vcd"
    assert_same(rtl.track(clip, SLOW, waves, fast=False), clip, SLOW)
    assert " m_axi_awaddr " in waves.read_text()
    assert waves.stat().st_size < 2 << 20
    assert "waves stop" in caplog.text


def test_run_gives_the_models_flow_with_cycles_and_waves(tmp_path, monkeypatch):
    monkeypatch.setattr(rtl, "track", partial(rtl.track, fast=False))  # a quicker build
    monkeypatch.chdir(tmp_path)
    Path("slow.toml").write_text(SLOW.to_toml())
    for number, frame in enumerate(frames(16, 16)):
        cv2.imwrite(f"{number}.png", frame)
    common = "run 0.png 1.png 2.png --config slow.toml --no-clean --save flow,summary"
    for options in ("-o fixed", "-o rtl --engine rtl --waves"):
        assert not app(f"{common} {options}".split(), standalone_mode=False)

    fixed, simulated = (read_flow(f"{engine}/flow/000001.flo") for engine in ("fixed", "rtl"))
    assert fixed.any()
    np.testing.assert_array_equal(simulated, fixed)
    summary = csv.DictReader(Path("rtl/summary.csv").read_text().splitlines())
    assert min(int(row["cycles"]) for row in summary) > 2 * 16 * 16
    assert b"$enddefinitions" in Path("rtl/waves.vcd").read_bytes()


def test_too_few_frames_give_nothing():
    assert [list(rtl.track(frames(16, 16)[:count], CONFIG, fast=False)) for count in (0, 1)] == [[], []]


def test_without_overlap_a_result_comes_before_the_next_frame_is_read():
    clip = frames(16, 16)
    remaining = iter(clip)
    with simulation() as core:
        field = next(Driver(core, CONFIG, rtl.MEMORY_ADDRESS).track(remaining, overlap=False))
    assert_same([field], clip[:2], CONFIG)
    assert len(list(remaining)) == 1


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="limit"):
        next(rtl.track([np.zeros((16, 132), np.uint8)] * 2, CONFIG, fast=False))
    with pytest.raises(InputError, match="shape"):
        next(rtl.track([*frames(16, 16, 2), *frames(18, 16, 2)], CONFIG, fast=False))
    with pytest.raises(InputError, match="bandwidth"):
        next(rtl.track(frames(16, 16), CONFIG, bandwidth=0, fast=False))


def test_the_driver_checks_the_build_and_its_memory():
    with simulation() as core:
        with pytest.raises(SeamflowError, match="other hardware"):
            Driver(core, CONFIG.replace({"hardware.sweeps": 3}))
        with pytest.raises(InputError, match="multiple of 4096"):
            Driver(core, CONFIG, address=16)
        with pytest.raises(InputError, match="needs"):
            Driver(core, CONFIG, capacity=4096).start(64, 64)


def test_the_driver_names_a_fault():
    with simulation() as core:
        driver = Driver(core, CONFIG, rtl.MEMORY_ADDRESS)
        layout = driver.start(16, 16)
        driver.send(np.zeros((16, 12), np.uint8))
        with pytest.raises(SeamflowError, match="tlast came before"):
            driver.collect(layout)


def test_the_memory_model_notices_a_stray_burst():
    with (
        simulation(Layout(CONFIG, 32, 32).result_bytes) as core,
        pytest.raises(SeamflowError, match="outside"),
    ):
        next(Driver(core, CONFIG, rtl.MEMORY_ADDRESS).track(frames(32, 32)))
