"""One pass: two images and a prior flow go in, and flow, lines and confidence come out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .blocks.arithmetic import Plane
from .blocks.array import Relaxed, array
from .blocks.confidence import CHIP_SMOOTH, PYRAMID_SMOOTH, binomial, trust
from .blocks.history import History
from .blocks.median import median
from .blocks.signals import CU
from .blocks.trend import with_trend
from .front_ends import chip, pyramid
from .front_ends.common import Prepared
from .spec.config import Config
from .spec.controls import Controls
from .spec.words import Words
from .usage import Usage


@dataclass(frozen=True)
class Pass:
    """What a pass gives, as codes of the configuration's formats."""

    flow: Plane
    """(2, H, W)."""
    lines: NDArray[np.bool_]
    """(H, W, 2)."""
    state: Plane
    """(H, 4, pairs): the line units west, east, north and south of each pair's red pixel."""
    confidence: NDArray[np.uint8] | None
    """(H, W), after a final pass."""
    history: History | None
    """What the pyramid model's next pass needs to know, besides the flow."""


def run_pass(
    first: NDArray[np.uint8],
    second: NDArray[np.uint8],
    prior: Plane,
    state: Plane | None,
    config: Config,
    level: int = 0,
    *,
    history: History | None = None,
    final: bool = True,
    usage: dict[str, Usage] | None = None,
) -> Pass:
    """An int32 `prior` runs the fixed model, and a float32 one the float model.

    Only the chip model starts from a line `state`, and takes None for zero. Only the pyramid model has
    a `history`, and takes None for the first pass over a pair of frames.
    """
    controls, words = Controls.of(config, level, exact=prior.dtype == np.int32), Words.of(config)
    if config.chip:
        prepared = chip.prepare(first, second, prior, state, controls, config)
    else:
        prepared = pyramid.prepare(first, second, prior, history, controls, config, final)
    relaxed = array(prepared.cells, config.hardware.sweeps, controls, words)
    flow = median(relaxed.flow) if config.hardware.median else relaxed.flow
    if prepared.trend is not None:
        flow = with_trend(flow, prepared.trend, words)
    if usage is not None:
        _observe(prepared, relaxed, flow, words, usage)
    codes = confidence(prepared, relaxed, config) if final else None
    return Pass(flow, relaxed.cuts, relaxed.state, codes, prepared.history)


def confidence(prepared: Prepared, relaxed: Relaxed, config: Config) -> NDArray[np.uint8]:
    """(H, W) codes. The two pixels of a pair share theirs."""
    smooth = CHIP_SMOOTH if config.chip else PYRAMID_SMOOTH
    codes = trust(prepared.doubts, relaxed.roughness, smooth, Words.of(config))
    if config.hardware.median:
        codes = binomial(codes)
    return np.repeat(codes, 2, axis=1)[:, : relaxed.flow.shape[2]]


def _observe(
    prepared: Prepared, relaxed: Relaxed, flow: Plane, words: Words, usage: dict[str, Usage]
) -> None:
    slopes, terms = prepared.slopes, prepared.cells.terms
    usage.setdefault("slope", Usage(slopes.bits)).add(slopes.peak, slopes.saturations, slopes.values)
    usage.setdefault("gain", Usage(words.gain.bits)).observe(terms[:, :CU])
    usage.setdefault("offset", Usage(words.offset.bits)).observe(terms[:, CU:])
    usage.setdefault("flow", Usage(words.flow.bits)).observe(relaxed.flow)
    if prepared.trend is not None:
        usage["flow"].observe(flow)
    usage.setdefault("line", Usage(words.line.bits)).observe(relaxed.state)
