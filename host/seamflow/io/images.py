"""Image files. In memory, a colour image is RGB."""

import os
import warnings
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from seamflow_golden.errors import InputError

TIFF_SUFFIXES = {".tif", ".tiff"}
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".pnm", ".bmp", ".webp", *TIFF_SUFFIXES}
AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR  # unlike IMREAD_UNCHANGED, this obeys EXIF rotation


def decode_image(path: Path, page: int = 0) -> NDArray:
    """The picture upright, grey or RGB, with the file's own sample type."""
    image = None
    if path.stat().st_size and _intact(path):
        data = np.memmap(path, mode="r")
        if page:
            image = next(iter(cv2.imdecodemulti(data, AS_STORED, range=(page, page + 1))[1]), None)
        else:
            image = cv2.imdecode(data, AS_STORED)
    if image is None:
        raise InputError(f"{path} is cut short, damaged or not an image")
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def stored_size(path: Path) -> tuple[int, int] | None:
    """Width and height before any rotation, from the header alone. None leaves the verdict to the decoder."""
    with _header(path) as image:
        return image.size if image else None


def _intact(path: Path) -> bool:
    """Whether a PNG's checksums hold. Its decoder would find out too, but prints what it finds."""
    with _header(path) as image:
        try:
            if image:
                image.verify()
        except (OSError, SyntaxError):
            return False
    return True


def _header(path: Path) -> AbstractContextManager[Image.Image | None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return Image.open(path)
    except Image.DecompressionBombError:
        megapixels = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise InputError(f"{path} is past the limit of {megapixels} megapixels for a file") from None
    except (OSError, ValueError):
        return nullcontext()


def opencv_name(path: Path) -> Any:
    """Bytes, as a name that is not UTF-8 crashes OpenCV; absolute, so as not to look like a URL."""
    return os.fsencode(path.absolute())


def page_count(path: Path) -> int:
    return max(1, cv2.imcount(opencv_name(path))) if path.suffix.lower() in TIFF_SUFFIXES else 1


def encode_png(image: NDArray) -> bytes:
    stored = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", stored)[1].tobytes()


def to_grey(image: NDArray[np.uint8]) -> NDArray:
    """From grey, RGB or RGBA. Alpha is ignored."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
