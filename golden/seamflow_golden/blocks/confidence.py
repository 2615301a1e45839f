"""A confidence for each pair of vectors: low where the images say little or disagree, or the flow is rough."""

import cv2
import numpy as np

from ..spec.config import CONFIDENCE_BITS
from ..spec.words import Words
from .arithmetic import Plane, kernel, logarithm, magnitude
from .derivatives import ET, ETX, ETY, EX, EXX, EXY, EY, EYY, derivatives

MOST_DOUBT = 15
DOUBT_ONSET = 2
"""Doubt begins where the mismatch is this many octaves under the texture, and counts quarter octaves."""
DOUBT_COST = 4
ROUGHNESS_FLOOR = 2
"""Steps that sum to under 2^-this pixels are smooth. Roughness counts quarter octaves from there."""
ROUGHNESS_COST = 3
_BINOMIAL = np.array([1, 2, 1], np.float32)


@kernel
def doubt(both: Plane, usable: Plane, chip: bool, words: Words) -> Plane:
    """(H, pairs): mismatch over texture at each pair's left pixel. A bare or unseen pixel has the most."""
    height, width = usable.shape
    out, e = np.empty((height, (width + 1) // 2), np.int32), np.empty((8, width), both.dtype)
    for y in range(height):
        derivatives(both, y, e)
        for k in range(out.shape[1]):
            x = np.uint32(2 * k)
            if chip:
                mismatch, texture = magnitude(e[ET, x]), magnitude(e[EX, x]) + magnitude(e[EY, x])
            else:
                mismatch = magnitude(e[ETX, x]) + magnitude(e[ETY, x])
                texture = magnitude(e[EXX, x]) + magnitude(e[EYY, x]) + 2 * magnitude(e[EXY, x])
            ratio = logarithm(mismatch + (1 << words.derivative - 1), 2) - logarithm(texture + 1, 2)
            out[y, k] = min(max(ratio + 4 * DOUBT_ONSET, 0), MOST_DOUBT) if usable[y, x] else MOST_DOUBT
    return out


@kernel
def _trust(doubt: Plane, roughness: Plane, words: Words) -> Plane:
    height, pairs = doubt.shape
    out = np.empty((height, pairs), np.uint8)
    floor = max(words.line - ROUGHNESS_FLOOR, 0)
    for y in range(height):
        for k in range(pairs):
            rough = logarithm(roughness[y, k] + (1 << floor), 2) - 4 * floor
            out[y, k] = max((1 << CONFIDENCE_BITS) - 1 - DOUBT_COST * doubt[y, k] - ROUGHNESS_COST * rough, 0)
    return out


def confidence(doubt: Plane, roughness: Plane, width: int, smooth: bool, words: Words) -> Plane:
    """(H, W) codes. Hardware with a median has a window to `smooth` them in, over 3x3 pairs."""
    trust = _trust(doubt, roughness, words)
    if smooth:
        sums = cv2.sepFilter2D(trust, cv2.CV_16S, _BINOMIAL, _BINOMIAL, borderType=cv2.BORDER_REPLICATE)
        trust = (sums // 16).astype(np.uint8)
    return np.repeat(trust, 2, axis=1)[:, :width]
