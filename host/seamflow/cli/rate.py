"""`seamflow rate`: the frames a second that the core gives behind a board's memory."""

import json
import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seamflow.cli.options import Changes, ConfigFile, Grid, Preset, load_config, parse_size
from seamflow_golden.errors import InputError, SeamflowError

if TYPE_CHECKING:
    from seamflow_sim.rate import Throughput


def rate(
    size: Annotated[str, typer.Option(metavar="WxH", help="The size of the frames, as in 1920x1080.")],
    grid: Grid = None,
    memory_name: Annotated[
        str,
        typer.Option(
            "--memory",
            metavar="NAME",
            help="ideal; ddr3 (16 bits at 75 MHz, 600 MB/s); or sdram (16 bits at 50 MHz, 200 MB/s).",
        ),
    ] = "ideal",
    stream: Annotated[
        bool, typer.Option("--stream", help="Take results from the result stream, and not from memory.")
    ] = False,
    preset: Preset = None,
    config: ConfigFile = None,
    changes: Changes = None,
    mhz: Annotated[
        float | None, typer.Option(help="The clock for the ideal memory, in place of the target's.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as one JSON object.")] = False,
) -> None:
    """Simulate the Verilog against a memory, and give its frame rate in steady state."""
    from rich.console import Console

    from seamflow_sim.fpga.targets import target_for
    from seamflow_sim.memories import MEMORIES, Dram
    from seamflow_sim.rate import measure

    width, height = parse_size(size)
    chosen = load_config(preset, config, changes, grid)
    if memory_name not in MEMORIES:
        raise InputError(f"there is no memory {memory_name!r}; choose from {', '.join(MEMORIES)}")
    memory = MEMORIES[memory_name]
    if isinstance(memory, Dram):
        if mhz is not None:
            raise InputError(f"{memory_name} runs at {memory.mhz:g} MHz; --mhz is for the ideal memory")
        mhz, description = memory.mhz, memory.description
    else:
        mhz = target_for(chosen).mhz if mhz is None else mhz
        description = f"an ideal memory with {memory.latency} clocks of latency"
    if not 0 < mhz < math.inf:
        raise InputError(f"--mhz must be above zero, not {mhz:g}")

    with Console(stderr=True).status("Building and simulating"):
        throughput = measure(chosen, width, height, memory, stream=stream)
    figures = {"width": width, "height": height, "grid": chosen.settings.grid, "memory": memory_name}
    figures |= {"stream": stream} | _figures(throughput, mhz)
    print(json.dumps(figures) if as_json else _summary(figures, description))
    if not throughput.exact:
        raise SeamflowError("the simulated results differ from the fixed model's")


def _figures(throughput: Throughput, mhz: float) -> dict[str, Any]:
    counts = throughput.counts
    bus_bits = throughput.config.hardware.bus_bits

    def mean_words(total_bytes: int, pieces: int) -> float | None:
        return 8 * total_bytes / bus_bits / pieces if pieces else None

    return {
        "mhz": mhz,
        "bus_bits": bus_bits,
        "frames_per_second": throughput.frames_per_second(mhz),
        "cycles_per_pixel": throughput.cycles_per_pixel,
        "bytes_per_pixel": throughput.bytes_per_pixel,
        "exact": throughput.exact,
        "share_of_peak": throughput.share_of_peak,
        "share_idle": counts.idle_cycles / counts.cycles,
        "bytes_read_per_pixel": counts.bytes_read / throughput.pixels,
        "bytes_written_per_pixel": counts.bytes_written / throughput.pixels,
        "words_per_read_burst": mean_words(counts.bytes_read, counts.read_bursts),
        "words_per_write_burst": mean_words(counts.bytes_written, counts.write_bursts),
        "words_per_read_run": mean_words(counts.bytes_read, counts.read_runs),
        "words_per_write_run": mean_words(counts.bytes_written, counts.write_runs),
        "words_per_row": mean_words(counts.bytes_read + counts.bytes_written, counts.rows_opened),
    }


def _summary(figures: dict[str, Any], memory: str) -> str:
    lines = [
        "{frames_per_second:.1f} frames a second at {width}x{height}, {mhz:g} MHz, grid {grid}, "
        + ("streamed" if figures["stream"] else "in memory"),
        f"  memory   {memory}",
        "  results  " + ("equal the fixed model's" if figures["exact"] else "DIFFER from the fixed model's"),
        "  a pixel  {cycles_per_pixel:.3f} clocks and {bytes_per_pixel:.2f} bytes: "
        "{bytes_read_per_pixel:.2f} read, {bytes_written_per_pixel:.2f} written",
        "  traffic  {share_of_peak:.0%} of the memory's peak; it has no work in {share_idle:.0%} of the clocks",
        "  bursts   {words_per_read_burst:.1f} words read, {words_per_write_burst:.1f} written, "
        "of {bus_bits} bits",
    ]
    if figures["words_per_row"]:
        lines += [
            "  runs     {words_per_read_run:.0f} words read, then {words_per_write_run:.0f} written",
            "  rows     {words_per_row:.0f} words for each DRAM row that is opened",
        ]
    return "\n".join(lines).format(**figures)
