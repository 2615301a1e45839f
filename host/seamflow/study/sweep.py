"""A sweep's points: measuring them, and judging them against the bounds."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from seamflow.study.axes import MOST_POINTS, Axes
from seamflow.study.bounds import Bounds
from seamflow.study.points import Point, Yardstick, measure, resources
from seamflow.study.samples import Sample
from seamflow.study.workers import Journal, Workers
from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config
from seamflow_sim import cache

Changes = Mapping[str, Any]

SLACK = 1.25
"""With no bound given, the distance from float may be this many times the starting configuration's."""


class Rank(NamedTuple):
    """What orders the good points. Each field breaks a tie in those before it, and less is better."""

    price: float
    clocks_per_pixel: float
    saturating_signals: float
    excess: float


def variations(axes: Axes, every_combination: bool) -> list[Changes]:
    """Every combination, or else one axis at a time."""
    if (prod if every_combination else sum)(map(len, axes.values())) > MOST_POINTS:
        raise InputError(f"a sweep takes at most {MOST_POINTS:,} points; give --vary fewer values")
    if every_combination:
        return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    return [{key: value} for key, values in axes.items() for value in values]


class Sweep:
    """Every distance is from the starting configuration's float model, so fewer sweeps count as error too."""

    def __init__(
        self,
        samples: Sequence[Sample],
        config: Config,
        axes: Axes,
        bounds: Bounds,
        workers: Workers,
        folder: Path,
        luts: bool = False,
    ) -> None:
        """The journal goes in `folder`, under a name that only the same frames, start and code lead to."""
        bounds.check_truth(samples[0].truth is not None)
        self.config, self._luts = config, luts
        self._chooses_flow_range = bool(axes.keys() & {"formats.flow", "formats.flow.integer"})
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
        configs = [config for changes in variants if (config := self.workable(changes))]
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

    def clips_flow(self, point: Point) -> bool:
        """Whether flow saturates. That is held against a point unless it is the user's own range that is short."""
        unavoidable = self.start.saturations["flow"] and not self._chooses_flow_range
        return bool(point.saturations["flow"]) and not unavoidable

    def is_good(self, point: Point) -> bool:
        """A mean can be within its bound while the few fastest vectors are clipped, so that is ruled out too."""
        return self.excess(point) <= 0 and not self.clips_flow(point)

    def rank(self, point: Point) -> Rank:
        saturating = sum(map(bool, point.saturations.values()))
        return Rank(round(point.price, 9), point.clocks_per_pixel, saturating, round(self.excess(point), 9))

    def cheapest(self) -> Point | None:
        """Of the good points so far."""
        return min(filter(self.is_good, self.points.values()), key=self.rank, default=None)

    def curve(self, key: str) -> dict[Any, Point]:
        """The points that differ from the start on this axis alone, by their value on it."""
        return {
            point.value(key): point
            for point in self.points.values()
            if all(f"{changed}.".startswith(f"{key}.") for changed in point.changes)
        }

    def distances(self, stage: str, variants: Iterable[Changes]) -> list[float]:
        """The distance from float of each variant. These are not costed, and are no candidates."""
        configs = [self.config.replace(changes) for changes in variants]
        self._journal.complete(self._measurements(configs), stage)
        return [self._measured(config)["scores"]["mean_distance"] for config in configs]

    def workable(self, changes: Changes) -> Config | None:
        with suppress(InputError):
            return self.config.replace(changes)
        return None

    def _measurements(self, configs: Iterable[Config]) -> dict[str, tuple]:
        return {cache.key(config.flat()): (measure, self._yardstick, config) for config in configs}

    def _measured(self, config: Config) -> dict[str, Any]:
        return self._journal.results[cache.key(config.flat())]


def _differences(config: Config, start: Config) -> dict[str, Any]:
    before = start.flat()
    return {key: value for key, value in config.flat().items() if value != before[key]}
