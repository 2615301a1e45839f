"""The search for the cheapest good configuration, once each axis has been varied alone.

The errors of several changes do not quite add up, so what has been measured only proposes the next points,
and every proposal is measured in turn. There are three kinds of move: combine, trim and trade.
"""

from collections.abc import Mapping
from itertools import accumulate, product
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from seamflow.study.axes import Axes
from seamflow.study.points import Point
from seamflow.study.signals import SIGNALS, length_keys
from seamflow.study.sweep import Changes, Rank, Sweep

EXCHANGE_RATES = (0, *np.geomspace(1e-3, 1e3, 49))
"""Pixels of error that a whole part's price is worth, from thrifty with error to thrifty with hardware."""
MOST_TRADES = 8
"""How many of the most promising trades are measured from one point."""

Ladders = Mapping[str, list[Any]]
"""For each key, its values from the cheapest up."""


class Step(NamedTuple):
    """A point that is one value along one axis from the current one."""

    change: Changes
    point: Point


def search(sweep: Sweep, axes: Axes) -> None:
    curves = {key: sweep.curve(key) for key in axes}
    _combine(sweep, curves)
    ladders = _ladders(sweep, axes, curves)
    settled = None
    while (point := sweep.cheapest()) and point is not settled:
        downs = _steps(sweep, "trimmed", point, ladders, -1)
        _trim(sweep, point, downs)
        if sweep.cheapest() is point:
            _trade(sweep, point, downs, _steps(sweep, "traded", point, ladders, +1))
        settled = point


def _combine(sweep: Sweep, curves: Mapping[str, dict[Any, Point]]) -> None:
    """At each rate of exchange between error and price, let every axis take its best value."""

    def best(curve: dict[Any, Point], rate: float) -> Any:
        def merit(value: Any) -> tuple[bool, float]:
            point = curve[value]
            return sweep.clips_flow(point), sweep.excess(point) + rate * point.price

        return min(curve, key=merit)

    sweep.run(
        "combined", [{key: best(curve, rate) for key, curve in curves.items()} for rate in EXCHANGE_RATES]
    )


def _ladders(sweep: Sweep, axes: Axes, curves: Mapping[str, dict[Any, Point]]) -> Ladders:
    lengths = {key for signal in SIGNALS for key in length_keys(sweep.config.formats, signal)}
    ladders = {}
    for key, curve in curves.items():
        if key in lengths:
            # A length that the start refuses may work once other words are shorter.
            ladders[key] = sorted({*curve, *(value for value in axes[key] if isinstance(value, int))})
        else:
            ladders[key] = [value for value, _ in sorted(curve.items(), key=lambda item: sweep.rank(item[1]))]
    return ladders


def _steps(sweep: Sweep, stage: str, point: Point, ladders: Ladders, direction: int) -> list[Step]:
    """Measure one step down, or up, each axis."""
    changes = []
    for key, ladder in ladders.items():
        rung = ladder.index(point.value(key)) + direction
        if 0 <= rung < len(ladder) and sweep.workable({**point.changes, key: ladder[rung]}):
            changes.append({key: ladder[rung]})
    points = sweep.run(stage, [{**point.changes, **change} for change in changes])
    return list(map(Step, changes, points, strict=True))


def _trim(sweep: Sweep, point: Point, downs: list[Step]) -> None:
    """Take the steps down that were good alone together: the safest one, the safest two, and so on."""
    good = sorted(
        (step for step in downs if sweep.is_good(step.point)), key=lambda step: sweep.excess(step.point)
    )
    sweep.run("trimmed", accumulate((step.change for step in good), or_, initial=dict(point.changes)))


def _trade(sweep: Sweep, point: Point, downs: list[Step], ups: list[Step]) -> None:
    """Where no bit can be spared, move one from one word to another, if that promises a better point."""
    here = sweep.rank(point)
    offers = []
    for down, up in product(downs, ups):
        if down.change.keys() == up.change.keys() or sweep.clips_flow(down.point):
            continue
        # Suppose that the effects of the two steps add up.
        ranks = zip(sweep.rank(down.point), sweep.rank(up.point), here, strict=True)
        promise = Rank(*(round(lower + higher - start, 9) for lower, higher, start in ranks))
        if promise < here:
            offers.append(((max(promise.excess, 0), promise), {**point.changes, **down.change, **up.change}))
    offers.sort(key=lambda offer: offer[0])
    sweep.run("traded", [changes for _, changes in offers[:MOST_TRADES]])
