"""`seamflow build`: synthesise, place and route."""

import json
from typing import Annotated, Any

import typer

from seamflow.cli.options import Changes, ConfigFile, Output, Overwrite, Preset, load_config
from seamflow_golden.errors import InputError

RESULTS = ("report.json", "config.toml", "yosys.log", "nextpnr-*.log", "seamflow.bit", "seamflow.bin")


def build(
    target: Annotated[
        str,
        typer.Argument(
            metavar="TARGET",
            help="ecp5-85f-8, ecp5-85f-6 or ecp5-25f-6 (the core alone); ulx3s-85f or icebreaker (boards).",
        ),
    ],
    output: Output,
    preset: Preset = None,
    config: ConfigFile = None,
    changes: Changes = None,
    top: Annotated[str, typer.Option(metavar="BLOCK", help="core, engine or array.")] = "core",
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
    from seamflow_hdl import tops
    from seamflow_hdl.boards import BOARDS, BoardTop
    from seamflow_sim.fpga.routing import route
    from seamflow_sim.fpga.targets import target_named

    part = target_named(target)
    chosen = load_config(preset or (None if config else part.preset), config, changes)
    board = next((board for board in BOARDS if board.name == target), None)
    if board and top != "core":
        raise InputError(f"a board is built around the whole core; --top {top} needs an ecp5 target")
    if board and mhz is not None and mhz < part.mhz:
        raise InputError(f"{target} runs from its {part.mhz:g} MHz oscillator, so --mhz cannot be lower")
    chosen = board.narrow(chosen) if board else chosen
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with output_folder(output, RESULTS, overwrite, [config] if config else [], command="build") as folder:
        with console.status(f"Building {target}"):
            routes = [
                route(
                    BoardTop(board, chosen) if board else tops.top(top, chosen),
                    part,
                    seed=each,
                    mhz=mhz,
                    placer=placer,
                    system=system_tools,
                    progress=console.print,
                )
                for each in seed or [1]
            ]
        best = max(routes, key=lambda routed: routed.report["fmax_mhz"])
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


def _summarise(report: dict[str, Any], paths: int) -> None:
    print(f"{report['device']}: {report['fmax_mhz']} MHz with seed {report['seed']}")
    for path in report["slowest_paths"][:paths]:
        print(
            "{ns:6.2f} ns ({routing_ns:.2f} in wires, {logic_cells} cells, {failing} failing)  "
            "{source} -> {sink}".format(**path)
        )
