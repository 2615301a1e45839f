"""TIFF files of plain samples, through tifffile, which knows every compression and the microscopes' stacks."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC

from seamflow_golden.errors import InputError

UPRIGHT = {
    2: lambda image: image[:, ::-1],
    3: lambda image: image[::-1, ::-1],
    4: lambda image: image[::-1],
    5: lambda image: image.swapaxes(0, 1),
    6: lambda image: np.rot90(image, -1),
    7: lambda image: image[::-1, ::-1].swapaxes(0, 1),
    8: lambda image: np.rot90(image),
}
"""What each value of the orientation tag asks for."""


class Tiff:
    """The pages of a file, without its thumbnails."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._opened() as tiff:
            _check_one_axis(path, tiff.series[0])
            first = tiff.pages.first
            self.size = first.imagewidth, first.imagelength
            self._pages = [
                index
                for index, page in enumerate(tiff.pages)
                if not (index and page.keyframe and page.keyframe.is_reduced)
            ]
            # Past 4 GB, ImageJ describes the first page only, and stores the others straight after it.
            self._packed = tiff.series[0].is_truncated
            self.length = tiff.series[0].size // first.size if self._packed else len(self._pages)
            _check_whole(path, tiff, self.length)
            # Palettes, inks and fewer than eight bits are not samples of light, and are left to Pillow.
            self.is_plain = first.bitspersample > 8 or (
                first.bitspersample == 8 and first.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
            )

    def read(self, numbers: Sequence[int]) -> Iterator[NDArray]:
        """Upright, as grey or RGB, with the file's own sample type."""
        with self._opened() as tiff:
            for number in numbers:
                page = tiff.pages[0 if self._packed else self._pages[number]].aspage()
                image = tifffile.memmap(self._path, mode="r")[number] if self._packed else page.asarray()
                if "S" in page.axes:
                    channels = np.moveaxis(image, page.axes.index("S"), -1)
                    image = channels[..., :3] if channels.shape[-1] >= 3 else channels[..., 0]
                turn = UPRIGHT.get(page.tags.valueof("Orientation", 1))
                yield turn(image) if turn else image

    @contextmanager
    def _opened(self) -> Iterator[tifffile.TiffFile]:
        with self._path.open("rb") as file:
            try:
                with tifffile.TiffFile(file) as tiff:
                    yield tiff
            except InputError, MemoryError:
                raise
            except Exception as error:  # each codec has errors of its own
                raise InputError(f"{self._path} is cut short, damaged or not an image") from error


def _check_one_axis(path: Path, series: tifffile.TiffPageSeries) -> None:
    """Refuse a microscope's stack whose pages take turns between channels or depths, as well as times."""
    across_pages = {axis: size for axis, size in series.sizes.items() if axis not in series.keyframe.dims}
    if math.prod(across_pages.values()) > max(across_pages.values(), default=1):
        names = tifffile.TIFF.AXES_NAMES
        axes = " and ".join(f"{names.get(axis, axis)} ({size})" for axis, size in across_pages.items())
        raise InputError(f"{path} is a stack along several axes, {axes}; save one channel at one depth")


def _check_whole(path: Path, tiff: tifffile.TiffFile, length: int) -> None:
    """Each page points to the next, and the last to nothing. tifffile just stops where that chain breaks."""
    pointer_size = tiff.tiff.offsetsize
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    chain_ends = tiff.filehandle.read(pointer_size) == bytes(pointer_size)
    promised = (tiff.imagej_metadata or {}).get("images", 0) if len(tiff.pages) == 1 else 0
    if not chain_ends or length * tiff.pages.first.samplesperpixel < promised:
        raise InputError(f"{path} is cut short: its last pages are missing")
