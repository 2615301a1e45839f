"""seamflow compare"""

import json
from typing import Annotated

import typer

from seamflow.cli import options, study_options
from seamflow_golden.errors import SeamflowError


def compare(
    inputs: study_options.Inputs,
    output: options.Output,
    truth: study_options.Truth = None,
    preset: options.Preset = None,
    config_file: options.ConfigFile = None,
    changes: options.Changes = None,
    grid: options.Grid = None,
    rtl: Annotated[bool, typer.Option("--rtl", help="Simulate the RTL too, and fail if it differs.")] = False,
    clean: Annotated[bool, typer.Option(help="Show cleaned flow beside the array's own.")] = True,
    max_distance: study_options.MaxDistance = None,
    max_error: study_options.MaxError = None,
    max_loss: study_options.MaxLoss = None,
    pairs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Use at most this many pairs.")
    ] = None,
    size: options.Size = None,
    scale: options.Scale = None,
    frames: options.FrameRange = None,
    black: options.Black = None,
    white: options.White = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Compare fixed with float, and both with the truth. Past a bound, write the report and fail."""
    from seamflow.cli.progress import progress
    from seamflow.io.origin import printable
    from seamflow.io.output import output_folder
    from seamflow.study import comparison
    from seamflow.study.bounds import Bounds
    from seamflow.study.gallery import Gallery
    from seamflow.study.report import page, print_report

    config = options.load_config(preset, config_file, changes, grid)
    bounds, gallery = Bounds(max_distance, max_error, max_loss), Gallery()
    reading = options.FrameOptions(size, scale, frames, black, white)
    samples, count = study_options.open_samples(inputs, truth, config, reading, pairs)
    with output_folder(output, ["report.html", "report.json"], overwrite, command="compare") as out:
        with progress(samples, count, "pairs") as shown:
            report = comparison.compare(shown, config, bounds, rtl=rtl, clean=clean, gallery=gallery)
        report = {"inputs": [printable(path) for path in inputs], **report}
        out.commit({"report.json": json.dumps(report, indent=2) + "\n", "report.html": page(report, gallery)})
    print_report(report)
    print(f"The report is {printable(output / 'report.html')}")
    if report["failures"]:
        raise SeamflowError("; ".join(report["failures"]))
    if rtl:
        print("The RTL equals the fixed model in every bit.")
