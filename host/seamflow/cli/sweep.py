"""seamflow sweep"""

from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from seamflow.cli import options, study_options
from seamflow_golden.errors import InputError, SeamflowError

if TYPE_CHECKING:
    from seamflow.study.budget import Budget
    from seamflow.study.sweep import Changes, Sweep
    from seamflow_golden.spec.config import Config

RESULTS = ("sweep.csv", "sweep.json", "sweep.png", "cheapest.toml")
EVERY_COMBINATION = "--every-combination"


class SweepCommand(TyperCommand):
    """`--grid` has two meanings here: with a number it is the result's grid, and without one a grid search."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled_out = [
            EVERY_COMBINATION if word == "--grid" and not following.isdecimal() else word
            for word, following in pairwise([*args, ""])
        ]
        return super().parse_args(ctx, spelled_out)


def sweep(
    inputs: study_options.Inputs,
    output: options.Output,
    truth: study_options.Truth = None,
    preset: options.Preset = None,
    config_file: options.ConfigFile = None,
    changes: options.Changes = None,
    grid: options.Grid = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY[=VALUES]",
            help="What to vary, as in formats.flow, formats.gain=6..12 or hardware.sweeps=4,6,8. Repeat it for "
            "more keys. The default is all of formats.",
        ),
    ] = None,
    every_combination: Annotated[
        bool,
        typer.Option(
            EVERY_COMBINATION,
            help="Try every combination, in place of a search. So does --grid with no value.",
        ),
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
    black: options.Black = None,
    white: options.White = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Weigh accuracy against word lengths and cost, and find the cheapest configuration within a bound.

    With no bound, that is 1.25 times the starting configuration's distance from float. Run the same command
    again to resume an interrupted sweep.
    """
    from seamflow.io.origin import printable
    from seamflow.io.output import output_folder
    from seamflow.study import sweep_files, workers
    from seamflow.study.axes import parse_axes
    from seamflow.study.bounds import Bounds
    from seamflow.study.budget import error_budget
    from seamflow.study.search import search
    from seamflow.study.sweep import Sweep, variations

    config = options.load_config(preset, config_file, changes, grid)
    bounds = Bounds(max_distance, max_error, max_loss)
    axes = parse_axes(vary or ["formats"], config)
    variants = variations(axes, every_combination)
    _report_refusals(
        config, variants, named={text.partition("=")[0].strip() for text in vary or () if "=" in text}
    )
    reading = options.FrameOptions(size, scale, frames, black, white)
    samples, _ = study_options.open_samples(inputs, truth, config, reading, pairs)
    with (
        output_folder(
            output, RESULTS, overwrite, [config_file] if config_file else [], command="sweep"
        ) as out,
        workers.cluster(scheduler) if scheduler else workers.local(jobs) as pool,
    ):
        study = Sweep(list(samples), config, axes, bounds, pool, output, luts)
        if study.resumed:
            options.log.warning("resuming from the points already measured")
        study.run("grid" if every_combination else "alone", variants)
        if not every_combination:
            search(study, axes)
        budget = error_budget(study)
        out.commit(sweep_files.files(study, axes, budget))
    _summarise(study, budget)
    cheapest, goal = study.cheapest(), sweep_files.bounds_in_words(study)
    if not cheapest and all(map(study.clips_flow, study.points.values())):
        raise SeamflowError(
            f"flow saturates at all {len(study.points)} points; start from more integer bits in formats.flow"
        )
    if not cheapest:
        raise SeamflowError(
            f"none of the {len(study.points)} points keeps {goal} with no flow saturated; loosen that, or --vary more"
        )
    print(f"{printable(output / 'cheapest.toml')} is the cheapest of {len(study.points)} points with {goal}.")


def _report_refusals(config: Config, variants: list[Changes], named: set[str]) -> None:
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


def _summarise(study: Sweep, budget: Budget) -> None:
    from seamflow.study.report import print_table
    from seamflow.study.sweep_files import row

    shares = [[signal, *map(_shown, share)] for signal, share in budget.shares.items()]
    print_table(
        ["Px from float, with the others widened", "in all", "rounding alone", "overflow alone"],
        [*shares, ["everything widened", _shown(budget.everything_widened), "", ""]],
    )
    cheapest = study.cheapest()
    other = cheapest or min(study.points.values(), key=study.excess)
    before, after = ({**point.config.flat(), **row(study, point)} for point in (study.start, other))
    names = [*other.changes, "mean_distance", "endpoint_error", "saturations", *other.cost, "word_bits"]
    print_table(
        ["", "start", "cheapest" if cheapest else "closest"],
        ([name, _shown(before[name]), _shown(after[name])] for name in names if name in before),
    )
    if budget.costliest:
        print(f"formats.{budget.costliest} costs the most accuracy.")
    integer = other.config.formats.flow.integer
    reach = 2 ** (integer - 1) * other.config.settings.grid
    if other.saturations["flow"]:
        print(f"Flow saturates on these pairs: formats.flow holds only {reach} px a frame.")
    elif integer < study.config.formats.flow.integer:
        print(f"The shorter flow holds {reach} px a frame: check that these pairs have your fastest motion.")


def _shown(value: Any) -> str:
    if value is None:
        return "none"
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if type(value) is int else str(value)
