"""Vary a configuration, find which signal costs the most accuracy, and search for the cheapest that is good enough."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, product
from math import prod
from operator import or_
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from seamflow.study.axes import MOST_POINTS, Axes
from seamflow.study.bounds import Bounds
from seamflow.study.points import Point, Yardstick, measure, resources
from seamflow.study.samples import Sample
from seamflow.study.signals import SIGNALS, length_keys
from seamflow.study.workers import Journal, Workers
from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config
from seamflow_sim import cache

Changes = Mapping[str, Any]

SLACK = 1.25
"""With no bound given, the distance from float may be this many times the starting configuration's."""
WIDENING = 4
"""Bits added to a word, where there is room, to take it out of the picture."""
EXCHANGE_RATES = (0, *np.geomspace(1e-3, 1e3, 49))
"""Pixels of error that a whole part's price is worth: from thrifty with error to thrifty with hardware."""


def variations(axes: Axes, grid: bool) -> list[Changes]:
    """Every combination, or else one axis at a time."""
    if (prod if grid else sum)(map(len, axes.values())) > MOST_POINTS:
        raise InputError(f"a sweep takes at most {MOST_POINTS:,} points; give --vary fewer values")
    if grid:
        return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    return [{key: value} for key, values in axes.items() for value in values]


class Sweep:
    """Every distance is from the starting configuration's float model, so fewer sweeps count as error too."""

    def __init__(
        self,
        samples: Sequence[Sample],
        config: Config,
        bounds: Bounds,
        workers: Workers,
        folder: Path,
        luts: bool = False,
    ) -> None:
        """The journal goes in `folder`, under a name that only the same frames, start and code lead to."""
        bounds.check_truth(samples[0].truth is not None)
        self.config, self._luts = config, luts
        contents = [
            (sample.clip, plane.shape, crc32(np.ascontiguousarray(plane).data))
            for sample in samples
            for plane in (sample.first, sample.second, sample.truth)
            if plane is not None
        ]
        name = cache.key(cache.design_key(config), contents)
        self._journal = Journal(folder / f"journal-{name}.jsonl", workers.executor)
        self.resumed = bool(self._journal.results)
        yardstick = Yardstick(samples, config)
        self.float_scores = yardstick.score(yardstick.floats)
        self._yardstick = workers.share(yardstick)
        self.points: dict[Config, Point] = {}
        """Those with a cost: the candidates."""
        (self.start,) = self.run("start", [{}])
        self.bounds = bounds if bounds.limits else Bounds(SLACK * self.start.scores["mean_distance"])

    def run(self, stage: str, variants: Iterable[Changes]) -> list[Point]:
        """Measure and cost each variant that can work."""
        configs = [config for changes in variants if (config := self._workable(changes))]
        builds = {config: cache.key(cache.built_in(config), self._luts) for config in configs}
        tasks = {name: (resources, config, self._luts) for config, name in builds.items()}
        self._journal.complete(tasks | self._measurements(configs), stage)
        for config, build in builds.items():
            changes = _differences(config, self.config)
            point = Point(stage, changes, config, **self._measured(config), cost=self._journal.results[build])
            self.points.setdefault(config, point)
        return [self.points[config] for config in configs]

    def excess(self, point: Point) -> float:
        """Pixels past the tightest bound: negative within it."""
        return max(self.bounds.excesses(point.scores, self.float_scores).values())

    def cheapest(self) -> Point | None:
        """Of the points so far that meet the bounds."""
        return min(
            (point for point in self.points.values() if self.excess(point) <= 0), key=self._rank, default=None
        )

    def curve(self, key: str) -> dict[Any, Point]:
        """The points that differ from the start in this key alone, by its value."""
        return {
            point.config.flat()[key]: point for point in self.points.values() if point.changes.keys() <= {key}
        }

    def search(self, axes: Axes) -> None:
        """Combine the axes, once each has been varied alone.

        Errors do not quite add up, so the curves only propose. At each exchange rate every axis takes its best
        value, and that combination is measured. The cheapest good one then tries a step down each axis, and
        the good steps together, until no axis can give more.
        """
        curves = {key: self.curve(key) for key in axes}

        def best(curve: dict[Any, Point], rate: float) -> Any:
            return min(curve, key=lambda value: self.excess(curve[value]) + rate * curve[value].price)

        self.run("combined", [{key: best(curves[key], rate) for key in axes} for rate in EXCHANGE_RATES])
        lengths = {key for signal in SIGNALS for key in length_keys(self.config.formats, signal)}
        # A length that the start refuses may work once other words are shorter.
        ladders = {
            key: sorted({*curve, *(value for value in axes[key] if isinstance(value, int))})
            if key in lengths
            else sorted(curve, key=lambda value: self._rank(curve[value]))
            for key, curve in curves.items()
        }
        trimmed = None
        while (point := self.cheapest()) and point is not trimmed:
            trimmed, values = point, point.config.flat()
            below = {key: ladder[: ladder.index(values[key])] for key, ladder in ladders.items()}
            steps = [{key: rungs[-1]} for key, rungs in below.items() if rungs]
            tried = sorted(
                self.run("trimmed", [{**point.changes, **step} for step in steps]), key=self.excess
            )
            good = [_differences(other.config, point.config) for other in tried if self.excess(other) <= 0]
            self.run("trimmed", accumulate(good, or_, initial=dict(point.changes)))

    def error_budget(self) -> dict[str, float]:
        """The distance from float with only one signal at its starting length and the rest widened. Worst first."""
        widened = {signal: self._widened(signal) for signal in SIGNALS}
        configs = {
            signal: self.config.replace(
                {key: bits for other in SIGNALS if other != signal for key, bits in widened[other].items()}
            )
            for signal in SIGNALS
        }
        self._journal.complete(self._measurements(configs.values()), "error budget")
        distances = {
            signal: self._measured(config)["scores"]["mean_distance"] for signal, config in configs.items()
        }
        return dict(sorted(distances.items(), key=lambda item: -item[1]))

    def _widened(self, signal: str) -> Changes:
        """More fraction bits and, first, more integer bits if the signal saturates."""
        keys, start = length_keys(self.config.formats, signal), self.config.flat()
        changes: dict[str, int] = {}
        for key in keys if self.start.saturations.get(signal) else keys[-1:]:
            for extra in range(1, WIDENING + 1):
                if self._workable(changes | {key: start[key] + extra}):
                    changes[key] = start[key] + extra
        return changes

    def _workable(self, changes: Changes) -> Config | None:
        with suppress(InputError):
            return self.config.replace(changes)
        return None

    def _rank(self, point: Point) -> tuple[float, ...]:
        return point.price, point.clocks_per_pixel, self.excess(point)

    def _measurements(self, configs: Iterable[Config]) -> dict[str, tuple]:
        return {cache.key(config.flat()): (measure, self._yardstick, config) for config in configs}

    def _measured(self, config: Config) -> dict[str, Any]:
        return self._journal.results[cache.key(config.flat())]


def _differences(config: Config, start: Config) -> dict[str, Any]:
    before = start.flat()
    return {key: value for key, value in config.flat().items() if value != before[key]}
