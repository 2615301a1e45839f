"""Frames as users have them, turned into what every engine takes: 8-bit grey, all of one size."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from natsort import natsorted, ns
from numpy.typing import ArrayLike, NDArray
from PIL.Image import Image

from seamflow.io.grey_scale import check_range, find_white, to_bytes
from seamflow.io.images import IMAGE_SUFFIXES, decode_image, page_count, stored_size, to_grey
from seamflow.io.video import EVERY_FRAME, VIDEO_SUFFIXES, Video
from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config

Picture = ArrayLike | str | PathLike[str]
"""An array, or an image file."""
Source = Iterable[Picture] | str | PathLike[str]
"""Pictures in order, a folder of images, a TIFF stack or a video."""

log = logging.getLogger(__name__)


class Page(NamedTuple):
    path: Path
    number: int


class Clip:
    """Two or more frames, read one at a time. Each that it yields is a new array.

    `size` (width, height) or `scale` resizes them, `span` picks some, and `white` is the sample value
    that stands for white, if that should not be worked out from the frames. Frames that `config` cannot
    take are refused.
    """

    def __init__(
        self,
        source: Source,
        config: Config,
        *,
        size: tuple[int, int] | None = None,
        scale: float | None = None,
        span: slice | None = None,
        white: float | None = None,
    ) -> None:
        if size is not None and scale is not None:
            raise InputError("give a size or a scale, not both")
        for name, value in (("scale", scale), ("white", white)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number, not {value}")
        span = span or slice(None)
        if any(bound is not None and bound < 0 for bound in (span.start, span.stop)) or (
            span.step is not None and span.step < 1
        ):
            raise InputError("a range of frames counts up from 0, in steps of 1 or more")
        self._config, self._size, self._scale, self._white = config, size, scale, white
        self._wanted = EVERY_FRAME[span]
        self._whites: dict[bool, float] = {}
        self._opening: list[tuple[str, NDArray]] = []
        self._source = _open(source, self._wanted)
        if isinstance(self._source, Sequence) and size is None:
            _check_headers([item for _, item in self._pick(self._source) if isinstance(item, Path)])

    @property
    def rate(self) -> float | None:
        """Frames a second, if the source is a video."""
        return self._source.rate if isinstance(self._source, Video) else None

    @cached_property
    def count(self) -> int | None:
        """Frames, unless the source is a stream."""
        if isinstance(self._source, Video):
            return self._source.count()
        return sum(1 for _ in self._pick(self._source)) if isinstance(self._source, Sequence) else None

    def names(self) -> Iterator[str]:
        """A short name for each frame: its file's, or else its number. They may run on past the last frame."""
        for number in self._wanted:
            listed = isinstance(self._source, Sequence) and self._source[number : number + 1]
            yield listed[0].name if listed and isinstance(listed[0], Path) else f"frame {number}"

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        images = self._images()
        self._opening = list(islice(images, 2))
        if len(self._opening) < 2:
            found = f"there is only {self._opening[0][0]}" if self._opening else "there are none"
            picked = " in the range asked for" if self._wanted != EVERY_FRAME else ""
            raise InputError(f"flow needs two frames or more, but {found}{picked}")
        first_name, first = self._opening[0]
        size = self._output_size(*first.shape[1::-1])
        self._config.check_model_size(*size)
        for name, image in chain(self._opening, images):
            if self._size is None and image.shape[:2] != first.shape[:2]:
                raise _unequal(first_name, first.shape[1::-1], name, image.shape[1::-1])
            yield _resize(to_grey(self._to_bytes(name, image)), size)

    def _pick(self, items: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        return islice(enumerate(items), self._wanted.start, self._wanted.stop, self._wanted.step)

    def _images(self) -> Iterator[tuple[str, NDArray]]:
        """Each frame as it was stored, with a name for messages."""
        if isinstance(self._source, Video):
            for number, image in self._source.frames():
                yield f"frame {number} of {self._source.path}", image
        else:
            for number, item in self._pick(self._source):
                yield _load(number, item)

    def _output_size(self, width: int, height: int) -> tuple[int, int]:
        if self._size is not None:
            return self._size
        return round(width * (self._scale or 1)), round(height * (self._scale or 1))

    def _to_bytes(self, name: str, image: NDArray) -> NDArray[np.uint8]:
        if self._white is not None:
            return to_bytes(image, self._white)
        if image.dtype == np.uint8:
            return image
        floats = image.dtype.kind == "f"
        if floats not in self._whites:
            # A stream cannot be read twice, so its first pair has to speak for it.
            known = self._images() if isinstance(self._source, Sequence) else [*self._opening, (name, image)]
            alike = (other for _, other in known if (other.dtype.kind == "f") == floats)
            self._whites[floats] = find_white(alike)
        check_range(name, image, self._whites[floats])
        return to_bytes(image, self._whites[floats])


def _open(source: Source, wanted: range) -> Video | Iterable[Any]:
    if isinstance(source, str | PathLike):
        path = _existing(source)
        if path.is_dir():
            return _folder(path)
        if path.suffix.lower() in VIDEO_SUFFIXES:
            return Video(path, wanted)
        if path.suffix.lower() not in IMAGE_SUFFIXES:
            raise InputError(
                f"{path} is not named as a video is: .mp4, .mov, .avi, .mkv, .y4m, .gif or the like"
            )
        return [Page(path, number) for number in range(page_count(path))]
    if isinstance(source, np.ndarray):
        if source.ndim < 3 or (source.ndim == 3 and source.shape[2] in (1, 3, 4)):
            raise InputError(f"flow needs two frames or more, but an array of shape {source.shape} is one")
        return list(source)
    if isinstance(source, Sequence):
        return [_existing(item) if isinstance(item, str | PathLike) else item for item in source]
    if not isinstance(source, Iterable):
        raise InputError(f"frames must be an iterable, a folder or a video, not {type(source).__name__}")
    return source


def _existing(name: str | PathLike[str]) -> Path:
    path = Path(name)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_file() and not path.is_dir():
        raise InputError(f"{path} is a pipe or a device; save it as a file first")
    return path


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """frame2 before frame10."""
    return natsorted(paths, str, alg=ns.IGNORECASE)


def _folder(folder: Path) -> list[Path]:
    """A folder's numbered series of images or, if it has none, all its images."""
    images = natural_order(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".") and path.is_file()
    )
    if not images:
        raise InputError(f"{folder} holds no images")
    by_prefix = defaultdict(list)
    for path in images:
        by_prefix[re.split(r"\d", path.stem.casefold())[0]].append(path)
    frames, *rivals = [series for series in by_prefix.values() if len(series) > 1] or [images]
    if rivals:
        raise InputError(
            f"{folder} holds more than one series of images, starting at {frames[0].name} and "
            f"{rivals[0][0].name}; name the files of one"
        )
    if strays := sorted(path.name for path in {*images} - {*frames}):
        log.warning("left out %s: not in the series that starts at %s", ", ".join(strays), frames[0].name)
    return frames


