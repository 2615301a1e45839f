"""seamflow run"""

from contextlib import ExitStack
from itertools import chain
from typing import Annotated

import typer

from seamflow.cli import options

WAVES = "waves.vcd"


def run(
    inputs: options.Inputs,
    output: options.Output,
    engine: Annotated[str, typer.Option(metavar="NAME", help="fixed, float, rtl or board.")] = "fixed",
    preset: options.Preset = None,
    config_file: options.ConfigFile = None,
    clean: Annotated[bool, typer.Option(help="Clean the array's flow on the host.")] = True,
    save: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KINDS",
            help="What to write, with commas between: flow (.flo), colour, lines, confidence, segments, "
            "summary and, for a clip, video are the default; kitti, npy, raw and all are the rest.",
        ),
    ] = None,
    size: options.Size = None,
    scale: options.Scale = None,
    frames: options.FrameRange = None,
    white: options.White = None,
    waves: Annotated[bool, typer.Option("--waves", help=f"Write the rtl engine's DIR/{WAVES}.")] = False,
    port: Annotated[str | None, typer.Option(metavar="DEVICE", help="The board's serial port.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Compute flow, motion boundaries and segments from frames."""
    from seamflow import api
    from seamflow.cli.progress import progress
    from seamflow.io import result_files
    from seamflow.io.output import output_folder

    config = options.load_config(preset, config_file)
    clip = options.open_clip(inputs, config, size, scale, frames, white)
    images = iter(clip)
    opening = next(images), next(images)  # a bad start fails here, before the folder is touched
    pairs = (clip.count or 2) - 1
    usual = [*result_files.USUAL_KINDS, "video"] if pairs > 1 else result_files.USUAL_KINDS
    kinds = result_files.parse_kinds(",".join(save or usual))
    with (
        output_folder(output, [*result_files.PATTERNS, WAVES], overwrite, inputs) as out,
        ExitStack() as stack,
    ):
        result_files.check_room(out, kinds, pairs, opening[0].size)
        waves_file = stack.enter_context(out.file(WAVES)) if waves else None
        results = api.results(
            chain(opening, images), api.choose_engine(engine, config, waves_file, port), clean
        )
        with progress(results, pairs, "pairs") as shown:
            count = result_files.save(shown, out, kinds, clip.rate)
    height, width = opening[0].shape
    print(f"{count} pair{'s' * (count != 1)} of {width}x{height} frames: results are in {output}")
