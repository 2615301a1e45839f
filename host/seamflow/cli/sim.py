"""seamflow sim"""

from pathlib import Path
from typing import Annotated

import typer

from seamflow.cli.options import Changes, ConfigFile, Preset, load_config


def sim(
    bench: Annotated[str | None, typer.Argument(help="The bench to run; leave it out to list them.")] = None,
    preset: Preset = None,
    config_file: ConfigFile = None,
    changes: Changes = None,
    simulator: Annotated[
        str, typer.Option(help="verilator, or icarus, which also finds unknown values.")
    ] = "verilator",
    seed: Annotated[int, typer.Option(min=0, help="Seeds the inputs, the idle cycles and the stalls.")] = 1,
    waves: Annotated[bool, typer.Option("--waves", help="Write BENCH.vcd in this folder.")] = False,
) -> None:
    """Run one cocotb bench on your configuration, or list them."""
    from rich.console import Console

    from seamflow_sim import benches
    from seamflow_sim.evidence import Evidence

    if bench is None:
        for name, entry in benches.BENCHES.items():
            print(f"{name:14}{entry.checks}")
        return
    config = load_config(preset, config_file, changes)
    path = Path(f"{bench}.vcd") if waves else None
    evidence = Evidence()
    with Console(stderr=True).status("Building and simulating"):
        passed = benches.run(bench, config, simulator=simulator, seed=seed, waves=path, evidence=evidence)
    for name in passed:
        print(f"passed  {name}")
    print("Formats: " + ", ".join(f"{name} {value}" for name, value in config.formats))
    print(f"{evidence.exact:,} vectors equal the fixed model's, bit for bit")
    if evidence.compared:
        print(
            f"{evidence.compared:,} were compared with floating point; the worst is {evidence.worst:.3g} px away"
        )
    if path:
        print(f"The waveform is {path}")
