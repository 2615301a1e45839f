"""The flow at each pyramid level, to show where the fixed model parts from the float one."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seamflow_golden import schedule
from seamflow_golden.engine import Pass
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_golden.usage import Usage


class Trace(NamedTuple):
    """What a model made of one pair."""

    field: Field
    level_flows: list[NDArray]
    """(2, h, w) codes after each level's last pass, from the coarsest level to the finest."""


def traces(
    frames: Iterable[NDArray[np.uint8]], config: Config, exact: bool, usage: dict[str, Usage]
) -> Iterator[Trace]:
    by_size: dict[tuple[int, ...], NDArray] = {}

    def keep(result: Pass) -> None:
        by_size[result.flow.shape] = result.flow

    for field in schedule.track(frames, config, exact, usage, on_pass=keep):
        yield Trace(field, list(by_size.values()))
        by_size.clear()


def level_distances(fixed: Trace, floating: Trace, config: Config) -> dict[int, float]:
    """The mean distance between the models after each level, in pixels of the frame."""
    distances = {}
    finest_first = zip(fixed.level_flows[::-1], floating.level_flows[::-1], strict=True)
    for level, (one, other) in enumerate(finest_first, config.finest_level):
        frame_pixels_per_code = 2.0 ** (level - config.formats.flow.fraction)
        distances[level] = float(np.hypot(*(one - other)).mean()) * frame_pixels_per_code
    return distances
