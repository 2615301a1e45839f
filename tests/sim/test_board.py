"""The board engine, through pyserial and a pseudo-terminal, against the simulated top of a board."""

import os
import re
import select
import subprocess
import sys
import threading
import tty
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

import seamflow
from seamflow import scenes
from seamflow_golden import schedule
from seamflow_golden.errors import SeamflowError
from seamflow_golden.spec.config import Config
from seamflow_hdl.boards import BOARDS
from seamflow_hdl.boards.link import BAUD
from seamflow_sim import board
from seamflow_sim.fpga.targets import TARGETS
from seamflow_sim.serial_boards import emulator

ULX3S, ICEBREAKER = BOARDS
CHIP = Config.preset("chip").replace({"levels.passes": [3]})
SMALL = Config.preset("small").replace({"hardware.sweeps": 1, "levels.passes": [1, 2]})
FRAMES = scenes.square(13, 10, side=5, length=3).frames


@contextmanager
def plugged_in(command, upstream=bytes, downstream=bytes):
    """The name of a serial port that leads to `command`, through a function each way."""
    near, far = os.openpty()
    tty.setraw(far)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:

        def relay():
            while True:
                for source in select.select([near, process.stdout], [], [])[0]:
                    if source == near:
                        process.stdin.write(downstream(os.read(near, 4096)))
                    elif data := source.read(4096):
                        os.write(near, upstream(data))
                    else:
                        return

        cable = threading.Thread(target=relay)
        cable.start()
        try:
            yield os.ttyname(far)
        finally:
            process.kill()
            cable.join()
            os.close(near)
            os.close(far)


def noisy(faults):
    """A cable that flips the byte at each positive position in `faults`, and loses those at the negative."""
    passed = 0

    def carry(data):
        nonlocal passed
        numbered = list(enumerate(data, passed + 1))
        passed += len(data)
        carry.struck += sum(at in faults or -at in faults for at, _ in numbered)
        return bytes(byte ^ 0x10 * (at in faults) for at, byte in numbered if -at not in faults)

    carry.struck = 0
    return carry


def assert_equals_the_model(fields, frames, config):
    for found, wanted in zip(fields, schedule.track(frames, config, exact=True), strict=True):
        assert wanted.flow.any()
        for part in ("flow", "lines", "confidence"):
            np.testing.assert_array_equal(getattr(found, part), getattr(wanted, part))


@pytest.fixture(scope="module")
def icebreaker():
    return emulator.command(ICEBREAKER, Config.preset("chip"))


def test_the_ulx3s_runs_the_whole_core():
    frames = scenes.square(19, 16, side=7, length=3).frames
    with emulator.emulated(ULX3S, SMALL, fast=False) as emulated:
        assert_equals_the_model(board.track(frames, SMALL, emulated.port, timeout=60), frames, SMALL)


def test_emulate_prints_a_port_for_the_board_engine(icebreaker):
    command = [sys.executable, "-m", "seamflow", "emulate", "icebreaker"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as emulate:
        try:
            port = emulate.stdout.readline().strip()
            found = seamflow.estimate(*FRAMES[:2], engine="board", port=port, config=CHIP, clean=False)
        finally:
            emulate.terminate()
    np.testing.assert_array_equal(found.flow, seamflow.estimate(*FRAMES[:2], config=CHIP, clean=False).flow)


def test_the_ulx3s_keeps_its_esp32_from_loading_another_bitstream():
    program, _ = emulator.command(ULX3S, SMALL, fast=False)
    assert "assign wifi_gpio0 = 1'h1;" in Path(program).with_name("design.v").read_text()


@pytest.mark.parametrize(
    "settings",
    [{}, {"keep_state": False, "relaxation": 1.5}, {"violation_drive": 0.01, "image_edge": 20, "leak": 0}],
    ids=["as it comes", "without state", "with gamma"],
)
def test_the_icebreaker_equals_the_model_even_after_an_abandoned_run(icebreaker, settings):
    config = CHIP.replace({"settings": settings})
    with plugged_in(icebreaker) as port:
        abandoned = board.track(FRAMES[::-1], CHIP, port, timeout=5)
        next(abandoned)
        abandoned.close()
        assert_equals_the_model(board.track(FRAMES, config, port, timeout=5), FRAMES, config)


def test_the_icebreaker_takes_its_largest_frame_and_all_its_passes(icebreaker):
    frames, config = scenes.square(32, 32, length=2).frames, Config.preset("chip")
    with plugged_in(icebreaker) as port:
        assert_equals_the_model(board.track(frames, config, port, timeout=5), frames, config)


def test_damaged_and_lost_bytes_change_nothing(icebreaker):
    upstream, downstream = noisy({20, 900, -2500}), noisy({100, 700, -1500})
    with plugged_in(icebreaker, upstream, downstream) as port:
        assert_equals_the_model(board.track(FRAMES, CHIP, port, timeout=1), FRAMES, CHIP)
    assert upstream.struck == downstream.struck == 3


def test_another_configuration_or_too_large_a_frame_is_refused(icebreaker):
    with plugged_in(icebreaker) as port:
        with pytest.raises(SeamflowError, match="configuration"):
            next(board.track(FRAMES, Config.preset("small"), port, timeout=5))
        with pytest.raises(SeamflowError, match="limit of 32x32"):
            next(board.track(scenes.square(40, 32).frames, CHIP, port, timeout=5))


def test_a_silent_or_missing_port_is_an_error(tmp_path):
    with (
        plugged_in(["cat"], upstream=lambda data: b"") as port,
        pytest.raises(SeamflowError, match="no reply"),
    ):
        next(board.track(FRAMES, CHIP, port, timeout=0.01))
    with pytest.raises(SeamflowError, match="cannot open the serial port"):
        next(board.track(FRAMES, CHIP, str(tmp_path / "ttyUSB0")))


def esp32_pin(platform, name):
    return next(
        signal.ios[0].names[0] for signal in platform.lookup("esp32").ios if f"wifi_{signal.name}" == name
    )


@pytest.mark.parametrize("which", BOARDS, ids=lambda which: which.name)
def test_constraints_agree_with_amaranth_boards(which):
    platform, target = which.platform(), TARGETS[which.name]
    wanted = {signal.name: signal.ios[0].names[0] for signal in platform.lookup("uart").ios}
    text = (resources.files("seamflow_constraints") / target.pins).read_text()
    found = dict(
        re.findall(r'^(?:LOCATE COMP|set_io(?: -pullup yes)?) "?(\w+)"? (?:SITE ")?(\w+)', text, re.M)
    )
    assert found == {
        "clk": platform.lookup(platform.default_clk).ios[0].names[0],
        "rx": wanted["rx"],
        "tx": wanted["tx"],
        **{pin: esp32_pin(platform, pin) for pin in which.held_high},
    }
    assert platform.default_clk_frequency == target.mhz * 1e6
    assert platform.default_clk_frequency % BAUD == 0
    assert target.device.startswith(platform.device)
