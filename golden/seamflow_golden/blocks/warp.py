"""Look up the second image where the prior flow says that each pixel went."""

from typing import NamedTuple

import numpy as np

from ..spec.words import Words
from .arithmetic import Number, Plane, floored, inline, kernel, rounded


class Warped(NamedTuple):
    pixels: Plane
    """(H, W): the second image. Where it is not `seen`, the first image stands in."""
    inside: Plane
    """(H, W): the pixel lands inside the frame."""
    seen: Plane
    """(H, W): it lands within the warp's reach as well."""
    anchor: Plane
    """(2, H, W): w0, the flow that each pixel was warped by."""


@inline
def weight(part: Number, words: Words) -> Number:
    """The interpolation's weight for a shift by `part` of a pixel.

    With the part itself as the weight, fine detail would stay too near the closest whole pixel, and slow motion
    would be overstated to make up for it. So the weight is moved away from 0 and 1, and is still a half at a half.
    """
    one = 1 << words.subpixel
    zigzag = part if 4 * part < one else part - one if 4 * part >= 3 * one else (one >> 1) - part
    return part + rounded(zigzag, words.subpixel + 2, words.subpixel, 1)


@kernel
def warp(first: Plane, second: Plane, prior: Plane, reach_x: int, reach_y: int, words: Words) -> Warped:
    """The two pixels of a pair move by their mean vector, so that the hardware reads one patch for both."""
    height, width = first.shape
    pixels, anchor = np.empty_like(prior[0]), np.empty_like(prior)
    inside, seen = np.empty(first.shape, np.bool_), np.empty(first.shape, np.bool_)
    flow, subpixel = words.flow.fraction, words.subpixel
    one, least = 1 << subpixel, 0.5**subpixel
    for y in range(height):
        for left in range(0, width, 2):
            right = min(left + 1, width - 1)
            # Read with one more fraction bit, the code of a sum is that of the mean.
            u = rounded(prior[0, y, left] + prior[0, y, right], flow + 1, subpixel, words.nearest)
            v = rounded(prior[1, y, left] + prior[1, y, right], flow + 1, subpixel, words.nearest)
            dx, dy = int(np.floor(u * least)), int(np.floor(v * least))
            across, down = weight(u - dx * one, words), weight(v - dy * one, words)
            near = -reach_x <= dx < reach_x and -reach_y <= dy < reach_y
            row_inside = 0 <= y + dy < height - 1
            for x in range(left, right + 1):
                inside[y, x] = lands_inside = row_inside and 0 <= x + dx < width - 1
                seen[y, x] = visible = lands_inside and near
                if visible:
                    row, column = np.uint32(y + dy), np.uint32(x + dx)
                    west = second[row, column] * (one - down) + second[row + 1, column] * down
                    east = second[row, column + 1] * (one - down) + second[row + 1, column + 1] * down
                    grey = west * (one - across) + east * across
                    pixels[y, x] = rounded(grey, 2 * subpixel, words.grey, words.nearest)
                else:
                    pixels[y, x] = first[y, x] << words.grey
                anchor[0, y, x] = floored(u, subpixel, flow)
                anchor[1, y, x] = floored(v, subpixel, flow)
    return Warped(pixels, inside, seen, anchor)
