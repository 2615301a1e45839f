"""One configuration in a sweep: its accuracy and its cost."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from seamflow.study.axes import value_of
from seamflow.study.samples import Sample, at_every_pixel, through_engine
from seamflow.study.scores import Tally
from seamflow.study.signals import word_bits
from seamflow_golden import schedule
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_golden.usage import Usage
from seamflow_hdl.engine import Engine
from seamflow_hdl.engine.cost import cost
from seamflow_hdl.export.design import garbage_kept
from seamflow_sim import cache
from seamflow_sim.fpga.synthesis import cells
from seamflow_sim.fpga.targets import TARGETS

_ROOM = TARGETS["ecp5-85f-8"].room
PART = {
    "multipliers": _ROOM["multipliers"],
    "memory_bits": _ROOM["block_rams"] * 18_432,
    "luts": _ROOM["luts"],
}
"""An ECP5-85F, whose shares put the resources on one scale."""
WORD_BIT_PRICE = 0.001
"""A guess at the logic for one more bit in one word, as a share of that part, for when LUTs are not counted."""


@dataclass(frozen=True)
class Point:
    stage: str
    """The part of the sweep that first tried it."""
    changes: Mapping[str, Any]
    """From the starting configuration."""
    config: Config
    scores: Mapping[str, float]
    saturations: Mapping[str, int]
    cost: Mapping[str, float]

    def value(self, key: str) -> Any:
        return value_of(self.config, key)

    @property
    def price(self) -> float:
        """The sum of its shares of `PART`."""
        logic = 0 if "luts" in self.cost else WORD_BIT_PRICE * word_bits(self.config.formats)
        return logic + sum(self.cost.get(resource, 0) / whole for resource, whole in PART.items())

    @property
    def clocks_per_pixel(self) -> float:
        """The engine's, for all its passes over a large frame, with no stall."""
        levels = list(enumerate(self.config.levels.passes))[self.config.finest_level :]
        passes = sum(count / 4**level for level, count in levels)
        return passes * self.config.hardware.clocks_per_pair / 2


class Yardstick:
    """The samples, and what the starting configuration's float model makes of them."""

    def __init__(self, samples: Sequence[Sample], config: Config) -> None:
        self.samples = samples
        self.floats = list(self.fields(partial(schedule.track, config=config, exact=False)))

    def fields(self, engine: Callable[..., Iterator[Field]]) -> Iterator[Field]:
        return map(at_every_pixel, through_engine(engine, self.samples), self.samples, strict=True)

    def score(self, results: Iterable[Field]) -> dict[str, float]:
        tally = Tally()
        for sample, result, floating in zip(self.samples, results, self.floats, strict=True):
            if sample.truth is not None:
                tally.against_truth(result.flow, result.lines, sample.truth)
            tally.against_float(result.flow, floating.flow)
            tally.against_float_lines(result.lines, floating.lines)
        return tally.scores()


def measure(yardstick: Yardstick, config: Config) -> dict[str, Any]:
    usage: dict[str, Usage] = {}
    scores = yardstick.score(yardstick.fields(partial(schedule.track, config=config, usage=usage)))
    saturations = {signal: used.saturations for signal, used in usage.items()}
    return {"scores": scores, "saturations": saturations}


def resources(config: Config, luts: bool) -> dict[str, int]:
    """Of the pass engine, which holds nearly all that word lengths change. Cached, as no input affects them."""

    @garbage_kept()
    def count(folder: Path) -> None:
        (folder / "cost.json").write_text(json.dumps(asdict(cost(config))))

    counts = json.loads(
        (cache.folder("cost", cache.design_key(cache.built_in(config)), count) / "cost.json").read_text()
    )
    return counts | {"luts": cells(Engine(config))["luts"]} if luts else counts
