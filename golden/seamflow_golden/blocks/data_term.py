"""Fold every constraint and the bias into a gain G and an offset c for each pixel.

With J the constraints' matrix over 4 rho, a flow unit is at rest when w = M wbar + c, where M = (I + J)^-1.
The hardware holds G = I - M, which is small where M is near 1.
"""

import numpy as np

from ..spec.controls import WEIGHT_BIAS, WEIGHT_OFF
from ..spec.words import BRIGHTNESS_FLOOR, Controls, Words
from .arithmetic import (
    Number,
    Plane,
    ceiled,
    floored,
    inline,
    inverse_square,
    kernel,
    logarithm,
    magnitude,
    reciprocal,
    rounded,
    saturated,
    shrunk,
)
from .derivatives import ET, ETX, ETY, EX, EXX, EXY, EY, EYY, derivatives

GXX, GXY, GYY, CU, CV = range(5)


@kernel
def weigh(
    gx: Plane, gy: Plane, gt: Plane, weight: int, floor: int, robust: bool, words: Words, slopes: Plane
) -> None:
    """Split a row of weighted constraints gx du + gy dv + gt = 0 into three slopes and a share.

    The weight over 4 rho is a power of two and, if `robust`, falls as 2 / size^2. Whole octaves of its root are
    shifted into the slopes, and what is left is the share, up to 1. Weights that step by powers of two would
    score the same, but their flips double the distance between the fixed and float models.
    """
    octaves, halve = divmod(weight - WEIGHT_BIAS - robust, 2)
    for x in range(len(gx)):
        size = magnitude(gx[x]) + magnitude(gy[x]) + magnitude(gt[x]) + (floor << words.derivative)
        drop = octaves + (logarithm(size, 0) if robust else words.derivative) - words.slope
        slopes[0, x] = saturated(rounded(gx[x], drop, words.nearest), words.slope_bits)
        slopes[1, x] = saturated(rounded(gy[x], drop, words.nearest), words.slope_bits)
        slopes[2, x] = saturated(rounded(gt[x], drop, words.nearest), words.slope_bits)
        slopes[3, x] = (inverse_square(size) if robust else 1) * (2 - halve)


@kernel
def accumulate(slopes: Plane, usable: Plane, sums: Plane) -> None:
    """Add a row of constraints to J (three rows of `sums`) and to the pull J's residual gives (two more)."""
    for x in range(len(usable)):
        gx, gy, gt = slopes[0, x], slopes[1, x], slopes[2, x]
        share = slopes[3, x] * usable[x]
        sums[0, x] += share * gx * gx
        sums[1, x] += share * gx * gy
        sums[2, x] += share * gy * gy
        sums[3, x] += share * gx * gt
        sums[4, x] += share * gy * gt


@inline
def _gain(jxx: Number, jxy: Number, jyy: Number, words: Words) -> tuple[Number, Number, Number]:
    """G = (J + det J) / det(I + J).

    The diagonal rounds up and the rest towards zero. That keeps G's eigenvalues from going negative, which
    would make the flow run away.
    """
    bits = words.tensor
    minor = floored(jxx * jyy - jxy * jxy, bits)
    scale = reciprocal((1 << bits) + jxx + jyy + minor, bits + words.gain + 1)
    return (
        saturated(ceiled((jxx + minor) * scale, bits + 1), words.gain + 1),
        saturated(shrunk(jxy * scale, bits + 1), words.gain),
        saturated(ceiled((jyy + minor) * scale, bits + 1), words.gain + 1),
    )


@kernel
def solve(sums: Plane, u0: Plane, v0: Plane, controls: Controls, words: Words, terms: Plane) -> None:
    """G, and c = G (w0 + pull) - pull, for a row that was linearised at w0."""
    flow, bits, nearest = words.flow, words.tensor, words.nearest
    drop = words.product - bits
    bias = floored(controls.bias, words.gain - bits)
    reference_u = floored(controls.reference_u, controls.level)
    reference_v = floored(controls.reference_v, controls.level)
    for x in range(len(u0)):
        jxx, jxy, jyy = ceiled(sums[0, x], drop), shrunk(sums[1, x], drop), ceiled(sums[2, x], drop)
        gxx, gxy, gyy = _gain(jxx + bias, jxy, jyy + bias, words)

        # The pull keeps the fraction bits of gain times flow, so that c is rounded only once.
        fine = words.gain + flow
        pull_u = floored(sums[3, x], words.product - fine) + controls.bias * (u0[x] - reference_u)
        pull_v = floored(sums[4, x], words.product - fine) + controls.bias * (v0[x] - reference_v)
        u = saturated(u0[x] + floored(pull_u, words.gain), words.flow_bits)
        v = saturated(v0[x] + floored(pull_v, words.gain), words.flow_bits)
        cu = rounded(gxx * u + gxy * v - pull_u, fine - words.offset, nearest)
        cv = rounded(gxy * u + gyy * v - pull_v, fine - words.offset, nearest)
        terms[GXX, x], terms[GXY, x], terms[GYY, x] = gxx, gxy, gyy
        terms[CU, x], terms[CV, x] = saturated(cu, words.offset_bits), saturated(cv, words.offset_bits)


@kernel
def data_term(
    both: Plane, usable: Plane, anchor: Plane, chip: bool, controls: Controls, words: Words, sums: Plane
) -> tuple[Plane, int, int]:
    """(H, 5, W) terms, the largest weighted slope and how many slopes sit at the format's limit.

    `sums` is (5, W) of scratch, wide enough for products.
    """
    height, width = usable.shape
    terms = np.empty((height, 5, width), both.dtype)
    e, slopes = np.empty((8, width), both.dtype), np.empty((4, width), both.dtype)
    gradient = WEIGHT_OFF if chip else controls.gradient
    constraints = (
        (EX, EY, ET, controls.brightness, BRIGHTNESS_FLOOR),
        (EXX, EXY, ETX, gradient, controls.gradient_floor),
        (EXY, EYY, ETY, gradient, controls.gradient_floor),
    )
    peak, clipped, limit = 0, 0, (1 << words.slope_bits - 1) - 1
    for y in range(height):
        derivatives(both, y, e)
        sums[:] = 0
        for gx, gy, gt, weight, floor in constraints:
            if weight != WEIGHT_OFF:
                weigh(e[gx], e[gy], e[gt], weight, floor, not chip, words, slopes)
                accumulate(slopes, usable[y], sums)
                for slope in slopes.reshape(-1)[: 3 * width]:
                    peak, clipped = max(peak, int(magnitude(slope))), clipped + (magnitude(slope) >= limit)
        solve(sums, anchor[0, y], anchor[1, y], controls, words, terms[y])
    return terms, peak, clipped
