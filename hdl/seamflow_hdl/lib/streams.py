"""Buffers for streams, and the gears between wide and narrow ones."""

from amaranth.hdl import Cat, Module, Mux, ShapeLike, Signal, Value
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from .control import tally

SLACK = 8
"""Pushes that a `Fifo` has space for once it is nearly full: enough to cover the delay of `room`."""


def ram(bits: int, depth: int) -> memory.Memory:
    """A RAM that is never read where it is being written, so that synthesis adds no logic for that case."""
    return memory.Memory(shape=bits, depth=depth, init=[], attrs={"no_rw_check": 1})


class Fifo(wiring.Component):
    """A queue in a RAM of `depth` items, which is a power of two. It passes an item in every clock.

    An item is written by holding `push` high for a clock, and is offered at `o` four clocks later at the
    soonest. Nothing refuses a push. The writer either has counted the places beforehand, or watches `room`,
    which falls while there is still space for `SLACK` items, less the three that it may not have seen yet.

    Amaranth's `SyncFIFOBuffered` leads the RAM's output straight to its reader. A block RAM's output takes
    over half of a clock, so here it goes into a register first, and every output is a flip-flop.
    """

    def __init__(self, shape: ShapeLike, depth: int) -> None:
        if depth < 1 or depth & (depth - 1):
            raise ValueError(f"a FIFO's depth must be a power of two, not {depth}")
        self.depth = depth
        super().__init__(
            {"push": In(1), "data": In(shape), "room": Out(1), "o": Out(stream.Signature(shape))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        data = Value.cast(self.data)
        m.submodules.ram = storage = ram(len(data), self.depth)
        write, read = storage.write_port(), storage.read_port()

        head = Signal(range(self.depth))
        m.d.comb += [write.en.eq(self.push), write.addr.eq(head), write.data.eq(data)]
        with m.If(self.push):
            m.d.sync += head.eq(head + 1)

        # The level is one less than the items in the RAM, so that its sign bit says that there are none.
        level = Signal(range(-1, self.depth), init=-1)
        empty = level[-1]
        advance = self.o.ready | ~self.o.valid
        fetch = advance & ~empty
        pushed = Signal()
        m.d.sync += [pushed.eq(self.push), self.room.eq(level < self.depth - SLACK)]
        tally(m, level, up=pushed, down=fetch)

        tail = Signal(range(self.depth))
        m.d.comb += [read.en.eq(advance), read.addr.eq(tail)]
        with m.If(fetch):
            m.d.sync += tail.eq(tail + 1)

        fetched = Signal()
        front = Signal(len(data), reset_less=True)
        m.d.comb += Value.cast(self.o.payload).eq(front)
        with m.If(advance):
            m.d.sync += [fetched.eq(~empty), self.o.valid.eq(fetched), front.eq(read.data)]
        return m


class Skid(wiring.Component):
    """Registers a stream in both directions. Two `places` keep the full rate, and one halves it."""

    def __init__(self, bits: int, places: int) -> None:
        self.places = places
        super().__init__({"i": In(stream.Signature(bits)), "o": Out(stream.Signature(bits))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        front = Signal.like(i.payload, reset_less=True)
        m.d.comb += o.payload.eq(front)
        if self.places == 1:
            m.d.comb += i.ready.eq(~o.valid)
            m.d.sync += o.valid.eq(Mux(o.valid, ~o.ready, i.valid))
            with m.If(i.ready):
                m.d.sync += front.eq(i.payload)
            return m
        spare = Signal.like(front)
        spare_free = Signal(init=1)
        m.d.comb += i.ready.eq(spare_free)
        with m.If(spare_free):
            m.d.sync += spare.eq(i.payload)
        with m.If(o.ready | ~o.valid):
            m.d.sync += front.eq(Mux(spare_free, i.payload, spare))
            m.d.sync += [o.valid.eq(i.valid | ~spare_free), spare_free.eq(1)]
        with m.Elif(i.valid):
            m.d.sync += spare_free.eq(0)
        return m


def link(m: Module, source: stream.Interface, sink: stream.Interface, payload: Value | None = None) -> None:
    """Join two streams whose payloads differ in type, or put `payload` in place of the source's."""
    m.d.comb += [sink.valid.eq(source.valid), source.ready.eq(sink.ready)]
    m.d.comb += Value.cast(sink.payload).eq(source.payload if payload is None else payload)


class Split(wiring.Component):
    """Gives a word's parts, lowest first. A row starts at part `skip`, and ends on the part marked `last`."""

    def __init__(self, bits: int, parts: int) -> None:
        self.parts = parts
        super().__init__(
            {
                "i": In(stream.Signature(bits * parts)),
                "o": Out(stream.Signature(bits)),
                "skip": In(range(parts)),
                "last": In(1),
                "clear": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        if self.parts == 1:
            link(m, i, o)
            return m
        part = Signal(range(self.parts), reset_less=True)
        final = Signal(reset_less=True)
        m.d.comb += [o.valid.eq(i.valid), o.payload.eq(i.payload.word_select(part, len(o.payload)))]
        m.d.comb += i.ready.eq(o.ready & (final | self.last))
        with m.If(self.clear | o.valid & o.ready & self.last):
            m.d.sync += [part.eq(self.skip), final.eq(self.skip == self.parts - 1)]
        with m.Elif(o.valid & o.ready):
            m.d.sync += [part.eq(part + 1), final.eq(part == self.parts - 2)]
        return m


class Join(wiring.Component):
    """Gathers parts into a word, lowest first. A part marked `last` ends its word early."""

    def __init__(self, bits: int, parts: int) -> None:
        self.parts = parts
        super().__init__(
            {"i": In(stream.Signature(bits)), "last": In(1), "o": Out(stream.Signature(bits * parts))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        if self.parts == 1:
            link(m, i, o)
            return m
        slots = [Signal(len(i.payload), name=f"slot{k}", reset_less=True) for k in range(self.parts)]
        turn = Signal(self.parts, init=1)
        m.d.comb += [i.ready.eq(o.ready | ~o.valid), o.payload.eq(Cat(slots))]
        with m.If(i.ready):
            m.d.sync += o.valid.eq(i.valid & (turn[-1] | self.last))
            with m.If(i.valid):
                m.d.sync += turn.eq(Mux(self.last, 1, turn.rotate_left(1)))
            for index, slot in enumerate(slots):
                # The first part fills every slot, so that a short word holds no unknown value.
                with m.If(turn[index] | turn[0]):
                    m.d.sync += slot.eq(i.payload)
        return m
