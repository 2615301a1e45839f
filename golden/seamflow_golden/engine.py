"""One pass: two images and a prior flow go in, and flow, lines and confidence come out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .blocks.arithmetic import Plane
from .blocks.array import Relaxed, array
from .blocks.confidence import binomial, trust
from .blocks.median import median
from .blocks.signals import CU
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


def run_pass(
    first: NDArray[np.uint8],
    second: NDArray[np.uint8],
    prior: Plane,
    state: Plane | None,
    config: Config,
    level: int = 0,
    *,
    final: bool = True,
    usage: dict[str, Usage] | None = None,
) -> Pass:
    """An int32 `prior` runs the fixed model, and a float32 one the float model.

    Only the chip model starts from a line `state`, and takes None for zero.
    """
    controls, words = Controls.of(config, level, exact=prior.dtype == np.int32), Words.of(config)
    if config.chip:
        prepared = chip.prepare(first, second, prior, state, controls, config)
    else:
        prepared = pyramid.prepare(first, second, prior, controls, config)
    relaxed = array(prepared.cells, config.hardware.sweeps, controls, words)
    if usage is not None:
        _observe(prepared, relaxed, words, usage)
    flow = median(relaxed.flow) if config.hardware.median else relaxed.flow
    return Pass(flow, relaxed.cuts, relaxed.state, confidence(prepared, relaxed, config) if final else None)


def confidence(prepared: Prepared, relaxed: Relaxed, config: Config) -> NDArray[np.uint8]:
    """(H, W) codes. The two pixels of a pair share theirs."""
    codes = trust(prepared.doubts, relaxed.roughness, Words.of(config))
    if config.hardware.median:
        codes = binomial(codes)
    return np.repeat(codes, 2, axis=1)[:, : relaxed.flow.shape[2]]


def _observe(prepared: Prepared, relaxed: Relaxed, words: Words, usage: dict[str, Usage]) -> None:
    slopes, terms = prepared.slopes, prepared.cells.terms
    usage.setdefault("slope", Usage(slopes.bits)).add(slopes.peak, slopes.saturations, slopes.values)
    usage.setdefault("gain", Usage(words.gain.bits)).observe(terms[:, :CU])
    usage.setdefault("offset", Usage(words.offset.bits)).observe(terms[:, CU:])
    usage.setdefault("flow", Usage(words.flow.bits)).observe(relaxed.flow)
    usage.setdefault("line", Usage(words.line.bits)).observe(relaxed.state)
