"""The kinds of input, behind one interface: a list, a folder, a stack, a video or a live iterator."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from seamflow.io.images import ImageFile, check_single, decode_image, is_image, pillow_samples
from seamflow.io.origin import Frame, Origin
from seamflow.io.series import check_no_gap, find_series
from seamflow_golden.errors import InputError

Picture = ArrayLike | str | PathLike[str]
"""An array, or an image file."""
Source = Iterable[Picture] | str | PathLike[str]
"""Pictures in order, a folder of images, a TIFF stack, an animation or a video."""

FILES_TRIED = 3
"""How many files with one suffix are tried, before a folder's files of that kind are taken not to be images."""


class Reader(Protocol):
    rereadable: bool
    """False for an iterator, which can be read only once, and whose length is unknown."""
    length: int
    """The number of frames, as far as that is known without decoding them."""
    rate: float | None
    """Frames a second."""
    files: list[Path]

    def exact_length(self) -> int: ...

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        """The frames with these rising numbers, as they are stored. The numbers may run past the end."""


class Pictures:
    """Arrays or image files, one for each frame."""

    rate: float | None = None

    def __init__(self, items: Iterable[Any]) -> None:
        self._items = items
        self.rereadable = isinstance(items, list)
        self.length = len(items) if isinstance(items, list) else 0
        self.files = [item for item in items if isinstance(item, Path)] if self.rereadable else []

    def exact_length(self) -> int:
        return self.length

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        for number, item in self._pick(numbers):
            if isinstance(item, str | PathLike):
                path = _existing_file(item)
                yield Frame(decode_image(path), Origin(number, path))
            else:
                yield Frame(_array(number, item), Origin(number))

    def check_headers(self, numbers: Sequence[int], same_size: bool) -> None:
        """Find an odd file before hours of work. The sides may be swapped, pending EXIF rotation."""
        first = None
        for _, item in self._pick(numbers):
            if isinstance(item, Path):
                file = ImageFile(item)
                check_single(file)
                if file.size and same_size:
                    first = first or (file.path, file.size)
                    if sorted(file.size) != sorted(first[1]):
                        raise unequal_sizes(*first, file.path, file.size)

    def _pick(self, numbers: Sequence[int]) -> Iterator[tuple[int, Any]]:
        stop = numbers[-1] + 1 if numbers else 0
        return (pair for pair in islice(enumerate(self._items), stop) if pair[0] in numbers)


def open_source(source: Source, wanted: range, same_size: bool) -> Reader:
    """Open a source, and refuse it if its names or headers show a fault among the `wanted` frames."""
    if isinstance(source, str | PathLike):
        path = _existing(source)
        files = _frames_in(path, wanted) if path.is_dir() else [path]
        if len(files) == 1:
            return _open_file(files[0], wanted)
        source = files
    if isinstance(source, np.ndarray):
        if source.ndim < 3 or (source.ndim == 3 and source.shape[2] in (1, 3, 4)):
            raise InputError(f"flow needs two frames or more, but an array of shape {source.shape} is one")
        source = list(source)
    if isinstance(source, Sequence):
        listed = Pictures(
            [_existing_file(item) if isinstance(item, str | PathLike) else item for item in source]
        )
        listed.check_headers(wanted, same_size)
        return listed
    if not isinstance(source, Iterable):
        raise InputError(f"frames must be an iterable, a folder or a video, not {type(source).__name__}")
    return Pictures(source)


def unequal_sizes(name: object, size: Sequence[int], other_name: object, other: Sequence[int]) -> InputError:
    return InputError(
        f"frames differ in size: {name} is {size[0]}x{size[1]}, but {other_name} is {other[0]}x{other[1]}"
    )


def _open_file(path: Path, wanted: range) -> Reader:
    """FFmpeg gets whatever is not a stack or an animation, since even a JPEG may be the start of a stream."""
    with path.open("rb") as file:
        is_gif = file.read(3) == b"GIF"  # read as video, which can give the whole frames of a truncated file
    if not is_gif:
        image_file = ImageFile(path)
        if image_file.length > 1 or image_file.format not in (None, "JPEG"):
            return image_file
    from seamflow.io.video import Video

    return Video(path, wanted)


def _frames_in(folder: Path, wanted: range) -> list[Path]:
    by_suffix = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if path.is_file() and not path.name.startswith("."):
            by_suffix[path.suffix.lower()].append(path)
    # A damaged image is kept with the others of its kind, so that it is refused and not passed over.
    kinds = [paths for paths in by_suffix.values() if any(map(is_image, paths[:FILES_TRIED]))]
    if not kinds:
        raise InputError(f"{folder} holds no images")
    members = find_series(path for paths in kinds for path in paths)
    check_no_gap(members[wanted.start : wanted.stop])
    return [member.path for member in members]


def _existing(name: str | PathLike[str]) -> Path:
    path = Path(name)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_file() and not path.is_dir():
        raise InputError(f"{path} is a pipe or a device; save it as a file first")
    return path


def _existing_file(name: str | PathLike[str]) -> Path:
    path = _existing(name)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give one folder, one video, or two or more images")
    return path


def _array(number: int, item: Any) -> np.ndarray:
    """Always a copy, because callers reuse their buffers."""
    image = pillow_samples(item) if isinstance(item, Image) else np.array(item, order="C")
    if image.dtype.kind not in "buif":
        kind = getattr(item, "dtype", type(item).__name__)
        raise InputError(f"frame {number} must be an array of real numbers or a file name, not {kind}")
    return image
