"""seamflow sweep"""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seamflow.cli import options, study_options
from seamflow_golden.errors import InputError, SeamflowError

if TYPE_CHECKING:
    from seamflow.study.sweep import Changes, Sweep
    from seamflow_golden.spec.config import Config

RESULTS = ("sweep.csv", "sweep.json", "sweep.png", "cheapest.toml")


def sweep(
    inputs: study_options.Inputs,
    output: options.Output,
    truth: study_options.Truth = None,
    preset: options.Preset = None,
    config_file: options.ConfigFile = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY[=VALUES]",
            help="What to vary, as in formats.flow, formats.gain=6..12 or hardware.sweeps=4,6,8. Repeat it for "
            "more keys. The default is all of formats.",
        ),
    ] = None,
    grid: Annotated[
        bool, typer.Option("--grid", help="Try every combination, in place of a search.")
    ] = False,
    max_distance: study_options.MaxDistance = None,
    max_error: study_options.MaxError = None,
    max_loss: study_options.MaxLoss = None,
    luts: Annotated[
        bool, typer.Option("--luts", help="Count LUTs with Yosys: minutes for each point.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Points to run at once. The default is one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    pairs: Annotated[int, typer.Option(min=1, metavar="N", help="Use at most this many pairs.")] = 16,
    size: options.Size = None,
    scale: options.Scale = None,
    frames: options.FrameRange = None,
    white: options.White = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Weigh accuracy against word lengths and cost, and find the cheapest configuration within a bound.

    With no bound, that is 1.25 times the starting configuration's distance from float. Run the same command
    again to resume an interrupted sweep.
    """
    from seamflow.io.output import output_folder
    from seamflow.study import sweep_files, workers
    from seamflow.study.axes import parse_axes
    from seamflow.study.bounds import Bounds
    from seamflow.study.samples import printable
    from seamflow.study.sweep import Sweep, variations

    config = options.load_config(preset, config_file)
    bounds = Bounds(max_distance, max_error, max_loss)
    axes = parse_axes(vary or ["formats"], config)
    variants = variations(axes, grid)
    _report_refusals(
        config, variants, named={text.partition("=")[0].strip() for text in vary or () if "=" in text}
    )
    samples, _ = study_options.open_samples(inputs, truth, config, size, scale, frames, white, pairs)
    with (
        output_folder(output, RESULTS, overwrite, [config_file] if config_file else []) as out,
        workers.cluster(scheduler) if scheduler else workers.local(jobs) as pool,
    ):
        study = Sweep(list(samples), config, bounds, pool, output, luts)
        if study.resumed:
            options.log.warning("resuming from the points already measured")
        study.run("grid" if grid else "alone", variants)
        if not grid:
            study.search(axes)
        budget = study.error_budget()
        out.write("sweep.csv", sweep_files.table(study, axes))
        out.write("sweep.json", json.dumps(sweep_files.summary(study, budget), indent=2) + "\n")
        out.write("sweep.png", sweep_files.plot(study, axes, budget))
        goal = sweep_files.bounds_in_words(study)
        if cheapest := study.cheapest():
            out.write("cheapest.toml", f"# The cheapest found with {goal}.\n{cheapest.config.to_toml()}")
    _summarise(study, budget)
    if not cheapest:
        raise SeamflowError(
            f"none of the {len(study.points)} points keeps {goal}; loosen that, or --vary more"
        )
    print(f"{printable(output / 'cheapest.toml')} is the cheapest of {len(study.points)} points with {goal}.")


def _report_refusals(config: "Config", variants: list["Changes"], named: set[str]) -> None:
    """Say why values that the user `named` cannot work. The usual axes overshoot on purpose."""
    reasons = []
    for changes in variants:
        try:
            config.replace(changes)
        except InputError as error:
            reasons.append((changes, error))
    if len(reasons) == len(variants):
        raise InputError(f"no value of --vary can work: {reasons[0][1]}")
    for reason, changes in {str(error): changes for changes, error in reasons if named & {*changes}}.items():
        options.log.warning("left out %s: %s", ", ".join(f"{k}={v}" for k, v in changes.items()), reason)


def _summarise(study: "Sweep", budget: dict[str, float]) -> None:
    from seamflow.study.report import print_table
    from seamflow.study.sweep_files import costliest, row

    def shown(value: Any) -> str:
        return (
            f"{value:.4f}" if isinstance(value, float) else f"{value:,}" if type(value) is int else str(value)
        )

    print_table(
        ["Signal", "px from float, with the others widened"],
        ([name, shown(px)] for name, px in budget.items()),
    )
    cheapest = study.cheapest()
    other = cheapest or min(study.points.values(), key=study.excess)
    before, after = ({**point.config.flat(), **row(study, point)} for point in (study.start, other))
    names = [*other.changes, "mean_distance", "endpoint_error", "saturations", *other.cost, "word_bits"]
    print_table(
        ["", "start", "cheapest" if cheapest else "closest"],
        ([name, shown(before[name]), shown(after[name])] for name in names if name in before),
    )
    if signal := costliest(budget):
        print(f"formats.{signal} costs the most accuracy.")
    if (integer := other.config.formats.flow.integer) < study.config.formats.flow.integer:
        print(
            f"The shorter flow holds {2 ** (integer - 1)} px a frame: check that these pairs have your fastest motion."
        )
