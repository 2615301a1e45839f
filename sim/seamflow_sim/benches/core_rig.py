"""The core among cocotbext-axi's models, with random stalls on every channel.

A test is a blocking function, as the driver is, and simulated time passes only inside the rig's methods.
"""

import functools
import itertools
import logging
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cocotb
import cv2
import numpy as np
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext import axi
from numpy.typing import NDArray

from seamflow_golden import schedule
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_hdl.core import Layout

from ..driver import Driver
from ..evidence import note_exact
from ..runner import bench_config, bench_parameters

Frame = NDArray[np.uint8]
ADDRESS = 0x8765_4000
PERIOD = 10
PATIENCE = 50_000
"""Clocks that a test may take for each pass, at a pair a clock."""
QUIET = 2000
"""Clocks in which a small frame is sure to have gone from the video port to memory."""
STRAPS = ("boot_enable", "boot_drop", "boot_width", "boot_height", "boot_address", "result_release")
HELD = {
    "m_axi_aw": ("id", "addr", "len"),
    "m_axi_w": ("data", "last"),
    "m_axi_ar": ("id", "addr", "len"),
    "m_axis_t": ("data", "user", "last"),
}
"""What the core must keep steady on each channel until it is taken."""


@dataclass(frozen=True)
class Beat:
    """A beat of the result stream."""

    data: int
    starts: bool
    spoilt: bool
    ends_row: bool


