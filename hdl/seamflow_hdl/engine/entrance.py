"""The flow control around a free-running pipeline.

Nothing inside ever stalls. A beat enters only when the queue at the far end has a place promised to it, and
after the last row the entrance pushes the tail out with beats of nothing. The pipeline has no reset either:
after one, the entrance waits for it to run empty.
"""

from collections.abc import Sequence

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.memory import Memory
from amaranth.utils import ceil_log2

from seamflow_golden.spec.config import Config

from ..lib.arithmetic import times
from ..lib.pipeline import Pipeline, Timed
from ..lib.window import Raster, raster_of

SETUP_CLOCKS = 8
"""From a job's arrival to its first beat: time for its steady values to spread."""


class Countdown:
    """Counts events down from `first`, with a registered flag for the last of them."""

    def __init__(self, m: Module, name: str, first: Value, load: Value, event: Value) -> None:
        left = Signal(len(first), name=f"{name}_left", reset_less=True)
        self.last = Signal(name=f"last_{name}", reset_less=True)
        with m.If(load | (event & self.last)):
            m.d.sync += [left.eq(first), self.last.eq(first == 1)]
        with m.Elif(event):
            m.d.sync += [left.eq(left - 1), self.last.eq(left == 2)]


class Entrance:
    """`join` the inputs, build on what `take` gives, and hand the end of it to `leave`."""

    def __init__(self, m: Module, config: Config, job: stream.Interface) -> None:
        self._m, self._job = m, job
        self._interval = config.hardware.clocks_per_pair
        self._offered = Signal(name="offered")
        self._open = Signal(name="open")
        self._running = Signal(name="running")
        self.start = Signal()
        self._fire = Signal(name="fire")
        self._flushing = Signal(name="flushing")

        self._beats = Signal(range(config.hardware.strip // 2 + 1), name="beats", reset_less=True)
        m.d.sync += self._beats.eq((job.payload.columns + 1) >> 1)
        self._column = Countdown(m, "column", self._beats, self.start, self._fire)
        self.row_end = self._fire & self._column.last

        # Whatever can wait a clock hangs on these, to keep the load off `fire`.
        start, valid, last, real = (
            Signal(name=name, reset_less=True) for name in ("begin", "valid", "last", "real")
        )
        m.d.sync += [
            start.eq(self.start),
            valid.eq(self._fire),
            last.eq(self._column.last),
            real.eq(self._running),
        ]
        self._row = Countdown(m, "row", job.payload.height, start, valid & last)
        self.raster = Raster(
            m,
            "entrance",
            start=start,
            valid=valid,
            last=last,
            bottom=self._row.last & real,
            longest=config.hardware.strip // 2,
            interval=self._interval,
        )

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

    def take(self, value: Value, name: str) -> Timed:
        """Part of an input's payload, as a value of `raster`."""
        register = Signal(value.shape(), name=name, reset_less=True)
        with self._m.If(self._fire if self._interval > 1 else 1):
            self._m.d.sync += register.eq(value)
        return self.raster.tap(register, hold=self._interval)

    def leave(self, word: Timed, result: stream.Interface) -> None:
        """Queue `word` for `result`."""
        m, job, fire = self._m, self._job, self._fire
        lag = raster_of(word).lag
        latency = lag.clocks + word.time + 1
        depth = 1 << ceil_log2((latency + 8) // self._interval + (4 if self._interval < 4 else 1))

        # The first `behind` beats give no result, and as many again push the last ones out.
        behind = times(Pipeline(m, self.start).tap(self._beats), lag.rows) + lag.beats
        assert behind.time + 3 < SETUP_CLOCKS
        extra = Signal(range(lag.rows * self.raster.longest + lag.beats + 1), reset_less=True)
        m.d.sync += extra.eq(behind.value)
        owed, room, rested = Signal(range(depth + 1)), Signal(), Signal(init=1)
        flush = room & rested & self._flushing
        extras = Countdown(m, "extra", extra, self.start, flush)
        entered, warming, delivered = self.raster.valid(), Signal(), Signal()
        warm = Countdown(m, "warming", extra, self.start, entered)
        with m.If(self.start | (entered & warm.last)):
            m.d.sync += warming.eq(self.start)
        m.d.sync += [
            delivered.eq(result.valid & result.ready),
            room.eq(owed < depth - (2 if self._interval < 4 else 0)),  # two beats pass before this tells
            owed.eq(Mux(self.start, 0, owed + (entered & ~warming) - delivered)),
        ]
        if self._interval > 1:
            pause = Signal(range(self._interval))
            m.d.sync += [
                pause.eq(Mux(fire, self._interval - 1, pause - ~rested)),
                rested.eq(~fire & (pause <= 1)),
            ]
        m.d.comb += [
            self._open.eq(self._running & room & rested),
            fire.eq(self._open & self._offered | flush),
        ]

        wait, settled = Signal(range(latency + SETUP_CLOCKS + 1), init=latency + SETUP_CLOCKS), Signal()
        m.d.sync += [self.start.eq(0), job.ready.eq(0)]
        with m.FSM(name="phase"):
            with m.State("wait"):
                m.d.sync += wait.eq(wait - (job.valid | ~settled))
                with m.If(wait == SETUP_CLOCKS):
                    m.d.sync += settled.eq(1)
                with m.If(wait == 0):
                    m.d.sync += [self.start.eq(1), wait.eq(SETUP_CLOCKS)]
                    m.next = "start"
            with m.State("start"):
                m.d.sync += self._running.eq(1)
                m.next = "run"
            with m.State("run"):
                with m.If(self.row_end & self._row.last):
                    m.d.sync += [self._running.eq(0), self._flushing.eq(1)]
                    m.next = "flush"
            with m.State("flush"):
                with m.If(flush & extras.last):
                    m.d.sync += self._flushing.eq(0)
                    m.next = "drain"
            with m.State("drain"):
                with m.If((owed == 0) & ~entered):
                    m.d.sync += job.ready.eq(1)
                    m.next = "done"
            with m.State("done"):
                m.next = "wait"

        self.raster.cost.memory_bits += len(word) * depth
        _queue(m, word, raster_of(word).valid(word.time) & settled, depth, result)


def _queue(m: Module, word: Timed, push: Value, depth: int, result: stream.Interface) -> None:
    """A FIFO that is never asked to hold more than `depth` words, with a register after its memory."""
    payload, free = Value.cast(result.payload), ~result.valid | result.ready
    source, filled = word.value, push
    if depth > 1:
        m.submodules.results = memory = Memory(
            shape=len(word), depth=depth, init=[], attrs={"no_rw_check": 1}
        )
        write, read = memory.write_port(), memory.read_port()
        head, tail = Signal(ceil_log2(depth) + 1), Signal(ceil_log2(depth) + 1)
        source, filled = read.data, Signal(name="fetched")
        m.d.comb += [write.addr.eq(head), write.data.eq(word.value), write.en.eq(push)]
        m.d.comb += [read.addr.eq(tail), read.en.eq(~filled | free)]
        with m.If(push):
            m.d.sync += head.eq(head + 1)
        with m.If(read.en):
            m.d.sync += filled.eq(head != tail)
            with m.If(head != tail):
                m.d.sync += tail.eq(tail + 1)
    held = Signal(len(word), name="held", reset_less=True)
    m.d.comb += payload.eq(held)
    with m.If(free):
        m.d.sync += [held.eq(source), result.valid.eq(filled)]
