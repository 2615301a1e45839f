"""Video files, through OpenCV's FFmpeg."""

import logging
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.io.images import opencv_name
from seamflow_golden.errors import InputError

# A list, because FFmpeg would also play a text file, and follow a playlist.
VIDEO_SUFFIXES = {
    *(
        ".mp4",
        ".m4v",
        ".mov",
        ".3gp",
        ".avi",
        ".mkv",
        ".webm",
        ".y4m",
        ".gif",
        ".mpg",
        ".mpeg",
        ".ts",
        ".mts",
    ),
    *(".m2ts", ".wmv", ".flv", ".ogv", ".mxf", ".ivf", ".h264", ".h265", ".hevc", ".mjpg", ".mjpeg", ".apng"),
}
PACKETS = [cv2.CAP_PROP_FORMAT, -1]  # hands over compressed frames, without decoding them
EVERY_FRAME = range(sys.maxsize)
AVI_TAIL = 0.02  # of an AVI file: the index, which can be done without, and about a frame

log = logging.getLogger(__name__)


class Video:
    """The `wanted` frames of a file, which must not reach into a part that is missing."""

    def __init__(self, path: Path, wanted: range = EVERY_FRAME) -> None:
        self.path, self._wanted = path, wanted
        with self._capture(PACKETS) as capture:
            self.rate: float = capture.get(cv2.CAP_PROP_FPS) / wanted.step
            found, packet = capture.read()
        if not found:
            raise InputError(f"{path} is cut short: it has no frames")
        with path.open("rb") as file:
            missing = _promised_size(file, packet.size) / path.stat().st_size - 1
        if missing > 0 and (whole := self._count_packets(wanted.stop + 1) - 1) < wanted.stop:
            if missing > AVI_TAIL or path.suffix.lower() != ".avi":
                raise InputError(f"{path} is cut short after {whole} frames; --frames :{whole} takes those")
            log.warning("%s lacks its very end, so its last frame may be damaged", path)

    def count(self) -> int:
        """Counted, because a header also counts the frames that a camera dropped."""
        return len(range(self._wanted.start, self._count_packets(self._wanted.stop), self._wanted.step))

    def frames(self) -> Iterator[tuple[int, NDArray]]:
        """Each in RGB, with its number in the file."""
        with self._capture([]) as capture:
            for number in range(self._wanted.stop):
                if not capture.grab():
                    if capture.grab():
                        raise InputError(f"{self.path} is damaged at frame {number}")
                    return
                if number in self._wanted:
                    yield number, cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)

    def _count_packets(self, most: int) -> int:
        count = 0
        with self._capture(PACKETS) as capture:
            while count < most and capture.grab():
                count += 1
        return count

    @contextmanager
    def _capture(self, options: list[int]) -> Iterator[cv2.VideoCapture]:
        capture = cv2.VideoCapture(opencv_name(self.path), cv2.CAP_FFMPEG, options)
        try:
            if not capture.isOpened():
                raise InputError(f"{self.path} is cut short, damaged or not a video")
            yield capture
        finally:
            capture.release()


def _promised_size(file: BinaryIO, packet_size: int) -> int:
    """The least that the container says the file holds. OpenCV cannot tell a cut from the end."""
    start, size = file.read(256), file.seek(0, os.SEEK_END)
    if start.startswith(b"RIFF"):  # AVI; a writer to a pipe leaves the length at its largest
        return (int.from_bytes(start[4:8], "little") + 8) % 2**32
    if start.startswith(b"GIF"):  # an empty block and a semicolon end it
        file.seek(-2, os.SEEK_END)
        return size + (b";" not in file.read())
    if start.startswith(b"YUV4MPEG2"):  # a line, then a line and the samples of each frame
        header, marker, *_ = start.split(b"\n")
        return size + (len(header) + 1 - size) % (len(marker) + 1 + packet_size)
    if start[4:8] == b"ftyp":  # MP4 and MOV: a chain of boxes, each of which starts with its length
        end = 0
        while end + 16 <= size:
            file.seek(end)
            length, kind, long_length = struct.unpack(">I4sQ", file.read(16))
            if length == 0 or not kind.isalpha():
                break
            end += max(8, long_length if length == 1 else length)
        return end
    if (at := start.find(b"\x18\x53\x80\x67\x01")) > 0:  # Matroska's segment; all ones is no length
        return at + 12 + int.from_bytes(start[at + 5 : at + 12]) % (2**56 - 1)
    return size


class VideoWriter:
    """An MPEG-4 file, a frame at a time."""

    def __init__(self, path: Path, rate: float) -> None:
        self._path, self._rate, self._count = path, rate, 0
        self._writer = cv2.VideoWriter()

    def write(self, picture: NDArray[np.uint8]) -> None:
        if not self._count:
            name, size = opencv_name(self._path), picture.shape[1::-1]
            self._writer.open(name, cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), self._rate, size)
        self._writer.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
        self._count += 1

    def close(self) -> None:
        """Finish the file and read it back, since OpenCV does not report a write that failed."""
        self._writer.release()
        try:
            whole = Video(self._path).count() == self._count
        except InputError:
            whole = False
        if not whole:
            raise OSError("the video could not be finished; is the disk full?")
