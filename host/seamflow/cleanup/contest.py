"""A contest between flow fields: each pixel keeps the one that matches best around it.

Costs are gathered by a guided filter, which keeps to the edges of the first frame. It is K. He and
J. Sun's fast form: the cost is modelled as slope * grey + offset, on blocks of 2x2 pixels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seamflow.cleanup.matching import Pair, cost
from seamflow.cores import in_bands
from seamflow.planes import Motion, Plane, box_mean, compiled, copy_row, f32, shifted_row

EDGE = 5.0
"""Grey levels. The filter averages across smaller steps, and stops at larger ones."""
MARGIN, FAR = 0.15, 4.0
"""A very different vector must cost less by this share, and one FAR pixels away by half of it.

Among many candidates one will match by chance, and the damage grows with its distance.
"""
LEAST_GAIN, NEAR = 0.02, 0.5
"""The same as an amount of cost, so that noise decides nothing where the frames are bare."""
HALO = 6
"""Rows beyond a band that its filtered costs depend on. It is even, so that all bands see the same blocks."""
BAND = 72
MID_GREY = 128.0
"""Grey levels are taken relative to this, so that their variance survives 32-bit rounding."""


class Standing(NamedTuple):
    """The state of a contest."""

    detail: Motion
    """The best field so far, less the trend."""
    best: Plane
    """Its filtered cost."""
    opening_cost: Plane
    """The unfiltered cost of the first field. A vector that leaves the frame has this, so it wins nothing."""


class Guide(NamedTuple):
    """The first frame as the filter sees it, for a band."""

    grey: Plane
    mean: Plane
    """Around each block."""
    gain: Plane
    """One over the variance around each block, with EDGE squared added."""


class Contest:
    """All fields are given less `trend`, so that a neighbour's vector arrives corrected for the slope."""

    def __init__(self, pair: Pair, trend: Motion, detail: Motion, opening_cost: Plane) -> None:
        self._pair, self._trend = pair, trend
        self._standing = Standing(detail, np.empty_like(opening_cost), opening_cost)
        self._opened = False

    @property
    def detail(self) -> Motion:
        return self._standing.detail

    def offer(self, candidate: Motion, shifts: Sequence[tuple[int, int]] = ((0, 0),)) -> None:
        """Offer each pixel the candidate's vectors that lie at these (x, y) from it, one after another."""
        before, after = self._standing, self._standing._replace(detail=np.empty_like(candidate))
        arguments = self._pair, self._trend, candidate, np.array(shifts), self._opened, before.detail, after
        in_bands(_offer, after.best.shape, *arguments, most_rows=BAND)
        self._standing, self._opened = after, True

    def offer_neighbours(self, reaches: Sequence[int]) -> None:
        """Offer each pixel the vectors that lie above, below and to either side, at each distance in turn."""
        for reach in reaches:
            self.offer(self.detail, ((0, -reach), (0, reach), (-reach, 0), (reach, 0)))


@compiled
def _offer(
    top: int,
    bottom: int,
    pair: Pair,
    trend: Motion,
    candidate: Motion,
    shifts: np.ndarray,
    opened: bool,
    holder: Motion,
    standing: Standing,
) -> None:
    height, width = standing.best.shape
    start, stop = max(top - HALO, 0), min(bottom + HALO, height)
    guide, opening_cost = _guide(pair.first[start:stop]), standing.opening_cost[start:stop]
    filtered = np.empty(width, f32)

    for y in range(top, bottom):
        copy_row(holder[0, y], standing.detail[0, y])
        copy_row(holder[1, y], standing.detail[1, y])
    if not opened:
        slope, offset = _model(opening_cost, guide)
        for y in range(top, bottom):
            _evaluate(slope, offset, guide, y - start, standing.best[y])

    motion, offered = np.empty((2, stop - start, width), f32), np.empty((2, width), f32)
    for n in range(len(shifts)):
        right, down = shifts[n, 0], shifts[n, 1]
        for part in range(2):
            for y in range(start, stop):
                row, base = motion[part, y - start], trend[part, y]
                shifted_row(candidate[part, min(max(y + down, 0), height - 1)], right, row)
                for x in range(width):
                    row[x] += base[x]
        slope, offset = _model(cost(pair, motion, start, opening_cost), guide)
        for y in range(top, bottom):
            for part in range(2):
                shifted_row(candidate[part, min(max(y + down, 0), height - 1)], right, offered[part])
            _evaluate(slope, offset, guide, y - start, filtered)
            _keep_better(offered, filtered, standing, y)


