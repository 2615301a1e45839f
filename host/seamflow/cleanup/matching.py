"""How well a flow field explains two frames, pixel by pixel.

The compiled functions here take a band of a field: some whole rows of it, of which the first is row `top`
of the frame. Their results are for the same rows. Where they look at neighbours, they take the band's edge
for the frame's, so callers ask for a few more rows than they keep.
"""

from typing import NamedTuple

import cv2
import numpy as np

from seamflow.cores import in_bands, together
from seamflow.planes import Motion, Plane, compiled, f32, repeat_edges

MARGIN = 2
"""Pixels of padding around the second frame, so that interpolation needs no test for the edge."""
SPLINE = np.array([1, 4, 1], f32)
"""The cubic B-spline at whole pixels. As a blur it takes off noise and aliasing, which no flow can match."""
ROUNDING = 0.5
"""Grey levels a pixel: the least noise that a gradient of a full-size frame is taken to have."""
TOLERANCE_PER_NOISE, TOLERANCE_PER_CONTRAST = 1.0, 0.15
"""The mismatch of gradients that counts as no match at all grows with the noise and with the local contrast."""
GREY_TOLERANCE = 3.0
"""The same for the grey levels themselves, as a multiple."""
GREY_SHARE = 0.25
"""The rest of the cost comes from the gradients, which a change of light leaves alone."""
UNSEEN = 0.4
"""The cost of a vector that leaves the frame."""
SAMPLES = 1500
"""About how many pixels the exposure and the noise are measured on."""


class Pair(NamedTuple):
    """Two frames, made comparable."""

    first: Plane
    """Blurred by SPLINE."""
    second: Plane
    """Blurred, brought to the first frame's exposure, and padded by MARGIN."""
    sharp_second: Plane
    """Padded, but otherwise as it was given."""
    gain: np.float32
    """The factor that turns the sum of `sharp_second` under the spline's weights into `second`."""
    noise: np.float32
    """Grey levels a pixel: the usual mismatch of gradients under the right flow."""
    strictness: Plane
    """One over the mismatch of gradients that counts as no match."""


def compare(first: Plane, second: Plane, motion: Motion, grid: int = 1) -> Pair:
    """Prepare two frames that have been reduced `grid` times. `motion` need only be right for most pixels."""
    normal = f32(1 / SPLINE.sum() ** 2)
    sharp_second = cv2.copyMakeBorder(second, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REPLICATE)
    smooth_first, smooth_second = together([lambda: _blurred(first), lambda: _blurred(sharp_second)])
    smooth_first *= normal

    stride = max(1, round((first.size / SAMPLES) ** 0.5))
    before, after = _sample_crosses(smooth_first, smooth_second, motion, stride)
    after *= normal
    exposure = np.median((before[0] + 1) / (after[0] + 1))
    _, west, east, north, south = after * exposure - before
    noise = f32(ROUNDING / grid + np.median(abs(east - west) + abs(south - north)) / 2)
    gain = f32(normal * exposure)
    smooth_second *= gain

    strictness = np.empty_like(smooth_first)
    in_bands(_strictness, first.shape, smooth_first, noise, strictness, most_rows=64)
    return Pair(smooth_first, smooth_second, sharp_second, gain, noise, strictness)


def cost_of(pair: Pair, motion: Motion) -> Plane:
    """The matching cost of each vector of a whole field."""
    costs = np.empty_like(pair.first)
    in_bands(_cost_of_rows, costs.shape, pair, motion, costs, most_rows=64)
    return costs


@compiled
def sample(image: Plane, x: np.float32, y: np.float32) -> np.float32:
    """A frame that is padded by MARGIN, interpolated linearly at one point."""
    x, y = _within(x, image.shape[1]), _within(y, image.shape[0])
    column, row = np.uint32(x), np.uint32(y)
    return _between(
        image.ravel(), row * image.shape[1] + column, image.shape[1], x - f32(column), y - f32(row)
    )