def clip(width: int, height: int, length: int) -> list[Frame]:
    """Blurred noise that slides, so that the flow is not zero, under a little noise of its own."""
    generator = np.random.default_rng(random.getrandbits(32))
    ground = cv2.GaussianBlur(generator.normal(128, 200, (height + length, width + length)), (0, 0), 1.2)
    views = (ground[t // 2 :, t:][:height, :width] for t in range(length))
    return [np.clip(view + generator.normal(0, 2, view.shape), 0, 255).astype(np.uint8) for view in views]


def assert_same(found: Iterable[Field], frames: Sequence[Frame], config: Config) -> None:
    for index, (ours, model) in enumerate(zip(found, schedule.track(frames, config), strict=True)):
        assert (ours.grid, ours.flow.shape) == (model.grid, model.flow.shape)
        for name in ("flow", "lines", "confidence"):
            got, wanted = getattr(ours, name), getattr(model, name)
            for place in map(tuple, np.argwhere(got != wanted)[:1]):
                raise AssertionError(
                    f"result {index}, vector ({place[1]}, {place[0]}): {name} is {got[place[:2]]}, "
                    f"but the model has {wanted[place[:2]]}"
                )


def check_results(found: Iterable[Field], frames: Sequence[Frame], config: Config) -> None:
    """Inside a bench: the results equal the model's, and they count as its evidence."""
    results = list(found)
    assert_same(results, frames, config)
    note_exact(sum(result.confidence.size for result in results))


def _stalls() -> Iterator[bool]:
    """Spells of running freely and of stalling often, so that buffers both fill and run dry."""
    while True:
        chance = random.choice((0, 0, 0.2, 0.7))
        yield from (random.random() < chance for _ in range(random.randrange(8, 80)))


class Shuffler:
    """Stands between the RAM model and one of its answer channels, and lets one ID overtake another.

    The answers of each ID stay in order, as AXI requires. The beats of different reads get interleaved.
    """

    def __init__(self, channel: Any, id_signal: str) -> None:
        self._send = channel.send
        self._id_signal = id_signal
        self._clock = channel.clock
        self._waiting: list[Any] = []
        self.overtakes = 0
        channel.send = self._hold

    async def _hold(self, answer: Any) -> None:
        self._waiting.append(answer)

    async def run(self) -> None:
        while True:
            await ClockCycles(self._clock, random.randrange(1, 60))
            while self._waiting:
                ids = [getattr(answer, self._id_signal) for answer in self._waiting]
                place = ids.index(random.choice(sorted(set(ids))))
                self.overtakes += place > 0
                await self._send(self._waiting.pop(place))


async def _reset(dut: Any, **straps: int) -> None:
    for name in STRAPS:
        getattr(dut, name).value = straps.get(name, 0)
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0


class Rig:
    """A transport for `driver`, and the means to make things go wrong.

    The bench's parameters may give another `grid` than the build's, and ask for the result `stream`.
    """

    def __init__(self, dut: Any) -> None:
        self.dut, self.built = dut, bench_config()
        # What the driver writes. More passes would take long and show nothing new.
        passes = [min(count, 2) for count in self.built.levels.passes]
        grid = bench_parameters().get("grid", self.built.settings.grid)
        self.config = self.built.replace({"levels.passes": passes, "settings.grid": grid})
        self.stream: bool = bench_parameters().get("stream", False)
        self.size = (17, 15) if grid == 1 else (33, 29)
        """A small odd frame. At grids 1 and 2, it is the smallest with two levels."""
        self.beats: list[Beat] = []
        """What has arrived on the result stream, and has not been collected."""
        self.sink_is_open = True
        self.spoilt_results = 0
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        # The camera has no part in the core's reset.
        self.video = axi.AxiStreamSource(axi.AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk, byte_lanes=1)
        self.lite = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk, dut.rst)
        self.ram = axi.AxiRam(axi.AxiBus.from_prefix(dut, "m_axi"), dut.clk, dut.rst, size=1 << 32)
        self.ram.read_if._read = self._guarded("read", self.ram.read_if._read)
        self.ram.write_if._write = self._guarded("write", self.ram.write_if._write)
        self.allowed = range(0)
        self.failing: dict[str, range] = {}
        """The next read, or write, in this range of addresses gets SLVERR."""
        self.video_stalls = 0
        self._strays: list[str] = []
        self.video.set_pause_generator(_stalls())
        for port in (self.lite, self.ram):
            for side, channels in ((port.write_if, ("aw", "w", "b")), (port.read_if, ("ar", "r"))):
                for channel in channels:
                    getattr(side, f"{channel}_channel").set_pause_generator(_stalls())

    @functools.cached_property
    def driver(self) -> Driver:
        return Driver(self, self.config, ADDRESS)

    def change(self, changes: dict[str, Any]) -> None:
        """Change the settings that the next `start` writes."""
        self.config = self.config.replace(changes)
        self.driver = Driver(self, self.config, ADDRESS)

    def allow(self, width: int, height: int) -> Layout:
        self.layout = Layout(self.config, width, height)
        self.allowed = range(ADDRESS, ADDRESS + self.layout.size)
        return self.layout

    def start(self, width: int, height: int, drop: bool = False) -> None:
        self.driver.stop()
        self.allow(width, height)
        self.driver.start(width, height, drop, self.stream)
        self.driver.write("control", enable=1, drop=drop, stream=self.stream)

    def collect(self) -> Field:
        """The oldest result, whatever errors are set. A streamed one that is spoilt is counted and skipped."""
        while self.stream:
            beats, spoilt = self.receive(self.layout.stream_beats)
            if not spoilt:
                return self.layout.decode_stream(beats)
            self.spoilt_results += 1
        self.wait()
        result = self.read_memory(self.driver.read("result_address"), self.layout.result_bytes)
        self.driver.write("command", release=1)
        return self.layout.decode(result)

    def receive(self, beats: int) -> tuple[bytes, bool]:
        """The next result on the stream, whose framing is checked."""
        while len(self.beats) < beats:
            self.idle(20)
        result, self.beats = self.beats[:beats], self.beats[beats:]
        row_beats = beats // self.layout.grid_height
        assert [beat.starts for beat in result] == [index == 0 for index in range(beats)]
        assert [beat.ends_row for beat in result] == [(index + 1) % row_beats == 0 for index in range(beats)]
        spoilt = [beat.spoilt for beat in result]
        assert spoilt == sorted(spoilt), "a result that was spoilt came right again"
        return b"".join(beat.data.to_bytes(self.layout.beat_bytes, "little") for beat in result), spoilt[-1]

    def discard_received(self) -> None:
        self.beats.clear()

    def collect_until_idle(self) -> list[Field]:
        found, cycles = [], None
        while cycles != (cycles := self.driver.read("cycles")):
            while self.beats or "result" in self.driver.flags("status"):
                found.append(self.collect())
            self.idle(QUIET)
        return found

    @resume
    async def next_result(self) -> int:
        """The address that the result ports give next."""
        await RisingEdge(self.dut.result_valid)
        await RisingEdge(self.dut.clk)
        return int(self.dut.result_address.value)

    @resume
    async def await_stream(self) -> None:
        """Return when the result stream has a beat on offer."""
        if not self.dut.m_axis_tvalid.value:
            await RisingEdge(self.dut.m_axis_tvalid)

    def check(self, frames: Sequence[Frame], after: Sequence[Frame] = ()) -> None:
        """These frames, sent now `after` some that the core has, give the model's results and no others."""
        for frame in frames:
            self.queue(rows(frame))
        frames = [*after, *frames]
        check_results((self.collect() for _ in frames[1:]), frames, self.config)
        assert self.driver.flags("status") == ["running"]

    @resume
    async def queue(self, lines: Iterable[axi.AxiStreamFrame]) -> None:
        for line in lines:
            await self.video.send(line)

    @resume
    async def drain(self) -> None:
        await self.video.wait()

    def send(self, frame: Frame) -> None:
        self.queue(rows(frame))
        self.drain()

    @resume
    async def reset(self, **straps: int) -> None:
        await _reset(self.dut, **straps)

    @resume
    async def shuffle_answers(self) -> list[Shuffler]:
        """From now on, the memory answers the IDs of its reads, and of its writes, in any order."""
        shufflers = [
            Shuffler(self.ram.read_if.r_channel, "rid"),
            Shuffler(self.ram.write_if.b_channel, "bid"),
        ]
        for shuffler in shufflers:
            cocotb.start_soon(shuffler.run())
        return shufflers

    def pause_memory(self, channel: str, paused: bool) -> None:
        """Make one channel of the memory fall silent, or let it go on."""
        side = self.ram.read_if if channel in ("ar", "r") else self.ram.write_if
        getattr(side, f"{channel}_channel").set_pause_generator(
            itertools.repeat(True) if paused else _stalls()
        )

    @resume
    async def idle(self, clocks: int) -> None:
        await ClockCycles(self.dut.clk, clocks)

    @resume
    async def read(self, offset: int) -> int:
        return await self.lite.read_dword(offset)

    def write(self, offset: int, value: int) -> None:
        self.write_bytes(offset, value.to_bytes(4, "little"))

    @resume
    async def write_bytes(self, offset: int, value: bytes) -> None:
        await self.lite.write(offset, value)

    def read_memory(self, address: int, count: int) -> bytes:
        return bytes(self.ram.read(address, count))

    @resume
    async def wait(self) -> None:
        if not self.dut.irq.value:
            await RisingEdge(self.dut.irq)

    def _guarded(self, kind: str, access: Callable[[int, Any], Any]) -> Callable[[int, Any], Any]:
        """The RAM model answers SLVERR to any exception, so a stray access is kept for `watch` to raise."""

        async def guarded(address: int, argument: Any) -> Any:
            if address not in self.allowed:
                self._strays.append(f"a {kind} at {address:#x} is outside the core's memory")
            if address in self.failing.get(kind, ()):
                del self.failing[kind]
                raise OSError
            return await access(address, argument)

        return guarded

    async def watch(self) -> None:
        """Check the core's side of each channel in every clock, and be the sink of the result stream."""
        dut, sink_stalls = self.dut, _stalls()
        channels = {
            name: [getattr(dut, name + signal) for signal in ("valid", "ready", *signals)]
            for name, signals in HELD.items()
        }
        offered: dict[str, list[Any]] = {}
        while True:
            await RisingEdge(dut.clk)
            assert not self._strays, self._strays[0]
            self.video_stalls += dut.s_axis_tready.value == 0
            if dut.rst.value == 1:
                offered.clear()
                continue
            for name, (valid, ready, *signals) in channels.items():
                now = [signal.value for signal in signals] if valid.value == 1 else None
                assert offered.pop(name, now) == now, f"{name} changed before it was taken"
                if now and not ready.value:
                    offered[name] = now
            if dut.m_axis_tvalid.value == 1 and dut.m_axis_tready.value == 1:
                user, ends_row = int(dut.m_axis_tuser.value), bool(dut.m_axis_tlast.value)
                self.beats.append(Beat(int(dut.m_axis_tdata.value), bool(user & 1), bool(user & 2), ends_row))
            # A design that has no use for the stream leaves it unconnected, so then the bench does too.
            if self.stream:
                dut.m_axis_tready.value = self.sink_is_open and not next(sink_stalls)


def rows(frame: Frame, starts: bool = True) -> list[axi.AxiStreamFrame]:
    """A frame's rows as packets of beats. An odd row is padded with a value that must not matter."""
    beats = np.pad(frame, ((0, 0), (0, frame.shape[1] % 2)), constant_values=0x5A).view("<u2").tolist()
    return [axi.AxiStreamFrame(row, tuser=[int(starts and y == 0), 0]) for y, row in enumerate(beats)]


def core_test(body: Callable[..., None]) -> Any:
    """Make a cocotb test of a blocking function that takes a `Rig`. A core that hangs fails it."""

    @functools.wraps(body)
    async def test(dut: Any, **parameters: Any) -> None:
        # The models start only once the core's outputs are known.
        Clock(dut.clk, PERIOD, "ns").start()
        await _reset(dut)
        rig = Rig(dut)
        cocotb.start_soon(rig.watch())
        clocks = PATIENCE * rig.config.hardware.clocks_per_pair * sum(rig.built.levels.passes)
        await with_timeout(bridge(body)(rig, **parameters), clocks * PERIOD, "ns")

    return test
