"""A serial board's whole design in Verilator, behind a pseudo-terminal."""

import os
import subprocess
import tty
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from seamflow_golden.spec.config import Config
from seamflow_hdl import export
from seamflow_hdl.boards import Board, BoardTop

from .. import cache, verilator

TOP = "board"


@dataclass(frozen=True)
class Emulator:
    port: str
    """The serial port's name, as `--port` takes it."""
    process: subprocess.Popen[bytes]


def command(board: Board, config: Config, fast: bool = True) -> list[str]:
    """Build the simulation. The command runs it, with the serial line on standard input and output."""
    glue = Path(__file__).with_name("serial_glue.cpp")
    design = cache.key(board.name, cache.design_key(config))
    text = cache.text("verilog", design, lambda: export.verilog(BoardTop(board, config), TOP))

    def make(folder: Path) -> None:
        (folder / "design.v").write_text(text)
        verilator.build(folder, TOP, ["design.v", glue], [], fast)

    folder = cache.folder("boards", cache.key(text, glue.read_text(), verilator.version(), fast), make)
    return [str(folder / "model"), str(board.clocks_per_bit)]


@contextmanager
def emulated(board: Board, config: Config, fast: bool = True) -> Iterator[Emulator]:
    """Run a board until the block ends."""
    program = command(board, config, fast)
    board_end, host_end = os.openpty()
    tty.setraw(host_end)
    try:
        with subprocess.Popen(program, stdin=board_end, stdout=board_end) as process:
            try:
                yield Emulator(os.ttyname(host_end), process)
            finally:
                process.kill()
    finally:
        os.close(board_end)
        os.close(host_end)
