"""`seamflow build`: synthesise, place and route."""

import json
import time
from collections.abc import Callable
from ipaddress import IPv4Address
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seamflow.cli.options import Changes, ConfigFile, Output, Overwrite, Preset, load_config
from seamflow_golden.errors import InputError

if TYPE_CHECKING:
    from seamflow_golden.spec.config import Config
    from seamflow_sim.fpga.synthesis import Design
    from seamflow_sim.fpga.targets import Target

RESULTS = ("report.json", "config.toml", "yosys.log", "nextpnr-*.log", "seamflow.bit", "seamflow.bin")


def build(
    target: Annotated[
        str,
        typer.Argument(
            metavar="TARGET",
            help="ecp5-85f-8, ecp5-85f-6 or ecp5-25f-6 (the core alone); "
            "ecpix5, ulx3s-85f or icebreaker (boards).",
        ),
    ],
    output: Output,
    preset: Preset = None,
    config: ConfigFile = None,
    changes: Changes = None,
    top: Annotated[str, typer.Option(metavar="BLOCK", help="core, engine or array.")] = "core",
    address: Annotated[
        str | None,
        typer.Option(metavar="IP[:PORT]", help="For ecpix5, its address, in place of 192.168.1.50:5190."),
    ] = None,
    seed: Annotated[
        list[int] | None,
        typer.Option(
            min=1, max=2**31 - 1, metavar="N", help="The placer's seed. Repeat it to keep the fastest."
        ),
    ] = None,
    mhz: Annotated[float | None, typer.Option(help="The clock to meet, in place of the target's.")] = None,
    placer: Annotated[
        str | None, typer.Option(metavar="NAME", help="static (for an ECP5) or heap (for an iCE40).")
    ] = None,
    paths: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many of the slowest paths to print.")
    ] = 5,
    system_tools: Annotated[
        bool, typer.Option("--system-tools", help="Use the Yosys, nextpnr and packer on PATH.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Synthesise, place and route. Each target has a preset and a clock of its own unless you give one."""
    from rich.console import Console

    from seamflow.io.output import output_folder
    from seamflow_sim.fpga.routing import route
    from seamflow_sim.fpga.targets import target_named

    part = target_named(target)
    asked_for = load_config(preset or (None if config else part.preset), config, changes)
    chosen, make_design = _plan(part, asked_for, top, mhz, address)
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with output_folder(output, RESULTS, overwrite, [config] if config else [], command="build") as folder:
        with console.status(f"Building {target}") as spinner:
            routes = [
                route(
                    make_design(),
                    part,
                    seed=each,
                    mhz=mhz,
                    placer=placer,
                    system=system_tools,
                    progress=console.print,
                    status=spinner.update if console.is_terminal else _every_minute(console.print),
                )
                for each in seed or [1]
            ]
        best = max(routes, key=lambda routed: routed.margin)
        seeds = {routed.report["seed"]: routed.report["fmax_mhz"] for routed in routes}
        report = {"top": top, **best.report, "fmax_by_seed": seeds, "config": chosen.model_dump(mode="json")}
        folder.write("report.json", json.dumps(report, indent=2) + "\n")
        folder.write("config.toml", chosen.to_toml())
        for file in best.files:
            # A bitstream that misses timing is not worth loading.
            if file.suffix == ".log" or report["meets_timing"]:
                folder.write(file.name, file.read_bytes())
    _summarise(report, paths)
    best.require_timing()


def _plan(
    part: Target, config: Config, top: str, mhz: float | None, address: str | None
) -> tuple[Config, Callable[[], Design]]:
    """The configuration as the target builds it, and a function that makes the design."""
    from seamflow_hdl import tops, udp_protocol
    from seamflow_hdl.boards import BOARDS, BoardTop
    from seamflow_sim import litex_designs
    from seamflow_sim.fpga.targets import ECPIX5

    board = next((board for board in BOARDS if board.name == part.name), None)
    if (board or part is ECPIX5) and top != "core":
        raise InputError(f"a board is built around the whole core; --top {top} needs an ecp5 target")
    if part is ECPIX5:
        if mhz is not None:
            raise InputError(f"ecpix5 runs at its DRAM's {part.mhz:g} MHz, so it takes no --mhz")
        ip_address, udp_port = _parse_address(address or udp_protocol.DEFAULT_ADDRESS)
        narrowed = udp_protocol.narrow(config)
        litex_designs.require_tools(with_bios=True)
        return narrowed, lambda: litex_designs.ecpix5(narrowed, ip_address, udp_port)
    if address is not None:
        raise InputError(f"{part.name} has no network; --address is for ecpix5")
    if board:
        if mhz is not None and mhz < part.mhz:
            raise InputError(
                f"{part.name} runs from its {part.mhz:g} MHz oscillator, so --mhz cannot be lower"
            )
        narrowed = board.narrow(config)
        return narrowed, lambda: BoardTop(board, narrowed)
    return config, lambda: tops.top(top, config)


def _parse_address(text: str) -> tuple[IPv4Address, int]:
    from seamflow_hdl.udp_protocol import DEFAULT_PORT

    host, colon, port_text = text.partition(":")
    try:
        address = IPv4Address(host)
        port = int(port_text) if colon else DEFAULT_PORT
    except ValueError:
        raise InputError(f"--address must be IP or IP:PORT, as in 192.168.1.50:5190, not {text!r}") from None
    if not 0 < port < 1 << 16:
        raise InputError(f"a UDP port runs from 1 to 65535, not to {port}")
    if address.is_loopback or address.is_multicast or address.is_unspecified or address.is_reserved:
        raise InputError(f"no board can be reached at {address}; choose an address on your network")
    return address, port


def _every_minute(report: Callable[[str], object]) -> Callable[[str], None]:
    """For a log, where a line every few seconds would bury the rest."""
    last = time.monotonic()

    def report_if_due(message: str) -> None:
        nonlocal last
        if time.monotonic() > last + 60:
            last = time.monotonic()
            report(message)

    return report_if_due


def _summarise(report: dict[str, Any], paths: int) -> None:
    print(f"{report['device']}: {report['fmax_mhz']} MHz with seed {report['seed']}")
    if len(report["clocks"]) > 1:
        for name, clock in report["clocks"].items():
            print("  {name}: {fmax_mhz} MHz, of {target_mhz:g} needed".format(name=name, **clock))
    for path in report["slowest_paths"][:paths]:
        print(
            "{ns:6.2f} ns ({routing_ns:.2f} in wires, {logic_cells} cells, {failing} failing)  "
            "{source} -> {sink}".format(**path)
        )
