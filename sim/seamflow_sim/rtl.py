"""The `rtl` engine: the core's Verilog, in Verilator, with a model of a memory."""

import logging
import struct
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import astuple, dataclass, fields, replace
from itertools import chain
from pathlib import Path
from subprocess import PIPE, Popen
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from seamflow_golden.errors import SeamflowError
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_hdl import export
from seamflow_hdl.core import Core, Layout
from seamflow_hdl.core.layout import Record

from . import cache, verilator
from .driver import Driver
from .memories import LATENCY, Dram, IdealMemory, Memory

if TYPE_CHECKING:
    from .rate import Throughput

TOP = "seamflow_core"
HARNESS = Path(__file__).with_name("harness")
MEMORY_ADDRESS = 0x2000_0000
WAVES_LIMIT = 1 << 30
"""Bytes of waves. A large frame would otherwise fill the disk."""
VERILATOR_CONFIG = f"""`verilator_config
// The harness skips the clocks of an idle engine.
forceable -module "{TOP}*engine" -var "clk"
public_flat_rd -module "{TOP}*engine" -var "job*valid"
"""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Counts:
    """What the harness has counted, in the order in which it sends them."""

    cycles: int = 0
    idle_cycles: int = 0
    """Clocks in which the memory had no burst to work on."""
    bytes_read: int = 0
    bytes_written: int = 0
    read_bursts: int = 0
    write_bursts: int = 0
    read_runs: int = 0
    """Times that a DRAM changed from writing to reading. This and the next two stay 0 in the ideal memory."""
    write_runs: int = 0
    rows_opened: int = 0

    def __sub__(self, earlier: Counts) -> Counts:
        return Counts(*(now - then for now, then in zip(astuple(self), astuple(earlier), strict=True)))


STARTS_RESULT, SPOILT, ENDS_ROW = 1, 2, 4
"""The flags that the harness sends behind each beat of the result stream."""
REQUEST = struct.Struct("=3Q")
"""A command's letter, and two numbers."""
REPLY = struct.Struct(f"={1 + len(fields(Counts))}Q")
"""The last register that was read, and the counts."""


def core_model(config: Config, traced: bool = False, fast: bool = True) -> verilator.Model:
    """Compile the core. The driver writes every setting, so configurations that differ only in those share it."""
    design = cache.design_key(cache.built_in(config))
    text = cache.text("verilog", design, lambda: export.verilog(Core(config), TOP))
    options = ["--trace-vcd", "--trace-depth", "2"] if traced else []
    return verilator.model("Vcore", TOP, {"core.vlt": VERILATOR_CONFIG, "core.v": text}, options, fast)


class Simulation:
    """A transport for `Driver`, with `size` bytes of `memory` at `MEMORY_ADDRESS`. It keeps `counts`.

    `waves` is a VCD file to write. Without `fast`, the simulation builds sooner and runs slower.
    """

    def __init__(
        self, config: Config, size: int, memory: Memory, waves: Path | None = None, fast: bool = True
    ) -> None:
        if waves:
            # Verilator says nothing of a file that it cannot write.
            waves.parent.mkdir(parents=True, exist_ok=True)
            waves.write_bytes(b"")
        drams = [memory.model(size)] if isinstance(memory, Dram) else []
        core = core_model(config, waves is not None, fast)
        program = verilator.link(HARNESS / "main.cpp", [core, *drams], [f"WITH_DRAM={len(drams)}"])

        self._beat_bytes = 2 * Record.of(config).streamed_size
        latency = memory.latency if isinstance(memory, IdealMemory) else 0
        bandwidth = memory.peak_bytes_per_clock(config.hardware.bus_bits)
        command = [program, MEMORY_ADDRESS, size, latency, bandwidth, waves, WAVES_LIMIT, self._beat_bytes]
        self._process = Popen([str(part) for part in command], stdin=PIPE, stdout=PIPE, stderr=PIPE)
        self._waves = waves
        self.counts = Counts()

    def close(self) -> None:
        """The program ends with its input, once it has finished the waves."""
        self._process.communicate()
        if self._waves and self._waves.stat().st_size >= WAVES_LIMIT:
            log.warning(
                "the waves stop after %d MB; use smaller frames to see a whole run", WAVES_LIMIT >> 20
            )

    def read(self, offset: int) -> int:
        self._ask("r", offset)
        return self._register

    def write(self, offset: int, value: int) -> None:
        self._ask("w", offset, value)

    def read_memory(self, address: int, count: int) -> bytes:
        return self._ask("m", address, count, expected=count)

    def send(self, frame: NDArray[np.uint8]) -> None:
        self.queue(frame)
        self._ask("v")

    def queue(self, frame: NDArray[np.uint8]) -> None:
        """Like `send`, but return at once. The core takes the frame as time passes in later requests."""
        self._ask("q", frame.size // 2, frame.shape[1] // 2, payload=frame.tobytes())

    def wait(self) -> None:
        self._ask("i")

    def pace(self, row_gap: int) -> None:
        """From now on, let the video rest for so many clocks after each row, as a camera does."""
        self._ask("g", row_gap)

    def receive(self, beats: int) -> tuple[bytes, bool]:
        answer = self._ask("s", beats, expected=beats * (self._beat_bytes + 1))
        table = np.frombuffer(answer, np.uint8).reshape(beats, -1)
        data, flags = table[:, :-1], table[:, -1]
        if np.flatnonzero(flags & STARTS_RESULT).tolist() != [0] or not flags[-1] & ENDS_ROW:
            raise SeamflowError("the simulated core's result stream has lost its framing")
        return data.tobytes(), bool(flags[-1] & SPOILT)

    def discard_received(self) -> None:
        self._ask("d")

    def _ask(
        self, command: str, first: int = 0, second: int = 0, payload: bytes = b"", expected: int = 0
    ) -> bytes:
        process = self._process
        assert process.stdin and process.stdout and process.stderr
        try:
            process.stdin.write(REQUEST.pack(ord(command), first, second) + payload)
            process.stdin.flush()
            answer, reply = process.stdout.read(expected), process.stdout.read(REPLY.size)
            self._register, *counts = REPLY.unpack(reply)
            self.counts = Counts(*counts)
        except BrokenPipeError, struct.error:
            reason = process.stderr.read().decode(errors="replace").strip()
            raise SeamflowError(reason or f"the simulation ended with status {process.wait()}") from None
        except KeyboardInterrupt:
            process.kill()
            raise
        return answer


def track(
    frames: Iterable[NDArray[np.uint8]],
    config: Config,
    waves: Path | None = None,
    *,
    latency: int = LATENCY,
    bandwidth: float | None = None,
    fast: bool = True,
) -> Iterator[Field]:
    """A field for each consecutive pair. Without `fast`, the simulation builds sooner and runs slower."""
    frames = iter(frames)
    if (first := next(frames, None)) is None:
        return
    height, width = first.shape
    config.check_size(width, height)
    size = Layout(config, width, height).size
    memory = IdealMemory(latency, bandwidth)
    with closing(Simulation(config, size, memory, waves, fast)) as simulation:
        before = 0
        for field in Driver(simulation, config, MEMORY_ADDRESS).track(chain([first], frames)):
            now = simulation.counts.cycles
            yield replace(field, cycles=now - before)
            before = now


def steady_state(
    config: Config,
    width: int,
    height: int,
    latency: int = LATENCY,
    bandwidth: float | None = None,
    fast: bool = True,
) -> Throughput:
    """The cost of a frame in an endless video, in the ideal memory. `rate.measure` takes other memories."""
    from .rate import measure

    return measure(config, width, height, IdealMemory(latency, bandwidth), fast=fast)
