"""Bringing samples of any type to the eight bits that the core takes, by one rising curve for a whole clip.

An ordinary picture fills a good part of its type's range, and only loses its low bits. A thermal camera or a
microscope may use a few hundred counts on top of a large pedestal, with hot pixels far above them. Such a clip
is stretched between a black and a white level that are found from its frames.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow_golden.errors import InputError

TOP = 255
"""The grey level of white."""
DEPTHS = (8, 10, 12, 14, 16)
"""Bits that cameras deliver."""
OVERSHOOT = 0.02
"""The share of white that resampling may leave beyond a float picture's range."""
LEAST_CONTRAST = 1 / 3
"""A type's own range is used if it gives this share of the contrast that stretching would."""
MOST_LEVELS_A_COUNT = 2
"""Stretching stops at this many grey levels for the smallest step between samples. More would add nothing."""
BULK_LEVELS = 192
"""The grey levels that the bulk of the samples may claim, however far the brightest and darkest lie from it."""
MOST_NOISE = 2
"""Grey levels. The bulk claims no more than keeps its noise under this, as it may be a bare background."""
MOST_CLIPPED = 0.05
"""The share of a frame that may fall outside levels that were found without seeing it."""
NOISE_FILTER = np.array([0.5, -1, 0.5])
"""Applied each way, it removes shading and most edges. The median size of what it leaves is the noise's RMS."""
SAMPLES = 2**18
"""About how many samples of a clip are kept for its statistics."""


@dataclass(frozen=True)
class GreyScale:
    """Straight lines between points that take `values` to grey `levels`. Samples beyond the ends are clipped."""

    values: tuple[float, ...]
    levels: tuple[float, ...] = (0, TOP)

    @classmethod
    def between(cls, black: float, white: float, floats: bool) -> GreyScale:
        if floats:
            return cls((black, white))
        # An integer stands for the interval up to the next. Dropping low bits in this way undoes both ways
        # of widening a sample: shifting it, and stretching it.
        return cls((black, white + 1), (-0.5, TOP + 0.5))

    def apply(self, image: NDArray) -> NDArray[np.uint8]:
        if image.dtype == np.uint16:
            return self._levels_of(np.arange(2**16)).take(image)
        return self._levels_of(image)

    def check_holds(self, name: object, image: NDArray) -> None:
        """Refuse a frame of which much would be clipped."""
        black, white = self.values[0], self.values[-1]
        slack = OVERSHOOT * (white - black)
        clipped = np.count_nonzero((image < black - slack) | (image > white + slack)) / image.size
        if clipped > MOST_CLIPPED:
            raise InputError(
                f"{name} reaches from {image.min():g} to {image.max():g}, beyond the range of {black:g} to "
                f"{white:g} that the first pair set; give the clip's range with black= and white="
            )

    def _levels_of(self, samples: NDArray) -> NDArray[np.uint8]:
        levels = np.interp(samples, self.values, self.levels)
        return np.floor(levels + 0.5).clip(0, TOP).astype(np.uint8)


class Survey:
    """The statistics of some frames, which are all floats or all integers. `count` is about how many."""

    def __init__(self, images: Iterable[NDArray], count: int) -> None:
        extremes, despeckled_extremes, samples, roughness = [], [], [], []
        for image in images:
            self.floats = image.dtype.kind == "f"
            extremes += [float(image.min()), float(image.max())]
            # OpenCV's filters take single precision, which would lose a signal on a large pedestal.
            pedestal = float(image.flat[image.size // 2])
            centred = np.subtract(image, pedestal, dtype=float).astype(np.float32, order="C")
            despeckled = cv2.medianBlur(centred, 3)
            despeckled_extremes += [pedestal + float(despeckled.min()), pedestal + float(despeckled.max())]
            places = _textured_places(centred, SAMPLES // max(count, 1) + 64)
            samples.append(image[places].astype(float))
            roughness.append(cv2.sepFilter2D(centred, -1, NOISE_FILTER, NOISE_FILTER)[places])
        self.lowest, self.highest = min(extremes), max(extremes)
        self.darkest, self.brightest = min(despeckled_extremes), max(despeckled_extremes)
        """The extremes without hot and dead pixels and columns."""
        self._samples, self._roughness = np.concatenate(samples), np.abs(np.concatenate(roughness))

    def grey_scale(self) -> GreyScale:
        """The type's own range if that serves, and otherwise a stretch."""
        stretch, gain = self._stretch()
        for low, high in ((self.lowest, self.highest), (self.darkest, self.brightest)):
            white = self._white_of_type(low, high)
            if white and TOP / white >= LEAST_CONTRAST * gain:
                return GreyScale.between(0, white, self.floats)
        return stretch

    def _white_of_type(self, low: float, high: float) -> float | None:
        slack = OVERSHOOT if self.floats else 0
        whites = (1, TOP) if self.floats else [2**bits - 1 for bits in DEPTHS]
        return next(
            (white for white in whites if -slack * white <= low and high <= (1 + slack) * white), None
        )

    def _stretch(self) -> tuple[GreyScale, float]:
        """A curve from black to white, and the grey levels that it gives one count in the bulk of the samples."""
        values = np.unique(self._samples)
        if len(values) < 2:  # every frame is flat, or all but
            return GreyScale((self.lowest, max(self.highest, self.lowest + 1))), 0
        black, white = self.darkest, self.brightest
        if black == white:  # nothing but single pixels stands out, so they are the picture
            black, white = self.lowest, self.highest
        quantum = np.diff(values).min()
        steepest = MOST_LEVELS_A_COUNT / quantum
        gain = min(TOP / (white - black), steepest)

        # A hot object or a border of zeros must not squeeze the rest of the scene into a few levels.
        low, high = np.percentile(self._samples, (10, 90))
        margin = (high - low) / 2
        low, high = max(black, low - margin), min(white, high + margin)
        noise = max(float(np.median(self._roughness)), quantum / 4)
        bulk_gain = min(BULK_LEVELS / (high - low), MOST_NOISE / noise, steepest) if high > low else 0
        if bulk_gain <= gain:
            return GreyScale((black, black + TOP / gain)), gain
        tail_gain = (TOP - bulk_gain * (high - low)) / ((low - black) + (white - high))
        low_level, high_level = tail_gain * (low - black), TOP - tail_gain * (white - high)
        return GreyScale((black, low, high, white), (0, low_level, high_level, TOP)), bulk_gain


def _textured_places(image: NDArray, count: int) -> tuple[NDArray[np.intp], ...]:
    """Up to `count` scattered samples that differ from the next in their row. Flat or clipped areas have none."""
    left, right = image[:, :-1], image[:, 1:]
    picked = np.arange(left.size) if left.size <= count else np.random.default_rng(0).choice(left.size, count)
    places = np.unravel_index(picked, left.shape)
    textured = left[places] != right[places]
    return tuple(axis[textured] for axis in places)
