"""The trend: the flow that a zoom, a roll and a tilted plane give, which the links do not resist.

Links pull neighbours towards equal flow. That flattens the steep, even slopes that a travelling camera sees, most
of all where the picture is bare or leaves the frame. So the trend is taken off the flow before the array and put
back after it. The numbers in the comments are those of the equations in docs/theory.md.
"""

from typing import NamedTuple

import numpy as np

from ..spec.words import Word, Words
from .arithmetic import Number, Plane, floored, halved, inline, kernel, logarithm, saturated

RATE = Word(fraction=12, bits=12)
"""The zoom and the roll, in pixels of flow for each pixel from the centre."""
TILT = Word(fraction=20, bits=17)
"""How much the zoom grows with each pixel to the right, or downwards."""
LOCAL_ZOOM = Word(fraction=17, bits=18)
"""The zoom at one pixel."""
LONGEST_VOTE = 3
"""A step counts as at most 2^-LONGEST_VOTE pixels, so that an object's edge does not bend the trend."""
SIZE_FRACTION = 3
"""Fraction bits of the logarithms of a level's sides, which stand in for a division."""


class Trend(NamedTuple):
    """The four coefficients, or the sums of the votes that will correct them."""

    zoom: Number
    roll: Number
    tilt_x: Number
    tilt_y: Number


def flat(like: Plane) -> Trend:
    """No trend, in the model that `like` belongs to."""
    zero = 0 if like.dtype == np.int32 else 0.0
    return Trend(zero, zero, zero, zero)


@kernel
def trend_flow(trend: Trend, like: Plane, words: Words) -> Plane:
    """The trend's flow at each pixel of a level. It has the shape and type of the flow `like`."""
    _, height, width = like.shape
    out = np.empty_like(like)
    zoom = floored(trend.zoom, RATE.fraction, TILT.fraction)
    roll = floored(trend.roll, RATE.fraction, LOCAL_ZOOM.fraction)
    for row in range(height):
        y = row - height // 2
        for column in range(width):
            x = column - width // 2
            exact_zoom = zoom + trend.tilt_x * x + trend.tilt_y * y  # (18)
            local_zoom = saturated(floored(exact_zoom, TILT.fraction, LOCAL_ZOOM.fraction), LOCAL_ZOOM)
            u, v = local_zoom * x - roll * y, local_zoom * y + roll * x  # (19)
            out[0, row, column] = floored(u, LOCAL_ZOOM.fraction, words.flow.fraction)
            out[1, row, column] = floored(v, LOCAL_ZOOM.fraction, words.flow.fraction)
    return out


@kernel
def without_trend(flow: Plane, trend: Plane, words: Words) -> Plane:
    out = np.empty_like(flow)
    for index in range(flow.size):
        out.flat[index] = saturated(flow.flat[index] - trend.flat[index], words.flow)
    return out


@kernel
def with_trend(flow: Plane, trend: Plane, words: Words) -> Plane:
    out = np.empty_like(flow)
    for index in range(flow.size):
        out.flat[index] = saturated(flow.flat[index] + trend.flat[index], words.flow)
    return out


def longest_vote(words: Words) -> int:
    """As a code of the flow."""
    return 1 << max(words.flow.fraction - LONGEST_VOTE, 0)


@kernel
def votes(flow: Plane, longest: int) -> Trend:
    """Sums of the divergence and curl that are left in a flow without its trend.

    Each red pixel votes with the steps on its east and south links, except in the last row and the last pair.
    """
    _, height, width = flow.shape
    zoom = roll = tilt_x = tilt_y = 0 * flow[0, 0, 0]
    for row in range(height - 1):
        u, v, south_u, south_v = flow[0, row], flow[1, row], flow[0, row + 1], flow[1, row + 1]
        for pair in range((width - 1) // 2):
            x = np.uint32(2 * pair + (row & 1))
            divergence = _vote(u[x + 1] - u[x], longest) + _vote(south_v[x] - v[x], longest)  # (20)
            curl = _vote(v[x + 1] - v[x], longest) - _vote(south_u[x] - u[x], longest)
            zoom += divergence
            roll += curl
            tilt_x += -divergence if 2 * pair < width // 2 else divergence
            tilt_y += -divergence if row < height // 2 else divergence
    return Trend(zoom, roll, tilt_x, tilt_y)


@inline
def _vote(step: Number, longest: int) -> Number:
    return min(max(step, -longest), longest)


@kernel
def corrected(trend: Trend, votes: Trend, is_finer: bool, width: int, height: int, words: Words) -> Trend:
    """The next pass's trend. A level that `is_finer` has pixels of half the size, so it halves the tilts."""
    log_width, log_height = logarithm(width, SIZE_FRACTION), logarithm(height, SIZE_FRACTION)
    log_area = log_width + log_height
    one = 1 << SIZE_FRACTION
    rate_octaves = (log_area + one) >> SIZE_FRACTION
    tilt_x_octaves = (log_area + log_width - one // 2) >> SIZE_FRACTION
    tilt_y_octaves = (log_area + log_height - one // 2) >> SIZE_FRACTION
    return Trend(  # (21)
        _corrected(trend.zoom, votes.zoom, rate_octaves, RATE, words),
        _corrected(trend.roll, votes.roll, rate_octaves, RATE, words),
        _corrected(halved(trend.tilt_x, int(is_finer)), votes.tilt_x, tilt_x_octaves, TILT, words),
        _corrected(halved(trend.tilt_y, int(is_finer)), votes.tilt_y, tilt_y_octaves, TILT, words),
    )


@inline
def _corrected(coefficient: Number, votes: Number, octaves: int, word: Word, words: Words) -> Number:
    return saturated(coefficient + floored(votes, words.flow.fraction + octaves, word.fraction), word)
