"""`seamflow emulate`: a board's design in Verilator, behind the port that the board would have."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from seamflow.cli.options import Changes, ConfigFile, Preset, load_config
from seamflow_golden.errors import InputError, SeamflowError

if TYPE_CHECKING:
    from seamflow_golden.spec.config import Config
    from seamflow_hdl.boards import Board


def emulate(
    target: Annotated[str, typer.Argument(metavar="TARGET", help="ecpix5, ulx3s-85f or icebreaker.")],
    preset: Preset = None,
    config: ConfigFile = None,
    changes: Changes = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="For ecpix5, the UDP port. 0 takes a free one.")
    ] = 0,
    bios: Annotated[
        bool, typer.Option("--bios", help="For ecpix5, boot its processor too. This needs a RISC-V compiler.")
    ] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Compile sooner, and simulate more slowly.")] = False,
) -> None:
    """Simulate a board. Print its port, for `run --engine board --port`, and serve until stopped."""
    from seamflow_hdl.boards import BOARDS
    from seamflow_sim.fpga.targets import ECPIX5, TARGETS

    serial_boards = {board.name: board for board in BOARDS}
    if target not in (ECPIX5.name, *serial_boards):
        raise InputError(
            f"there is no board {target!r}; choose from {ECPIX5.name}, {', '.join(serial_boards)}"
        )
    chosen = load_config(preset or (None if config else TARGETS[target].preset), config, changes)
    if target == ECPIX5.name:
        _serve_ethernet(chosen, port, bios, fast=not quick)
    elif port or bios:
        raise InputError(
            f"--port and --bios are for {ECPIX5.name}; {target} has a serial port, and no processor"
        )
    else:
        _serve_serial(serial_boards[target], chosen, fast=not quick)


def _serve_serial(board: Board, config: Config, fast: bool) -> None:
    from seamflow_sim.serial_boards.emulator import emulated

    with emulated(board, config, fast) as emulator:
        print(emulator.port, flush=True)
        raise SeamflowError(f"the simulation ended with status {emulator.process.wait()}")


def _serve_ethernet(config: Config, port: int, bios: bool, fast: bool) -> None:
    from rich.console import Console

    from seamflow_sim.emulator import server
    from seamflow_sim.emulator.cable import Cable
    from seamflow_sim.emulator.network import Network

    with server.listen(port) as listener, closing(Cable(config, bios, fast)) as cable:
        network = Network(cable)
        with Console(stderr=True).status("Starting the board"):
            server.switch_on(network)
        host, port = listener.getsockname()
        print(f"udp://{host}:{port}", flush=True)
        server.serve(network, listener)
