"""One pass: two images and a prior flow in; flow, lines and confidence out."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from .blocks.arithmetic import Plane
from .blocks.array import array
from .blocks.confidence import confidence, doubt
from .blocks.data_term import CU, data_term
from .blocks.derivatives import blend
from .blocks.median import median
from .blocks.thresholds import discounts, violation
from .blocks.warp import warp
from .spec.config import Config
from .spec.words import Controls, Words
from .usage import Usage

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True)
class Pass:
    """What a pass gives, in the formats' least significant bits."""

    flow: Plane
    """(2, H, W)."""
    lines: NDArray[np.bool_]
    """(H, W, 2)."""
    state: Plane
    """(H, 4, pairs): the line units west, east, north and south of each pair's red pixel."""
    confidence: NDArray[np.uint8] | None
    """(H, W), if it was asked for."""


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

    Only the chip model starts from a line `state`, with None for rest.
    """
    hardware, chip = config.hardware, config.chip
    exact = prior.dtype == np.int32
    words, controls = Words.of(config), Controls.of(config, level, exact)
    height, width = first.shape

    usable: Plane
    if chip:
        warped, anchor = second.astype(prior.dtype) * (1 << words.grey), np.zeros_like(prior)
        usable = np.ones(first.shape, np.uint8)
    else:
        warped, seen, anchor = warp(first, second, prior, hardware.reach_x, hardware.reach_y, words)
        usable = cv2.erode(seen.view(np.uint8), _CROSS)
    both = blend(first, warped, words.grey)
    scratch = np.empty((5, width), np.int64 if exact else np.float32)
    terms, peak, clipped = data_term(both, usable, anchor, chip, controls, words, scratch)
    errors = violation(both, prior, chip, words) if config.settings.violation_drive else None

    state = (
        state.copy() if chip and state is not None else np.zeros((height, 4, (width + 1) // 2), prior.dtype)
    )
    flow, lines, roughness = array(
        prior, terms, discounts(first, errors, controls), state, hardware.sweeps, not chip, controls, words
    )
    trust = (
        confidence(doubt(both, usable, chip, words), roughness, width, hardware.median, words)
        if final
        else None
    )

    if usage is not None:
        weighed = (
            3 if chip else 3 * bool(config.level(level).brightness) + 6 * bool(config.level(level).gradient)
        )
        usage.setdefault("slope", Usage(words.slope_bits)).add(peak, clipped, weighed * first.size)
        for name, bits, codes in (
            ("gain", words.gain + 1, terms[:, :CU]),
            ("offset", words.offset_bits, terms[:, CU:]),
            ("flow", words.flow_bits, flow),
            ("line", words.line_bits, state),
        ):
            usage.setdefault(name, Usage(bits)).observe(codes)
    return Pass(median(flow) if hardware.median else flow, lines, state, trust)
