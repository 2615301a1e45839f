"""The order of levels and passes, for the fixed and float models alike."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from .blocks.pyramid import pyramid, upsample
from .engine import Pass, run_pass
from .field import Field
from .spec.config import CONFIDENCE_BITS, Config
from .spec.words import Word
from .usage import Usage

Image = NDArray[np.uint8]


def passes(
    frames: Iterable[Image], config: Config, exact: bool = True, usage: dict[str, Usage] | None = None
) -> Iterator[Pass]:
    """Every pass over every pair of consecutive frames. Only a pair's last has a confidence."""

    def levels(frame: Image) -> list[Image]:
        height, width = frame.shape
        config.check_model_size(width, height)
        return pyramid(frame.copy(), len(config.level_sizes(width, height)))

    result = None
    for firsts, seconds in pairwise(map(levels, frames)):
        if result and config.settings.keep_state:
            flow, state = result.flow, result.state
        else:
            flow, state = np.zeros((2, *firsts[-1].shape), np.int32 if exact else np.float32), None
        history = None
        for level in reversed(range(config.finest_level, len(firsts))):
            if level < len(firsts) - 1:
                flow = upsample(flow, *firsts[level].shape, Word.of(config.formats.flow))
            for remaining in reversed(range(config.level(level).passes)):
                final = level == config.finest_level and remaining == 0
                result = run_pass(
                    firsts[level],
                    seconds[level],
                    flow,
                    state,
                    config,
                    level,
                    history=history,
                    final=final,
                    usage=usage,
                )
                flow, state, history = result.flow, result.state, result.history
                yield result


def track(
    frames: Iterable[Image],
    config: Config,
    exact: bool = True,
    usage: dict[str, Usage] | None = None,
    on_pass: Callable[[Pass], None] = lambda result: None,
) -> Iterator[Field]:
    """A field for each pair of consecutive grey frames, from the fixed model or, if not `exact`, the float one.

    `usage` collects how much of each format was used, and `on_pass` is shown the result of every pass.
    """
    for result in passes(frames, config, exact, usage):
        on_pass(result)
        if result.confidence is not None:
            yield field_of(result, config)


def field_of(result: Pass, config: Config) -> Field:
    """A pair's last pass, with its flow in pixels of the frame."""
    assert result.confidence is not None
    grid = config.settings.grid
    frame_pixels_per_code = grid / 2**config.formats.flow.fraction  # a level counts in its own pixels
    flow = cv2.merge(list(result.flow)).astype(np.float32) * frame_pixels_per_code
    confidence = result.confidence.astype(np.float32) / (2**CONFIDENCE_BITS - 1)
    return Field(flow, result.lines, confidence, grid=grid)