@compiled
def difference(pair: Pair, motion: Motion, top: int) -> Plane:
    """The second frame where each vector ends, less the first. It is padded by a pixel."""
    _, rows, width = motion.shape
    differences = np.empty((rows + 2, width + 2), f32)
    second, pitch = pair.second.ravel(), pair.second.shape[1]
    corner, across, down = np.empty(width, np.uint32), np.empty(width, f32), np.empty(width, f32)
    for y in range(rows):
        _locate(pair, motion[0, y], motion[1, y], top + y, corner, across, down)
        first, out = pair.first[top + y], differences[y + 1, 1:]
        for x in range(width):
            out[x] = _between(second, corner[x], pitch, across[x], down[x]) - first[x]
    repeat_edges(differences, 1)
    return differences


@compiled
def spline_warp(pair: Pair, motion: Motion, top: int) -> Plane:
    """The second frame where each vector ends, by cubic B-spline. It is padded by two pixels.

    The spline's own blur is the one that the first frame was given. Linear interpolation would blur
    half-pixel positions more than whole ones, and so bias the flow.
    """
    _, rows, width = motion.shape
    warped = np.empty((rows + 4, width + 4), f32)
    second, pitch = pair.sharp_second.ravel(), pair.sharp_second.shape[1]
    corner, across, down = np.empty(width, np.uint32), np.empty(width, f32), np.empty(width, f32)
    for y in range(rows):
        _locate(pair, motion[0, y], motion[1, y], top + y, corner, across, down)
        along_x, along_y, out = _spline_weights(across), _spline_weights(down), warped[y + 2, 2:]
        for x in range(width):
            total = f32(0)
            for j in range(4):
                start = corner[x] + (j - 1) * pitch - 1
                row_total = f32(0)
                for i in range(4):
                    row_total += along_x[i, x] * second[np.uint64(start + i)]
                total += along_y[j, x] * row_total
            out[x] = total * pair.gain
    repeat_edges(warped, 2)
    return warped


@compiled
def cost(pair: Pair, motion: Motion, top: int, unseen: Plane) -> Plane:
    """From 0 for a perfect match to 1 for none, and `unseen` where the vector leaves the frame."""
    _, rows, width = motion.shape
    differences = difference(pair, motion, top)
    costs = np.empty((rows, width), f32)
    for y in range(rows):
        above, here, below = differences[y], differences[y + 1], differences[y + 2]
        strictness, out = pair.strictness[top + y], costs[y]
        for x in range(width):
            slope = f32(0.5) * (abs(here[x + 2] - here[x]) + abs(below[x + 1] - above[x + 1]))
            of_grey = min(abs(here[x + 1]) * strictness[x] / f32(GREY_TOLERANCE), f32(1))
            of_slope = min(slope * strictness[x], f32(1))
            out[x] = f32(GREY_SHARE) * of_grey + f32(1 - GREY_SHARE) * of_slope
        u, v, otherwise = motion[0, y], motion[1, y], unseen[y]
        for x in range(width):
            inside = in_frame(u[x] + f32(np.int32(x)), v[x] + f32(top + y), pair.first.shape)
            seen, other = out[x], otherwise[x]
            out[x] = seen if inside else other
    return costs


@compiled
def in_frame(x: np.float32, y: np.float32, shape: tuple[int, int]) -> bool:
    height, width = shape
    half = f32(0.5)
    return bool((x > -half) & (x < f32(width) - half) & (y > -half) & (y < f32(height) - half))


def _blurred(frame: Plane) -> Plane:
    """The weights are whole numbers, so the sums are exact and equal frames have no difference at all."""
    return cv2.sepFilter2D(frame, -1, SPLINE, SPLINE, borderType=cv2.BORDER_REPLICATE)


def _cost_of_rows(top: int, bottom: int, pair: Pair, motion: Motion, costs: Plane) -> None:
    start, stop = max(top - 1, 0), min(bottom + 1, len(costs))
    unseen = np.full((stop - start, costs.shape[1]), UNSEEN, f32)
    band = cost(pair, motion[:, start:stop].copy(), start, unseen)
    costs[top:bottom] = band[top - start : bottom - start]


