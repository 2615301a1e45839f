"""Writing a video that can be played however far it got."""

from fractions import Fraction
from io import BytesIO

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

FRAGMENTS = {"movflags": "empty_moov+frag_every_frame+default_base_moof", "flush_packets": "1"}
"""An MP4 usually ends with its index. In fragments, each frame carries its own, and the file only grows."""
QUANTISER = 4
"""From 1, the finest, to 31."""


class _Pipe:
    """Collects what the muxer writes. It has no `seek`, so the muxer never goes back."""

    def __init__(self) -> None:
        self._buffer = BytesIO()
        self.write = self._buffer.write

    def take(self) -> bytes:
        data = self._buffer.getvalue()
        self._buffer.seek(0)
        self._buffer.truncate()
        return data


class VideoEncoder:
    """Turns RGB pictures into the successive pieces of an MPEG-4 file. The pieces lag by one picture."""

    def __init__(self, width: int, height: int, rate: float) -> None:
        self._pipe, self._converter = _Pipe(), VideoReformatter()
        self._container = av.open(self._pipe, "w", format="mp4", container_options=FRAGMENTS)
        # MPEG-4 counts time in at most 65,535 ticks a second.
        period = Fraction(1 / min(max(rate, 0.01), 10_000)).limit_denominator(2**16 - 1)
        self._stream = self._container.add_stream("mpeg4", 1 / period)
        encoder = self._stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        encoder.qmin = encoder.qmax = QUANTISER
        encoder.thread_count = 1

    def add(self, picture: NDArray[np.uint8]) -> bytes:
        frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
        frame = self._converter.reformat(frame, format="yuv420p", threads=1)
        self._container.mux(self._stream.encode(frame))
        return self._pipe.take()

    def finish(self) -> bytes:
        self._container.mux(self._stream.encode(None))
        self._container.close()
        return self._pipe.take()
