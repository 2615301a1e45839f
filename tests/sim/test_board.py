"""The board engine, through pyserial and a pseudo-terminal, against the simulated top of a board."""

import os
import re
import select
import subprocess
import threading
import tty
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

from seamflow import scenes
from seamflow_golden import schedule
from seamflow_golden.errors import SeamflowError
from seamflow_golden.spec.config import Config
from seamflow_hdl import export
from seamflow_hdl.boards import BOARDS, BoardTop
from seamflow_hdl.boards.link import BAUD
from seamflow_sim import board, cache, tools, verilator
from seamflow_sim.fpga.targets import TARGETS

(ULX3S,) = BOARDS
CHIP = Config.preset("chip").replace({"levels.passes": 3})
FRAMES = scenes.square(13, 10, side=5, length=3).frames


def simulated(which, config):
    """The command that runs a board, with its serial line on standard input and output."""
    glue = Path(__file__).with_name("serial_glue.cpp")

    def make(folder):
        (folder / "board.v").write_text(export.verilog(BoardTop(which, config), "board"))
        verilator.build(folder, "board", ["board.v", glue], [], fast=True)

    name = cache.key(which.name, cache.design_key(config), glue.read_text(), tools.find("verilator"))
    return [
        cache.folder("boards", name, make) / "model",
        str(round(which.platform().default_clk_frequency / BAUD)),
    ]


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
def ulx3s():
    return simulated(ULX3S, Config.preset("chip"))


def test_a_board_equals_the_model_even_after_an_abandoned_run(ulx3s):
    with plugged_in(ulx3s) as port:
        abandoned = board.track(FRAMES[::-1], CHIP, port, timeout=5)
        next(abandoned)
        abandoned.close()
        assert_equals_the_model(board.track(FRAMES, CHIP, port, timeout=5), FRAMES, CHIP)


def test_damaged_and_lost_bytes_change_nothing(ulx3s):
    upstream, downstream = noisy({20, 900, -2500}), noisy({100, 700, -1500})
    with plugged_in(ulx3s, upstream, downstream) as port:
        assert_equals_the_model(board.track(FRAMES, CHIP, port, timeout=1), FRAMES, CHIP)
    assert upstream.struck == downstream.struck == 3


def test_another_configuration_or_too_large_a_frame_is_refused(ulx3s):
    with plugged_in(ulx3s) as port:
        with pytest.raises(SeamflowError, match="configuration"):
            next(board.track(FRAMES, Config.preset("small"), port, timeout=5))
        with pytest.raises(SeamflowError, match="limit of 160x120"):
            next(board.track(scenes.square(168, 32).frames, CHIP, port, timeout=5))


def test_a_silent_or_missing_port_is_an_error(tmp_path):
    with (
        plugged_in(["cat"], upstream=lambda data: b"") as port,
        pytest.raises(SeamflowError, match="no reply"),
    ):
        next(board.track(FRAMES, CHIP, port, timeout=0.01))
    with pytest.raises(SeamflowError, match="cannot open the serial port"):
        next(board.track(FRAMES, CHIP, str(tmp_path / "ttyUSB0")))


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
    }
    assert platform.default_clk_frequency == target.mhz * 1e6
    assert platform.default_clk_frequency % BAUD == 0
    assert target.device.startswith(platform.device)