def _check_headers(paths: list[Path]) -> None:
    """Find an odd frame before hours of work. The sides may be swapped, pending EXIF rotation."""
    sizes = [(str(path), size) for path in paths if (size := stored_size(path))]
    for name, size in sizes:
        if sorted(size) != sorted(sizes[0][1]):
            raise _unequal(*sizes[0], name, size)


def _unequal(name: str, size: Sequence[int], other_name: str, other: Sequence[int]) -> InputError:
    return InputError(
        f"frames differ in size: {name} is {size[0]}x{size[1]}, but {other_name} is {other[0]}x{other[1]}"
    )


def _load(number: int, item: Any) -> tuple[str, NDArray]:
    if isinstance(item, Page):
        name, image = f"{item.path}" + (f" page {item.number}" if item.number else ""), decode_image(*item)
    elif isinstance(item, str | PathLike):
        name, path = str(item), _existing(item)
        if path.is_dir():
            raise InputError(f"{path} is a folder; give one folder, one video, or two or more images")
        image = decode_image(path)
    elif isinstance(item, Image) and item.mode in ("P", "LA", "CMYK", "YCbCr"):  # samples that are not light
        name, image = f"frame {number}", np.array(item.convert("RGBA"))
    else:
        name, image = f"frame {number}", np.array(item, order="C")  # a copy: callers reuse their buffers
    if image.dtype.kind not in "buif":
        raise InputError(f"{name} must be an array of real numbers or a file name, not {_kind(item)}")
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.size == 0 or not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (3, 4))):
        raise InputError(f"{name} has the shape {image.shape}; a frame is (H, W), (H, W, 3) or (H, W, 4)")
    if image.ndim == 3 and image.dtype != np.uint8:
        image = image[..., :3]  # alpha must not set the scale
    if image.dtype.kind == "f" and not np.isfinite(image).all():
        raise InputError(f"{name} holds NaN or infinite values")
    return name, image.astype(np.uint8) * np.uint8(255) if image.dtype == bool else image


def _kind(item: Any) -> str:
    return str(getattr(item, "dtype", type(item).__name__))


def _resize(frame: NDArray[np.uint8], size: tuple[int, int]) -> NDArray:
    if frame.shape[::-1] == size:
        return frame
    shrinking = size[0] * size[1] < frame.size
    return cv2.resize(frame, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
