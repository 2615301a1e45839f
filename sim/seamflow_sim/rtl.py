"""The `rtl` engine: the core's Verilog, in Verilator, with a model of a memory."""

import logging
import struct
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
from numpy.typing import NDArray

from seamflow_golden.errors import InputError, SeamflowError
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_hdl import export
from seamflow_hdl.core import Core, Layout

from . import cache, tools, verilator
from .driver import Driver

TOP = "seamflow_core"
MEMORY_ADDRESS = 0x1000_0000
LATENCY = 40
WAVES_LIMIT = 1 << 30
"""Bytes of waves. A large frame would otherwise fill the disk."""
REQUEST = struct.Struct("=3Q")
REPLY = struct.Struct("=4Q")
VERILATOR_CONFIG = f"""`verilator_config
// Names with a dollar are the nameless steps of expressions, and would be most of the waves.
tracing_off -scope "*$*"
// The harness skips the clocks of an idle engine.
forceable -module "{TOP}*engine" -var "clk"
public_flat_rd -module "{TOP}*engine" -var "job*valid"
"""

log = logging.getLogger(__name__)


def program(config: Config, traced: bool = False, fast: bool = True) -> Path:
    """Build the simulation. The driver writes every setting, so builds are shared across settings."""
    glue = Path(__file__).with_name("harness.cpp")
    options = ["--trace-vcd", "--trace-depth", "2"] * traced

    def make(folder: Path) -> None:
        (folder / "design.v").write_text(export.verilog(Core(config), TOP))
        (folder / "design.vlt").write_text(VERILATOR_CONFIG)
        verilator.build(folder, TOP, ["design.vlt", "design.v", glue], options, fast)

    design = cache.design_key(cache.built_in(config))
    name = cache.key(design, tools.find("verilator"), glue.read_text(), VERILATOR_CONFIG, options, fast)
    return cache.folder("cores", name, make) / "model"


class Simulation:
    """A transport for `Driver`, with `size` bytes of memory at `MEMORY_ADDRESS`. It counts clocks and bytes.

    The memory answers a read or a write after `latency` clocks. It moves a word each way in every clock,
    unless `bandwidth` limits the two together to so many bytes a clock. `waves` is a VCD file to write.
    """

    def __init__(
        self,
        config: Config,
        size: int,
        latency: int = LATENCY,
        bandwidth: float | None = None,
        waves: Path | None = None,
        fast: bool = True,
    ) -> None:
        if latency < 1 or (bandwidth is not None and not bandwidth > 0):
            raise InputError("the memory needs a latency of at least one clock, and a bandwidth above zero")
        if waves:
            # Verilator says nothing of a file that it cannot write.
            waves.parent.mkdir(parents=True, exist_ok=True)
            waves.write_bytes(b"")
        bandwidth = bandwidth or 2 * config.hardware.bus_bits / 8
        arguments = MEMORY_ADDRESS, size, latency, bandwidth, waves, WAVES_LIMIT
        command = [str(part) for part in (program(config, waves is not None, fast), *arguments)]
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        self._waves = waves
        self.cycles = self.bytes_read = self.bytes_written = 0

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
        self._ask("v", frame.size // 2, frame.shape[1] // 2, payload=frame.tobytes())

    def wait(self) -> None:
        self._ask("i")

    def _ask(
        self, command: str, first: int = 0, second: int = 0, payload: bytes = b"", expected: int = 0
    ) -> bytes:
        process = self._process
        assert process.stdin and process.stdout and process.stderr
        try:
            process.stdin.write(REQUEST.pack(ord(command), first, second) + payload)
            process.stdin.flush()
            answer, reply = process.stdout.read(expected), process.stdout.read(REPLY.size)
            self._register, self.cycles, self.bytes_read, self.bytes_written = REPLY.unpack(reply)
        except (BrokenPipeError, struct.error):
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
    with closing(Simulation(config, size, latency, bandwidth, waves, fast)) as simulation:
        before = 0
        for field in Driver(simulation, config, MEMORY_ADDRESS).track(chain([first], frames)):
            now = simulation.cycles
            yield replace(field, cycles=now - before)
            before = now


@dataclass(frozen=True)
class Throughput:
    cycles_per_pixel: float
    bytes_per_pixel: float


def steady_state(
    config: Config,
    width: int,
    height: int,
    latency: int = LATENCY,
    bandwidth: float | None = None,
    fast: bool = True,
) -> Throughput:
    """The cost of a frame in an endless video, which does not depend on what the frames show.

    Clocks run from one result to the next while another frame arrives. Bytes are a frame's and a pair's.
    """
    config.check_size(width, height)
    frame = np.random.default_rng(0).integers(0, 256, (height, width), np.uint8)
    size = Layout(config, width, height).size
    with closing(Simulation(config, size, latency, bandwidth, fast=fast)) as simulation:
        fields = Driver(simulation, config, MEMORY_ADDRESS).track(repeat(frame))
        (cycles, traffic), (later_cycles, later_traffic) = [
            (simulation.cycles, simulation.bytes_read + simulation.bytes_written) for _ in islice(fields, 2)
        ]
    return Throughput((later_cycles - cycles) / frame.size, (later_traffic - traffic) / frame.size)
