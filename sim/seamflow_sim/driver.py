"""Drives the core through its registers, whatever carries them: a simulation or a serial link."""

from collections.abc import Iterable, Iterator
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from seamflow_golden.errors import InputError, SeamflowError
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_hdl.core.layout import PAGE, Layout
from seamflow_hdl.core.registers import ERRORS, registers, settings

POLLS = 100_000
"""Reads of the status register that a start or a stop may take. Each lasts several clocks."""
OTHER_VERSION = "the core comes from another version of Seamflow; build it again"


class Transport(Protocol):
    def read(self, offset: int) -> int: ...

    def write(self, offset: int, value: int) -> None: ...

    def read_memory(self, address: int, count: int) -> bytes: ...

    def send(self, frame: NDArray[np.uint8]) -> None:
        """Stream a frame, whose rows are padded to an even width, and return when it has been taken."""

    def wait(self) -> None:
        """Return when `irq` is high. Raise SeamflowError if it never rises."""


@runtime_checkable
class StreamTransport(Protocol):
    """A transport that is also the sink of the result stream. It takes beats during its other calls too."""

    def receive(self, beats: int) -> tuple[bytes, bool]:
        """Wait for the next result, of so many beats. Returns their `tdata`, and whether it is spoilt."""

    def discard_received(self) -> None:
        """Forget the beats that have arrived, but that `receive` has not returned."""


class Driver:
    """A core that was built from `config`'s hardware and formats, with `capacity` bytes at `address`."""

    def __init__(
        self, transport: Transport, config: Config, address: int = 0, capacity: int | None = None
    ) -> None:
        self.transport, self.config, self.address = transport, config, address
        self.capacity = (1 << 32) - address if capacity is None else capacity
        self.registers = registers(config)
        self._sink: StreamTransport | None = None
        if address % PAGE:
            raise InputError(f"the core's memory must start at a multiple of {PAGE}, not at {address:#x}")
        for name, problem in [
            ("identity", "there is no Seamflow core at the other end"),
            ("version", OTHER_VERSION),
            ("build", "the core was built with other hardware or formats; use its configuration"),
        ]:
            if self.read(name) != self.registers[name].reset:
                raise SeamflowError(problem)

    def read(self, register: str) -> int:
        return self.transport.read(self.registers[register].offset)

    def flags(self, register: str) -> list[str]:
        """The names of the fields that are set, as in `status` or `errors`."""
        return [name for name, value in self.registers[register].decode(self.read(register)).items() if value]

    def write(self, register: str, **fields: int) -> None:
        """Fields that are left out take their values from the configuration."""
        self.transport.write(self.registers[register].offset, self.registers[register].encode(**fields))

    def start(self, width: int, height: int, drop: bool = False, stream: bool = False) -> Layout:
        """Stop whatever is running, and start afresh on the configuration's settings.

        With `drop`, the video is never stalled. With `stream`, results leave on the result stream.
        """
        self.config.check_size(width, height)
        layout = Layout(self.config, width, height)
        if layout.least_size > self.capacity:
            raise InputError(
                f"a {width}x{height} frame needs {layout.least_size} bytes of the core's memory, "
                f"which has {self.capacity}; scale it down"
            )
        self._sink = self._stream_sink(layout) if stream else None
        self.stop()

        for register in (*settings(self.config), "grid"):
            self.write(register)
        if self.read("grid") != self.config.settings.grid:
            raise SeamflowError(OTHER_VERSION)
        memory_size = layout.size if layout.size <= self.capacity else layout.least_size
        self.write("frame_size", width=width, height=height)
        self.write("memory_address", page=self.address // PAGE)
        self.write("memory_size", pages=memory_size // PAGE)
        self.write("errors", **dict.fromkeys(ERRORS, 1))
        self.write("command", clear=1)
        self.write("control", enable=1, drop=drop, stream=stream, error_interrupt=1)
        self._await_status("running")
        if self._sink:
            self._sink.discard_received()
        return layout

    def stop(self) -> None:
        self.write("control", enable=0)
        self._await_status("stopped")

    def send(self, frame: NDArray[np.uint8]) -> None:
        self.transport.send(np.pad(frame, ((0, 0), (0, frame.shape[1] % 2))))

    def collect(self, layout: Layout) -> Field:
        """Wait for the oldest result. If it is in memory, read it and hand that memory back."""
        if self._sink:
            return self._receive(self._sink, layout)
        self.transport.wait()
        self.check_errors()
        result = self.transport.read_memory(self.read("result_address"), layout.result_bytes)
        self.write("command", release=1)
        return layout.decode(result)

    def track(
        self, frames: Iterable[NDArray[np.uint8]], overlap: bool = True, stream: bool = False
    ) -> Iterator[Field]:
        """A field for each two consecutive frames. With `overlap`, the next frame goes in while the core works."""
        frames = iter(frames)
        if (first := next(frames, None)) is None:
            return
        height, width = first.shape
        layout = self.start(width, height, stream=stream)
        self.send(first)
        most_owed = 1 if overlap else 0
        owed = 0
        for frame in frames:
            if frame.shape != first.shape:
                raise InputError(f"a frame of shape {frame.shape} follows frames of shape {first.shape}")
            self.send(frame)
            owed += 1
            if owed > most_owed:
                yield self.collect(layout)
                owed -= 1
        if owed:
            yield self.collect(layout)

    def check_errors(self) -> None:
        """Raise an error that names every fault that the core reports."""
        # An overrun is what `drop` asks for, and the `dropped` counter reports it.
        if errors := [ERRORS[name] for name in self.flags("errors") if name != "overrun"]:
            raise SeamflowError(f"the core reports that {', and that '.join(errors)}")

    def _stream_sink(self, layout: Layout) -> StreamTransport:
        layout.check_stream()
        if not isinstance(self.transport, StreamTransport):
            raise InputError("this connection to the core does not carry the result stream")
        return self.transport

    def _receive(self, sink: StreamTransport, layout: Layout) -> Field:
        # A frame with bad framing gives no result, so there may be nothing to wait for.
        self.check_errors()
        beats, spoilt = sink.receive(layout.stream_beats)
        self.check_errors()
        if spoilt:
            raise SeamflowError("the core has marked a streamed result as spoilt")
        return layout.decode_stream(beats)

    def _await_status(self, flag: str) -> None:
        for _ in range(POLLS):
            if flag in self.flags("status"):
                return
            if flag == "running":
                self.check_errors()
        raise SeamflowError(f"the core is still not {flag}; check that its memory answers")
