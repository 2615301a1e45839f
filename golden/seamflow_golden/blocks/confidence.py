"""A confidence for each pair of vectors: low where the images say little or disagree, or the flow is rough."""

import cv2
import numpy as np

from ..spec.config import CONFIDENCE_BITS
from ..spec.words import Words
from .arithmetic import Number, Plane, inline, kernel, logarithm

QUARTERS = 2
"""Fraction bits of the logarithms, which count quarter octaves."""
MOST_DOUBT = 15
DOUBT_ONSET = 2
"""Doubt begins where the mismatch is this many octaves under the texture."""
DOUBT_COST = 4
CHIP_SMOOTH, PYRAMID_SMOOTH = 2, 4
"""In each model, steps that sum to under 2^-this pixels are smooth."""
ROUGHNESS_COST = 3
FULL_TRUST = (1 << CONFIDENCE_BITS) - 1
_BINOMIAL = np.array([1, 2, 1], np.float32)


@inline
def doubt(mismatch: Number, texture: Number, words: Words) -> int:
    """The chip model's doubt at one pixel. It rises by 4 each time that mismatch / texture doubles."""
    half_a_grey_level = 1 << (words.derivative - 1)
    ratio = logarithm(mismatch + half_a_grey_level, QUARTERS) - logarithm(texture + 1, QUARTERS)
    return min(max(ratio + 4 * DOUBT_ONSET, 0), MOST_DOUBT)


@inline
def roughness_cost(roughness: Number, smooth: int, words: Words) -> int:
    """What the sum of a red pixel's four step sizes takes off the confidence."""
    smooth_octave = max(words.line.fraction - smooth, 0)
    quarter_octaves = logarithm(roughness + (1 << smooth_octave), QUARTERS) - 4 * smooth_octave
    return ROUGHNESS_COST * quarter_octaves


@kernel
def trust(doubts: Plane, roughness: Plane, smooth: int, words: Words) -> Plane:
    """(H, pairs): the confidence's code, before it is smoothed."""
    height, pairs = doubts.shape
    out = np.empty((height, pairs), np.uint8)
    for y in range(height):
        for k in range(pairs):
            cost = DOUBT_COST * doubts[y, k] + roughness_cost(roughness[y, k], smooth, words)
            out[y, k] = min(max(FULL_TRUST - cost, 0), FULL_TRUST)  # (24)
    return out


def binomial(trust: Plane) -> Plane:
    """Smoothed over 3x3 pairs. The hardware does this in the median's window, so only where it has a median."""
    sums = cv2.sepFilter2D(trust, cv2.CV_16S, _BINOMIAL, _BINOMIAL, borderType=cv2.BORDER_REPLICATE)
    return (sums // 16).astype(np.uint8)