@compiled
def _keep_better(offered: Plane, costs: np.ndarray, standing: Standing, y: int) -> None:
    u, v, best = standing.detail[0, y], standing.detail[1, y], standing.best[y]
    wins = np.empty(len(costs), f32)
    for x in range(len(costs)):
        jump = abs(offered[0, x] - u[x]) + abs(offered[1, x] - v[x])
        relative = abs(costs[x]) * f32(MARGIN) * jump / (jump + f32(FAR))
        absolute = f32(LEAST_GAIN) * jump / (jump + f32(NEAR))
        wins[x] = costs[x] + relative + absolute < best[x]
    for held, new in ((u, offered[0]), (v, offered[1]), (best, costs)):
        for x in range(len(costs)):
            held[x] += wins[x] * (new[x] - held[x])  # a choice without a branch


@compiled
def _guide(first: Plane) -> Guide:
    grey: Plane = np.empty(first.shape, f32)
    for y in range(len(grey)):
        for x in range(grey.shape[1]):
            grey[y, x] = first[y, x] - f32(MID_GREY)
    mean, mean_square = _block_means(grey, grey)
    gain: Plane = np.empty(mean.shape, f32)
    for y in range(len(gain)):
        for x in range(gain.shape[1]):
            variance = mean_square[y, x] - mean[y, x] * mean[y, x]
            gain[y, x] = f32(1) / (variance + f32(EDGE**2))
    return Guide(grey, mean, gain)


@compiled
def _model(costs: Plane, guide: Guide) -> tuple[Plane, Plane]:
    """The slope and offset of each block."""
    offset, slope = _block_means(costs, guide.grey)
    for y in range(len(slope)):
        for x in range(slope.shape[1]):
            slope[y, x] = (slope[y, x] - offset[y, x] * guide.mean[y, x]) * guide.gain[y, x]
        for x in range(slope.shape[1]):
            offset[y, x] -= slope[y, x] * guide.mean[y, x]
    return box_mean(slope), box_mean(offset)


@compiled
def _evaluate(slope: Plane, offset: Plane, guide: Guide, y: int, out: np.ndarray) -> None:
    """The filtered costs of one row of a band."""
    slopes, offsets, grey = slope[y // 2], offset[y // 2], guide.grey[y]
    for block in range(len(out) // 2):
        out[2 * block] = slopes[block] * grey[2 * block] + offsets[block]
        out[2 * block + 1] = slopes[block] * grey[2 * block + 1] + offsets[block]
    out[-1] = slopes[-1] * grey[-1] + offsets[-1]


@compiled
def _block_means(values: Plane, grey: Plane) -> tuple[Plane, Plane]:
    """The means of `values`, and of `values * grey`, over the 3x3 blocks around each block."""
    height, width = values.shape
    rows, columns = (height + 1) // 2, (width + 1) // 2
    plain, weighted = np.empty((rows, columns), f32), np.empty((rows, columns), f32)
    sums = np.empty(width + 1, f32)
    for row in range(rows):
        upper, lower = 2 * row, min(2 * row + 1, height - 1)
        for x in range(width):
            sums[x] = values[upper, x] + values[lower, x]
        _finish_blocks(sums, plain[row])
        for x in range(width):
            sums[x] = values[upper, x] * grey[upper, x] + values[lower, x] * grey[lower, x]
        _finish_blocks(sums, weighted[row])
    return box_mean(plain), box_mean(weighted)


@compiled
def _finish_blocks(sums: np.ndarray, means: np.ndarray) -> None:
    """From the sums of two rows, with one spare place at the end, to the means of 2x2 blocks."""
    sums[-1] = sums[-2]
    for block in range(len(means)):
        means[block] = (sums[2 * block] + sums[2 * block + 1]) * f32(0.25)
