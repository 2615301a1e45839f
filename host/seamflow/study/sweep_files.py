"""What a sweep leaves: a table of its points, a plot, a summary and the cheapest configuration."""

import csv
import io
import json
import math
from typing import Any

from matplotlib.axes import Axes as Plot
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from seamflow.study.axes import Axes
from seamflow.study.bounds import MEANINGS
from seamflow.study.budget import Budget
from seamflow.study.points import Point
from seamflow.study.signals import word_bits
from seamflow.study.sweep import Sweep

RESOURCES = {"memory_bits": "memory, kbit", "multipliers": "multipliers", "luts": "LUTs"}
BLUE, GREY, RED = "#3578c8", "#a0a4ab", "#d0452f"
COLUMNS = 4


def files(sweep: Sweep, axes: Axes, budget: Budget) -> dict[str, str | bytes]:
    """The contents of each file, by its name."""
    contents: dict[str, str | bytes] = {
        "sweep.csv": table(sweep, axes),
        "sweep.json": json.dumps(summary(sweep, budget), indent=2) + "\n",
        "sweep.png": plot(sweep, axes, budget),
    }
    if cheapest := sweep.cheapest():
        heading = f"# The cheapest found with {bounds_in_words(sweep)}.\n"
        contents["cheapest.toml"] = heading + cheapest.config.to_toml()
    return contents


def row(sweep: Sweep, point: Point) -> dict[str, Any]:
    return {
        **point.scores,
        "saturations": sum(point.saturations.values()),
        **point.cost,
        "word_bits": word_bits(point.config.formats),
        "clocks_per_pixel": point.clocks_per_pixel,
        "price": point.price,
        "meets_bounds": sweep.excess(point) <= 0,
        "flow_saturations": point.saturations["flow"],
    }


def table(sweep: Sweep, axes: Axes) -> str:
    """CSV: a row for each point."""
    rows = [
        {"stage": point.stage, **{key: point.value(key) for key in axes}, **row(sweep, point)}
        for point in sweep.points.values()
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(name for values in rows for name in values))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def summary(sweep: Sweep, budget: Budget) -> dict[str, Any]:
    cheapest = sweep.cheapest()
    return {
        "costliest_signal": budget.costliest,
        "error_budget": {signal: share.total for signal, share in budget.shares.items()},
        "rounding_budget": {signal: share.rounding for signal, share in budget.shares.items()},
        "overflow_budget": {signal: share.overflow for signal, share in budget.shares.items()},
        "everything_widened": budget.everything_widened,
        "bounds": sweep.bounds.limits,
        "float": sweep.float_scores,
        "start": row(sweep, sweep.start),
        "cheapest": cheapest and {"changes": cheapest.changes, **row(sweep, cheapest)},
    }


def bounds_in_words(sweep: Sweep) -> str:
    return " and ".join(
        f"{MEANINGS[name]} within {limit:.4g} px" for name, limit in sweep.bounds.limits.items()
    )


def plot(sweep: Sweep, axes: Axes, budget: Budget) -> bytes:
    """PNG: error against each cost, the error budget, and each axis alone."""
    costs = [resource for resource in RESOURCES if resource in sweep.start.cost]
    rows = math.ceil(len(axes) / COLUMNS)
    figure = Figure(figsize=(12, 3.8 + 2.1 * rows), layout="constrained")
    grid = figure.add_gridspec(2, height_ratios=[3.8, 2.1 * rows])
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    *against_costs, bars = above.subplots(1, len(costs) + 1)
    for panel, resource in zip(against_costs, costs, strict=True):
        _against_cost(panel, sweep, resource)
    above.legend(*panel.get_legend_handles_labels(), loc="outside upper left", ncols=5, frameon=False)
    _budget_bars(bars, budget)
    for number, key in enumerate(axes):
        _along(below.add_subplot(rows, min(COLUMNS, len(axes)), number + 1), sweep, key)
    below.supylabel(_error(sweep)[1], fontsize="medium")
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()


def _budget_bars(panel: Plot, budget: Budget) -> None:
    shares = budget.shares.values()
    rounding = [share.rounding for share in shares]
    overflow = [share.overflow or 0 for share in shares]
    panel.barh(list(budget.shares), rounding, height=-0.4, align="edge", color=BLUE, label="rounding")
    panel.barh(list(budget.shares), overflow, height=0.4, align="edge", color=RED, label="overflow")
    panel.axvline(budget.everything_widened, color="black", linewidth=0.8, label="all widened")
    panel.set(xlabel="distance from float, px", title="Each signal, with the others widened")
    panel.legend(frameon=False, loc="lower right")
    panel.invert_yaxis()


def _error(sweep: Sweep) -> tuple[str, str, float]:
    """The score that the first bound is on, its label, and the most that it may be."""
    name, limit = next(iter(sweep.bounds.limits.items()))
    if name == "distance":
        return "mean_distance", "distance from float, px", limit
    return (
        "endpoint_error",
        "endpoint error, px",
        limit + (name == "loss") * sweep.float_scores["endpoint_error"],
    )


def _frame(panel: Plot, sweep: Sweep) -> None:
    score, _, limit = _error(sweep)
    panel.axhline(limit, color=RED, linewidth=0.8, linestyle="--", label="bound")
    errors = [point.scores[score] for point in sweep.points.values()]
    if min(limit, *errors) > 0:
        panel.set_yscale("log")
        # One scale for every panel. Points that are far past the bound would flatten the rest.
        low, high = (
            0.8 * min(limit, *errors),
            1.25 * max(limit, min(max(errors), 10 * max(limit, min(errors)))),
        )
        panel.set_ylim(low, high)
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 5 * low else "all"))
        panel.yaxis.set_major_formatter("{x:g}")
        panel.yaxis.set_minor_formatter("")


def _against_cost(panel: Plot, sweep: Sweep, resource: str) -> None:
    score, label, _ = _error(sweep)
    unit = 1000 if resource == "memory_bits" else 1
    cheapest, points = sweep.cheapest(), sweep.points.values()
    for name, group, style in (
        (
            "past the bound, or clipped",
            [point for point in points if not sweep.is_good(point)],
            {"c": GREY, "s": 10},
        ),
        ("good", [point for point in points if sweep.is_good(point)], {"c": BLUE, "s": 10}),
        ("start", [sweep.start], {"c": "black", "s": 40, "marker": "s"}),
        ("cheapest", [cheapest] if cheapest else [], {"c": RED, "s": 120, "marker": "*"}),
    ):
        x, y = [point.cost[resource] / unit for point in group], [point.scores[score] for point in group]
        panel.scatter(x, y, label=name, **style)  # type: ignore[arg-type]
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    panel.set(xlabel=RESOURCES[resource], ylabel=label)
    _frame(panel, sweep)


def _along(panel: Plot, sweep: Sweep, key: str) -> None:
    score, curve = _error(sweep)[0], sweep.curve(key)
    values, start = sorted(curve), sweep.start.value(key)
    whole = type(start) is int
    place = (lambda value: value) if whole else str
    panel.plot(
        [place(value) for value in values], [curve[value].scores[score] for value in values], ".-", c=BLUE
    )
    panel.plot([place(start)], [sweep.start.scores[score]], "s", c="black", markersize=5)
    if whole:
        panel.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    panel.set_xlabel(key)
    _frame(panel, sweep)
