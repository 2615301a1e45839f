"""The flow control around a pipeline that cannot stall.

A beat enters only when the queue at the far end has a place promised to it, so back-pressure never has to cross
the chip. A result comes out several rows after its input, so the picture's last rows would stay in the line
buffers. The entrance therefore follows the picture with a *tail* of beats whose values do not matter.

The pipeline has no reset either. After a reset, the entrance waits until the pipeline has run empty.
"""

from collections.abc import Sequence

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.utils import ceil_log2

from seamflow_golden.spec.config import Config

from ..lib.arithmetic import times
from ..lib.control import Counter, delayed
from ..lib.pipeline import FRUGAL_INTERVAL, Pipeline, Timed
from ..lib.raster import Framing, Lag, Raster, raster_of
from ..lib.records import scoped
from ..lib.setup import Setup
from ..lib.streams import Fifo, link

SETUP_CLOCKS = 8
"""From a job's arrival to its first beat, which gives its steady values time to spread. A `Setup` adds to it."""
QUEUE_CLOCKS = 8
"""From a result's arrival at the queue until its place can be promised again, if nothing stalls."""


class Entrance:
    """To use it, `join` the inputs, build a pipeline on what `take` gives, and hand its end to `leave`."""

    def __init__(self, m: Module, config: Config, job: stream.Interface) -> None:
        self._m, self._job = m, job
        self._interval = config.hardware.clocks_per_pair
        self.start = Signal(name="start")
        """A pulse before a job's first beat."""
        self._offered = Signal(name="inputs_offered")
        self._open = Signal(name="entrance_open")
        self._running = Signal(name="running")
        self._enters = Signal(name="beat_enters")

        longest = config.hardware.strip // 2
        self._row_beats = Signal(range(longest + 1), name="row_beats", reset_less=True)
        m.d.sync += self._row_beats.eq((job.payload.columns + 1) >> 1)
        beat = Counter(m, "beat", first=1, last=self._row_beats, step=self._enters, clear=self.start)
        self.row_end = self._enters & beat.at_last
        """High as a row's last beat enters."""

        # Whatever can wait a clock hangs on these copies, which keeps the load off `beat_enters`.
        started = delayed(m, "started", self.start)
        entered = delayed(m, "entered", self._enters)
        ended_row = delayed(m, "ended_row", beat.at_last)
        was_running = delayed(m, "was_running", self._running)
        self._row = Counter(
            m, "row", first=1, last=job.payload.height, step=entered & ended_row, clear=started
        )
        framing = Framing(entered, ended_row, bottom=self._row.at_last & was_running)
        self.raster = Raster(m, "entrance", started, framing, longest=longest, interval=self._interval)
        self._arrived = Signal(name="job_arrived")
        self._setup: Setup | None = None

    def setup(self) -> Setup:
        """A pipeline that runs once for each job, after it has arrived and before it starts."""
        self._setup = Setup(self._m, self._arrived, self.raster.cost)
        return self._setup

    def join(self, inputs: Sequence[stream.Interface], allowed: Value | None = None) -> None:
        """Take a beat from all of these streams at once, while `allowed`.

        The start needs a beat's time to clear the counters, and `allowed` must stay low for that long after it.
        """
        if allowed is None:
            started = Pipeline(self._m, self.start)
            allowed = ~Cat(started.valid(clocks + 1) for clocks in range(self._interval)).any()
        self._m.d.comb += self._offered.eq(Cat(source.valid for source in inputs).all() & allowed)
        for source in inputs:
            self._m.d.comb += source.ready.eq(self._open & self._offered)

    def take(self, value: Value, name: str, fraction: int = 0) -> Timed:
        """Part of an input's payload, as a value of `raster` with `fraction` fraction bits."""
        register = delayed(self._m, scoped(name), value, enable=self._enters if self._interval > 1 else None)
        return self.raster.tap(register, fraction=fraction, hold=self._interval)

    def leave(self, word: Timed, result: stream.Interface, least_depth: int = 1) -> None:
        """Queue `word`, which is the end of the pipeline, for `result`. The queue is as deep as the rate needs."""
        m, last_raster = self._m, raster_of(word)
        latency = last_raster.lag.clocks + word.time + 1
        # At the faster rates, two more beats can enter before `has_room` has fallen.
        unseen = 2 if self._interval < FRUGAL_INTERVAL else 0
        in_flight = (latency + QUEUE_CLOCKS) // self._interval + (4 if unseen else 1)
        depth = 1 << ceil_log2(max(in_flight, least_depth))

        tail_beats = self._tail_beats(last_raster.lag)
        promised = self._promised(tail_beats, result, depth)
        has_room = Signal()
        m.d.sync += has_room.eq(promised < depth - unseen)
        may_enter = has_room & self._paced()

        flushing = Signal()
        flushes = may_enter & flushing
        m.d.comb += self._open.eq(self._running & may_enter)
        m.d.comb += self._enters.eq(self._open & self._offered | flushes)
        flushed = Counter(m, "flushed", first=1, last=tail_beats, step=flushes, clear=self.start)
        drained = (promised == 0) & ~self.raster.valid()
        emptied = self._sequence(latency, flushing, flushes & flushed.at_last, drained)

        self.raster.cost.memory_bits += len(word.value) * depth
        m.submodules.results = queue = Fifo(len(word.value), depth)
        m.d.comb += [queue.data.eq(word.value), queue.push.eq(last_raster.valid(word.time) & emptied)]
        link(m, queue.o, result)

    def _tail_beats(self, lag: Lag) -> Signal:
        """How many beats enter before the first result comes out. As many more must follow the picture."""
        row_beats = Pipeline(self._m, self.start).tap(self._row_beats)
        beats = times(row_beats, lag.rows, "lag_rows_beats") + lag.beats
        assert beats.time + 3 < SETUP_CLOCKS
        tail_beats = Signal(range(lag.rows * self.raster.longest + lag.beats + 1), reset_less=True)
        self._m.d.sync += tail_beats.eq(beats.value)
        return tail_beats

    def _promised(self, tail_beats: Value, result: stream.Interface, depth: int) -> Signal:
        """The places in the queue that are taken, or that are promised to beats on their way."""
        m, entered = self._m, self.raster.valid()
        filling = Signal()
        filled = Counter(m, "filled", first=1, last=tail_beats, step=entered, clear=self.start)
        with m.If(self.start | (entered & filled.at_last)):
            m.d.sync += filling.eq(self.start)
        delivered = Signal()
        promised = Signal(range(depth + 1))
        m.d.sync += delivered.eq(result.valid & result.ready)
        m.d.sync += promised.eq(Mux(self.start, 0, promised + (entered & ~filling) - delivered))
        return promised

    def _paced(self) -> Signal:
        """High once `interval` clocks have passed since the last beat."""
        rested = Signal(init=1)
        if self._interval > 1:
            pause = Signal(range(self._interval))
            self._m.d.sync += pause.eq(Mux(self._enters, self._interval - 1, pause - ~rested))
            self._m.d.sync += rested.eq(~self._enters & (pause <= 1))
        return rested

    def _sequence(self, latency: int, flushing: Signal, flushed: Value, drained: Value) -> Signal:
        """Take each job through its phases. Returns high once the pipeline has run empty after a reset."""
        m, job = self._m, self._job
        wait = SETUP_CLOCKS + (self._setup.clocks if self._setup else 0)
        clocks_to_wait = Signal(range(latency + wait + 1), init=latency + wait)
        if self._setup:
            # By then the job has been valid for long enough to reach the first copy of its values.
            m.d.sync += self._arrived.eq(clocks_to_wait == wait - 2)
        emptied = Signal()
        m.d.sync += [self.start.eq(0), job.ready.eq(0)]
        with m.FSM(name="phase"):
            with m.State("WAIT"):
                m.d.sync += clocks_to_wait.eq(clocks_to_wait - (job.valid | ~emptied))
                with m.If(clocks_to_wait == wait):
                    m.d.sync += emptied.eq(1)
                with m.If(clocks_to_wait == 0):
                    m.d.sync += [self.start.eq(1), clocks_to_wait.eq(wait)]
                    m.next = "START"
            with m.State("START"):
                m.d.sync += self._running.eq(1)
                m.next = "RUN"
            with m.State("RUN"), m.If(self.row_end & self._row.at_last):
                m.d.sync += [self._running.eq(0), flushing.eq(1)]
                m.next = "FLUSH"
            with m.State("FLUSH"), m.If(flushed):
                m.d.sync += flushing.eq(0)
                m.next = "DRAIN"
            with m.State("DRAIN"), m.If(drained):
                m.d.sync += job.ready.eq(1)
                m.next = "DONE"
            with m.State("DONE"):
                m.next = "WAIT"
        return emptied
