"""Reading video, and the still formats that only FFmpeg knows, through PyAV."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from numpy.typing import NDArray

from seamflow.io.containers import missing_share
from seamflow.io.origin import Frame, Origin
from seamflow_golden.errors import InputError

NO_OTHER_FILES = {"protocol_whitelist": "none"}
"""FFmpeg is handed one open file. This stops it from following a playlist to other files or the network."""
TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}
"""FFmpeg would play a text file, by drawing its characters."""
AVI_TAIL = 0.02
"""The share of an AVI file that may be missing: its index, which is not needed, and about a frame."""
LAST_FRAMES = 4
"""A recording that was simply stopped may have damage this near its end, as frames are stored out of order."""

log = logging.getLogger(__name__)


class Video:
    """A video file. It is refused at once if the `wanted` frames reach into a part that is missing."""

    rereadable = True

    def __init__(self, path: Path, wanted: range) -> None:
        self.path, self.files = path, [path]
        self._last_wanted = wanted.stop
        self._warned = False
        with _opened(path) as (container, stream):
            rate = stream.guessed_rate or stream.average_rate
            self.rate = float(rate) if rate else None
            kind = container.format.name
            self.length, packet_size, ends_in_a_packet = self._count_packets(container, stream)
        if not self.length:
            raise InputError(f"{path} is cut short: it has no frames")
        missing = missing_share(path, packet_size)
        if kind == "avi" and 0 < missing <= AVI_TAIL:
            log.warning("%s lacks its very end, so its last frame may be damaged", path)
        elif missing or (ends_in_a_packet and kind not in ("mpegts", "mpeg")):
            whole = self.length - 1
            if whole < wanted.stop:
                raise InputError(f"{path} is cut short after {whole} frames; --frames :{whole} takes those")

    def _count_packets(self, container: InputContainer, stream: VideoStream) -> tuple[int, int, bool]:
        """The number of packets to show, the last one's size, and whether the file ends inside it.

        A header's count is no use: it includes frames that a camera dropped, or that an editor trimmed.
        """
        count, size, incomplete = 0, 0, False
        try:
            for packet in _packets(container, stream):
                count += not packet.is_discard
                size, incomplete = packet.size, packet.is_corrupt
                if count > self._last_wanted:
                    break
        except av.FFmpegError:
            incomplete = True
        return count, size, incomplete

    def exact_length(self) -> int:
        """Counted by decoding, as interlaced video can have two packets for a frame. `length` is quicker."""
        return sum(1 for _ in islice(self._decode(), self._last_wanted))

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        converter, start_time = VideoReformatter(), None
        for number, picture in enumerate(islice(self._decode(), numbers[-1] + 1 if numbers else 0)):
            if picture is not None and start_time is None:
                start_time = picture.time
            if number not in numbers:
                continue
            if picture is None:
                raise InputError(f"{self.path} is damaged at frame {number}; --frames can pick one side")
            time = number / self.rate if self.rate else None  # a bare stream has no times of its own
            if picture.time is not None and start_time is not None:
                time = picture.time - start_time
            yield Frame(_samples(picture, converter), Origin(number, self.path, True, time))

    def _decode(self) -> Iterator[av.VideoFrame | None]:
        """Each frame, or None if it is damaged. Damage at the very end of the file just ends the video."""
        counted_to_the_end = self.length <= self._last_wanted
        with _opened(self.path) as (container, stream):
            for number, picture in enumerate(_pictures(container, stream)):
                if picture is None and counted_to_the_end and number >= max(2, self.length - LAST_FRAMES):
                    if not self._warned:
                        log.warning("%s is cut short, so it ends at frame %d", self.path, number - 1)
                    self._warned = True
                    return
                yield picture


def decode_still(path: Path) -> NDArray | None:
    """The picture in a file that FFmpeg knows as a still image, such as DPX or OpenEXR. None for any other."""
    try:
        with _opened(path) as (container, stream):
            if container.format.name.endswith(("_pipe", "image2")):
                picture = next(_pictures(container, stream), None)
                if picture is not None:
                    return _samples(picture, VideoReformatter())
    except InputError:
        pass
    return None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    unreadable = InputError(f"{path} is cut short, damaged, or neither a video nor an image")
    with path.open("rb") as file:
        try:
            container = av.open(file, "r", container_options=NO_OTHER_FILES)
        except (av.FFmpegError, OSError) as error:
            raise unreadable from error
        with container:
            stream = next(iter(container.streams.video), None)
            if stream is None or stream.codec_context is None or stream.codec_context.name in TEXT_CODECS:
                raise unreadable
            stream.codec_context.thread_count = 1  # with more, decoders do not report all damage
            yield container, stream


def _packets(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    """From the first key frame on. A capture may start earlier, with frames that cannot be rebuilt."""
    packets = (packet for packet in container.demux(stream) if packet.size)
    passed_over = []
    for packet in packets:
        if packet.is_keyframe:
            yield from chain([packet], packets)
            return
        passed_over.append(packet)
    yield from passed_over  # the container marks no key frames


def _pictures(container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame | None]:
    """Each frame in the order shown, with None for one that is damaged."""
    drain = av.Packet()  # an empty packet asks the decoder for the frames that it still holds
    drain.time_base = stream.time_base or Fraction(1)
    try:
        for packet in chain(_packets(container, stream), [drain]):
            try:
                yield from (None if frame.is_corrupt else frame for frame in stream.decode(packet))
            except av.FFmpegError:
                yield None
    except av.FFmpegError:
        yield None


def _samples(picture: av.VideoFrame, converter: VideoReformatter) -> NDArray:
    """Upright grey or RGB. Deep grey and RGB keep their depth, as they may use little of their range."""
    stored = picture.format
    deep = stored.components[0].bits > 8
    grey = stored.name.startswith(("gray", "ya"))
    if deep and ("f16" in stored.name or "f32" in stored.name):
        layout = "grayf32le" if grey else "gbrpf32le"
    elif deep and (grey or stored.is_rgb):
        layout = "gray16le" if grey else "rgb48le"
    else:
        layout = "rgb24"
    samples = converter.reformat(picture, format=layout, threads=1).to_ndarray()
    return np.rot90(samples, round(picture.rotation / 90))
