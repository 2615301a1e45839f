"""`seamflow emulate`: a board's design in Verilator, behind the port that the board would have."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from seamflow.cli.options import Changes, ConfigFile, Preset, load_config
from seamflow_golden.errors import InputError

if TYPE_CHECKING:
    from seamflow_golden.spec.config import Config

BOARDS = ("ecpix5",)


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
    from seamflow_sim.fpga.targets import TARGETS

    if target not in BOARDS:
        raise InputError(f"there is no board {target!r}; choose from {', '.join(BOARDS)}")
    chosen = load_config(preset or (None if config else TARGETS[target].preset), config, changes)
    _serve_ethernet(chosen, port, bios, fast=not quick)


def _serve_ethernet(config: "Config", port: int, bios: bool, fast: bool) -> None:
    from rich.console import Console

    from seamflow_sim.emulator import server
    from seamflow_sim.emulator.cable import Cable
    from seamflow_sim.emulator.network import Network

    console = Console(stderr=True)
    with server.listen(port) as listener:
        with console.status("Building the simulation, which takes minutes the first time"):
            cable = Cable(config, bios, fast)
        with closing(cable):
            network = Network(cable)
            with console.status("Starting the board"):
                server.switch_on(network)
            host, port = listener.getsockname()
            print(f"udp://{host}:{port}", flush=True)
            server.serve(network, listener)