@compiled
def _sample_crosses(first: Plane, second: Plane, motion: Motion, stride: int) -> tuple[Plane, Plane]:
    """Two (5, N) arrays: each frame at some pixels, and at their west, east, north and south neighbours."""
    height, width = first.shape
    rows, columns = range(0, height, stride), range(0, width, stride)
    before, after = np.empty((5, len(rows) * len(columns)), f32), np.empty((5, len(rows) * len(columns)), f32)
    for tap, (right, down) in enumerate(((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))):
        n = 0
        for row in rows:
            for column in columns:
                x, y = min(max(column + right, 0), width - 1), min(max(row + down, 0), height - 1)
                before[tap, n] = first[y, x]
                after[tap, n] = sample(second, f32(x) + motion[0, y, x], f32(y) + motion[1, y, x])
                n += 1
    return before, after


@compiled
def _strictness(top: int, bottom: int, first: Plane, noise: np.float32, strictness: Plane) -> None:
    """The contrast at a pixel is the mean size of the gradient over the 5x5 pixels around it."""
    height, width = first.shape
    slopes = np.zeros((bottom - top + 4, width + 4), f32)
    for n in range(len(slopes)):
        y = min(max(top - 2 + n, 0), height - 1)
        above, here, below = first[max(y - 1, 0)], first[y], first[min(y + 1, height - 1)]
        for x in range(width - 2):
            slopes[n, x + 3] = f32(0.5) * (abs(here[x + 2] - here[x]) + abs(below[x + 1] - above[x + 1]))
    columns = np.empty(width + 4, f32)
    for y in range(top, bottom):
        window = slopes[y - top :]
        for x in range(width + 4):
            columns[x] = window[0, x] + window[1, x] + window[2, x] + window[3, x] + window[4, x]
        out = strictness[y]
        for x in range(width):
            total = columns[x] + columns[x + 1] + columns[x + 2] + columns[x + 3] + columns[x + 4]
            contrast = total / f32(25)
            out[x] = f32(1) / (f32(TOLERANCE_PER_NOISE) * noise + f32(TOLERANCE_PER_CONTRAST) * contrast)


@compiled
def _locate(
    pair: Pair, u: np.ndarray, v: np.ndarray, y: int, corner: np.ndarray, across: np.ndarray, down: np.ndarray
) -> None:
    """Where a row of vectors ends in the padded frame: each top-left pixel's flat index, and the fractions.

    This is a loop of its own because it vectorises, which the look-ups that follow do not.
    """
    height, pitch = pair.second.shape
    for x in range(len(u)):
        end_x, end_y = _within(u[x] + f32(np.int32(x)), pitch), _within(v[x] + f32(y), height)
        column, row = np.int32(end_x), np.int32(end_y)
        corner[x], across[x], down[x] = row * pitch + column, end_x - f32(column), end_y - f32(row)


@compiled
def _within(position: np.float32, padded_side: int) -> np.float32:
    """A position in a frame, moved to its edge if it is outside, as a position in the padded frame."""
    return min(max(position + f32(MARGIN), f32(MARGIN)), f32(padded_side - MARGIN - 1))


@compiled
def _between(image: np.ndarray, corner: int, pitch: int, across: np.float32, down: np.float32) -> np.float32:
    """Linear interpolation in a flattened image. Unsigned indices save Numba's test for negative ones."""
    top_left, top_right = image[np.uint64(corner)], image[np.uint64(corner + 1)]
    bottom_left, bottom_right = image[np.uint64(corner + pitch)], image[np.uint64(corner + pitch + 1)]
    upper = top_left + across * (top_right - top_left)
    lower = bottom_left + across * (bottom_right - bottom_left)
    return upper + down * (lower - upper)


@compiled
def _spline_weights(fractions: np.ndarray) -> Plane:
    """(4, N): six times the weights of the pixels at -1, 0, 1 and 2."""
    weights = np.empty((4, len(fractions)), f32)
    for x in range(len(fractions)):
        t = fractions[x]
        rest = f32(1) - t
        weights[0, x] = rest * rest * rest
        weights[1, x] = f32(4) + t * t * (f32(3) * t - f32(6))
        weights[2, x] = f32(4) + rest * rest * (f32(3) * rest - f32(6))
        weights[3, x] = t * t * t
    return weights
