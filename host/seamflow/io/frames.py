"""Frames as users have them, turned into what every engine takes: 8-bit grey, all of one size."""

import math
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.io.grey_scale import GreyScale, Survey
from seamflow.io.images import to_grey
from seamflow.io.origin import Frame
from seamflow.io.sources import Picture, Source, open_source, unequal_sizes
from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config

__all__ = ["Clip", "Picture", "Source", "spread"]

EVERY_FRAME = range(sys.maxsize)


class Clip:
    """Two or more frames, read one at a time. Each that it yields is a new array.

    `size` (width, height) or `scale` resizes them, and `span` picks some. `black` and `white` are the sample
    values at the ends of the grey scale, if those should not be found from the frames.
    """

    def __init__(
        self,
        source: Source,
        config: Config,
        *,
        size: tuple[int, int] | None = None,
        scale: float | None = None,
        span: slice | None = None,
        black: float | None = None,
        white: float | None = None,
    ) -> None:
        if size is not None and scale is not None:
            raise InputError("give a size or a scale, not both")
        if scale is not None and not 0 < scale < math.inf:
            raise InputError(f"scale must be a positive number, not {scale}")
        _check_levels(black, white)
        self._config, self._size, self._scale = config, size, scale
        self._black, self._white = black, white
        self._wanted = _frame_numbers(span or slice(None))
        self._reader = open_source(source, self._wanted, same_size=size is None)
        self._grey_scales: dict[bool, GreyScale] = {}
        """One for float frames and one for integer frames, in case a clip mixes them."""
        self.files = self._reader.files
        self.rereadable = self._reader.rereadable
        """False for an iterator, which can be read only once, and cannot be counted."""

    @property
    def rate(self) -> float | None:
        """Frames a second, if the source says."""
        return self._reader.rate / self._wanted.step if self._reader.rate else None

    @property
    def count(self) -> int:
        """The number of frames, found without decoding them. For a few kinds of video it is too high."""
        return self._wanted_among(self._reader.length)

    def exact_count(self) -> int:
        return self._wanted_among(self._reader.exact_length())

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        return (frame.image for frame in self.frames())

    def frames(self) -> Iterator[Frame]:
        """The frames, each with its origin."""
        return self._prepared(self._wanted)

    def pairs(self, indices: Sequence[int]) -> Iterator[tuple[Frame, Frame]]:
        """Some of the clip's pairs, by their rising indices. The frames between them are passed over."""
        numbers = {self._wanted[index]: self._wanted[index + 1] for index in indices}
        for first, second in pairwise(self._prepared(sorted({*numbers, *numbers.values()}))):
            if first.origin.number in numbers:
                yield first, second

    def _wanted_among(self, length: int) -> int:
        return len(range(self._wanted.start, min(self._wanted.stop, length), self._wanted.step))

    def _stored(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return map(_checked, self._reader.read(numbers))

    def _prepared(self, numbers: Sequence[int]) -> Iterator[Frame]:
        stored = self._stored(numbers)
        opening = list(islice(stored, 2))
        if len(opening) < 2:
            found = f"there is only {opening[0].origin}" if opening else "there are none"
            picked = " in the range asked for" if self._wanted != EVERY_FRAME else ""
            raise InputError(f"flow needs two frames or more, but {found}{picked}")
        first_origin, stored_size = opening[0].origin, opening[0].image.shape[1::-1]
        size = self._output_size(*stored_size)
        self._config.check_model_size(*size)
        for frame in chain(opening, stored):
            if self._size is None and frame.image.shape[1::-1] != stored_size:
                raise unequal_sizes(first_origin, stored_size, frame.origin, frame.image.shape[1::-1])
            grey = to_grey(np.ascontiguousarray(self._to_bytes(frame, opening)))
            yield Frame(_resize(grey, size), frame.origin)

    def _output_size(self, width: int, height: int) -> tuple[int, int]:
        if self._size is not None:
            return self._size
        return round(width * (self._scale or 1)), round(height * (self._scale or 1))

    def _to_bytes(self, frame: Frame, opening: list[Frame]) -> NDArray[np.uint8]:
        image = frame.image
        levels_given = self._black is not None or self._white is not None
        if image.dtype == np.uint8 and not levels_given:
            return image
        floats = image.dtype.kind == "f"
        if floats not in self._grey_scales:
            self._grey_scales[floats] = self._find_grey_scale(floats, [*opening, frame])
        elif not self.rereadable and not levels_given and all(frame is not seen for seen in opening):
            self._grey_scales[floats].check_holds(frame.origin, image)
        return self._grey_scales[floats].apply(image)

    def _find_grey_scale(self, floats: bool, seen: list[Frame]) -> GreyScale:
        if self._white is not None:
            return GreyScale.between(self._black or 0, self._white, floats)
        if self.rereadable:
            frames, count = self._stored(self._wanted), self.count
        else:  # an iterator's first pair has to speak for it
            distinct = {frame.origin: frame for frame in seen}
            frames, count = iter(distinct.values()), len(distinct)
        survey = Survey((frame.image for frame in frames if (frame.image.dtype.kind == "f") == floats), count)
        if self._black is None:
            return survey.grey_scale()
        if survey.brightest <= self._black:
            raise InputError(f"black is {self._black:g}, but the frames reach only {survey.brightest:g}")
        return GreyScale.between(self._black, survey.brightest, floats)


def spread(count: int, most: int) -> list[int]:
    """At most `most` of the indices under `count`, evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _check_levels(black: float | None, white: float | None) -> None:
    if black is not None and not math.isfinite(black):
        raise InputError(f"black must be a number, not {black}")
    if white is not None and not (black or 0) < white < math.inf:
        wanted = "a positive number" if black is None else f"a number above black, {black:g}"
        raise InputError(f"white must be {wanted}, not {white}")


def _frame_numbers(span: slice) -> range:
    counts_from_the_end = any(bound is not None and bound < 0 for bound in (span.start, span.stop))
    if counts_from_the_end or (span.step is not None and span.step < 1):
        raise InputError("a range of frames counts up from 0, in steps of 1 or more")
    return EVERY_FRAME[span]


def _checked(frame: Frame) -> Frame:
    """The frame as (H, W) or with three colours, or a message that says why it is no picture."""
    image, origin = frame
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.size == 0 or not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (3, 4))):
        raise InputError(f"{origin} has the shape {image.shape}; a frame is (H, W), (H, W, 3) or (H, W, 4)")
    if image.dtype.kind not in "buif":
        raise InputError(f"{origin} holds {image.dtype} samples; a frame needs real numbers")
    if image.ndim == 3 and image.dtype != np.uint8:
        image = image[..., :3]  # alpha must not set the scale
    if image.dtype.kind == "f" and not np.isfinite(image).all():
        raise InputError(f"{origin} holds NaN or infinite values")
    if image.dtype == bool:
        image = np.where(image, np.uint8(255), np.uint8(0))
    return Frame(image, origin)


def _resize(frame: NDArray[np.uint8], size: tuple[int, int]) -> NDArray:
    if frame.shape[::-1] == size:
        return frame
    shrinking = size[0] * size[1] < frame.size
    return cv2.resize(frame, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
