"""Image files. In memory, a colour image is RGB."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow_golden.errors import InputError


def decode_image(path: Path) -> NDArray:
    """The picture upright, grey or RGB, with the file's own sample type."""
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR) if data.size else None
    if image is None:
        raise InputError(f"{path} is damaged, or is not an image")
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def encode_png(image: NDArray) -> bytes:
    return cv2.imencode(".png", image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[
        1
    ].tobytes()


def to_grey(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
