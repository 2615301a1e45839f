"""Image files, of any kind that one of our libraries can read. In memory, a colour image is RGB.

OpenCV decodes most stills, as it is quick and keeps 16-bit colour. tifffile takes TIFF, Pillow takes animations
and the kinds that OpenCV lacks, and FFmpeg takes the rest. A file's content decides, and never its name.
"""

import os
import warnings
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from seamflow.io.origin import Frame, Origin
from seamflow_golden.errors import InputError

if TYPE_CHECKING:
    from seamflow.io.tiff import Tiff

AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR  # unlike IMREAD_UNCHANGED, this obeys EXIF rotation
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
LAYERED = ("MPO", "PSD")
"""Pillow's formats whose further pictures are previews or layers, and not frames."""
ONLY_RECOGNISED = ("BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF")
"""Pillow's formats that it can name, but cannot decode by itself."""
PNG_OPTIONS = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP]  # quicker and smaller than the default
MOST_PIXELS = 178_000_000


class ImageFile:
    """A still, a TIFF stack or an animation. Opening it reads only its header."""

    rereadable = True

    def __init__(self, path: Path) -> None:
        self.path, self.files = path, [path]
        self.length = 1
        self.size: tuple[int, int] | None = None
        """Width and height before any rotation, if the header says."""
        self.rate: float | None = None
        self.format: str | None = None
        self._tiff: Tiff | None = None
        try:
            self._read_header()
        except (OSError, EOFError, SyntaxError) as error:
            if getattr(error, "errno", None):  # the system's failure, not the decoder's
                raise
            raise _damaged(path) from error
        if self.size and self.size[0] * self.size[1] > MOST_PIXELS:
            raise _too_large(path)

    def _read_header(self) -> None:
        if _is_tiff(self.path):
            from seamflow.io.tiff import Tiff

            tiff = Tiff(self.path)
            self.format, self.size, self.length = "TIFF", tiff.size, tiff.length
            self._tiff = tiff if tiff.is_plain else None
        elif image := _open_with_pillow(self.path):
            with image:
                self.format, self.size = image.format, image.size
                if image.format not in LAYERED:
                    self.length = getattr(image, "n_frames", 1) - _poster_frames(image)
                if self.length > 1:
                    image.seek(1)
                    image.load()
                    milliseconds = image.info.get("duration")
                    self.rate = 1000 / milliseconds if milliseconds else None

    def exact_length(self) -> int:
        return self.length

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        """Each upright, as grey or RGB, with the file's own sample type."""
        numbers = list(takewhile(lambda number: number < self.length, numbers))
        if self._tiff:
            for number, image in zip(numbers, self._tiff.read(numbers), strict=True):
                yield Frame(image, Origin(number, self.path, self.length > 1))
        elif self.length > 1:
            yield from self._read_with_pillow(numbers)
        elif numbers:
            yield Frame(self._decode_still(), Origin(0, self.path))

    def _decode_still(self) -> NDArray:
        if self.format == "PNG":
            self._verify_checksums()
        known_to_opencv = self.format != "TIFF" and _opencv_reads(self.path)
        if (
            known_to_opencv
            and (image := cv2.imdecode(np.fromfile(self.path, np.uint8), AS_STORED)) is not None
        ):
            return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        if self.format:
            return next(self._read_with_pillow([0])).image
        from seamflow.io.video import decode_still

        # FFmpeg gets no second try at a file that OpenCV failed on, because it would hide the damage.
        if known_to_opencv or (image := decode_still(self.path)) is None:
            raise _damaged(self.path)
        return image

    def _verify_checksums(self) -> None:
        """The PNG decoder would find the damage too, but it prints what it finds."""
        try:
            with _open_with_pillow(self.path) or Image.Image() as image:
                image.verify()
        except (OSError, SyntaxError) as error:
            raise _damaged(self.path) from error

    def _read_with_pillow(self, numbers: Sequence[int]) -> Iterator[Frame]:
        wanted, seconds = set(numbers), 0.0
        # Given a name in place of a file, Pillow would map the samples of a turned TIFF with its sides swapped.
        with self.path.open("rb") as file:
            image = _open_with_pillow(self.path, file)
            if image is None:
                raise _damaged(self.path)
            skipped = _poster_frames(image)
            for number in range(max(wanted, default=-1) + 1):
                try:
                    if self.length > 1:
                        image.seek(number + skipped)
                    image.load()
                except (OSError, EOFError, SyntaxError, ValueError) as error:
                    raise _damaged(self.path) from error
                if number in wanted:
                    origin = Origin(number, self.path, self.length > 1, seconds if self.rate else None)
                    yield Frame(pillow_samples(ImageOps.exif_transpose(image)), origin)
                seconds += (image.info.get("duration") or 0) / 1000


def decode_image(path: Path) -> NDArray:
    """The one picture in a file. A stack is refused, since any choice of page would be a guess."""
    file = ImageFile(path)
    check_single(file)
    (frame,) = file.read([0])
    return frame.image


def check_single(file: ImageFile) -> None:
    if file.length > 1:
        raise InputError(
            f"{file.path} is a stack of {file.length} frames, among other files; "
            "give one stack on its own, or files of one frame each"
        )


def is_image(path: Path) -> bool:
    """Whether one of the libraries knows this file as an image."""
    if _is_tiff(path) or _opencv_reads(path):
        return True
    if image := _open_with_pillow(path):
        image.close()
        return True
    from seamflow.io.video import decode_still

    return decode_still(path) is not None


def pillow_samples(image: Image.Image) -> NDArray:
    """Grey or RGB samples, also where the image holds palette indices, inks or another colour space."""
    is_light = image.mode in ("1", "L", "RGB", "F") or image.mode.startswith("I")
    return np.array(image if is_light else image.convert("RGBA"))


def encode_png(image: NDArray) -> bytes:
    stored = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", stored, PNG_OPTIONS)[1].tobytes()


def to_grey(image: NDArray[np.uint8]) -> NDArray:
    """From grey, RGB or RGBA. Alpha is ignored."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def _is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in TIFF_STARTS


def _opencv_reads(path: Path) -> bool:
    # The name goes as bytes, because one that is not UTF-8 crashes OpenCV.
    return cv2.haveImageReader(os.fsencode(path))  # type: ignore[call-overload, arg-type]


def _open_with_pillow(path: Path, file: BinaryIO | None = None) -> Image.Image | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(file or path)
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except OSError, ValueError:
        return None
    if image.format in ONLY_RECOGNISED:
        image.close()
        return None
    return image


def _poster_frames(image: Image.Image) -> int:
    """An animated PNG may start with a picture for viewers that cannot animate."""
    return int(bool(image.info.get("default_image")))


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is cut short, damaged or not an image")


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} is past the limit of {MOST_PIXELS // 10**6} megapixels for a file")
