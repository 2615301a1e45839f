"""The AXI4 master that the readers and writers share. Each has an ID of its own."""

from collections.abc import Sequence

from amaranth.hdl import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...lib.control import delayed
from ...lib.streams import Skid
from ..layout import PAGE_BITS
from ..sizing import Sizing
from .dma import read_signature, write_signature
from .ports import memory_signature

INCREMENTING = 0b01
BUFFERABLE_MODIFIABLE = 0b0011
UNPRIVILEGED_NONSECURE_DATA = 0b010


class Master(wiring.Component):
    def __init__(self, sizing: Sizing, readers: int, writers: int) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "page": In(sizing.page),
                "readers": In(read_signature(sizing)).array(readers),
                "writers": In(write_signature(sizing)).array(writers),
                "read_failed": Out(1),
                "axi": Out(memory_signature(sizing)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        axi = self.axi
        m.d.comb += [axi.rready.eq(1), axi.bready.eq(1), axi.wstrb.eq(-1)]

        self._take_turns(m, "ar", [reader.burst for reader in self.readers], ~axi.arvalid)
        word = delayed(m, "word", axi.rdata)
        m.d.sync += self.read_failed.eq(axi.rvalid & axi.rresp[1])
        for index, reader in enumerate(self.readers):
            m.d.sync += reader.arrives.eq(axi.rvalid & (axi.rid == index))
            m.d.comb += reader.word.eq(word)

        self._write(m)
        for index, writer in enumerate(self.writers):
            answered = axi.bvalid & (axi.bid == index)
            m.d.sync += [writer.answered.eq(answered), writer.failed.eq(answered & axi.bresp[1])]
        return m

    def _take_turns(self, m: Module, channel: str, bursts: Sequence[stream.Interface], free: Value) -> Value:
        """Poll one client a clock for an address channel. Returns high in the clock that takes a burst."""
        sizing = self.sizing

        def port(name: str) -> Signal:
            return getattr(self.axi, channel + name)

        m.d.comb += [port("size").eq(sizing.word_shift), port("burst").eq(INCREMENTING)]
        m.d.comb += [port("cache").eq(BUFFERABLE_MODIFIABLE), port("prot").eq(UNPRIVILEGED_NONSECURE_DATA)]
        turn = Signal(range(len(bursts)), name=f"{channel}_turn")
        asking = Cat(burst.valid for burst in bursts).bit_select(turn, 1)
        offset = Array(burst.payload.offset for burst in bursts)[turn].shift_left(sizing.word_shift)
        for index, burst in enumerate(bursts):
            m.d.comb += burst.ready.eq(free & (turn == index))
        with m.If(free):
            m.d.sync += turn.eq(Mux(turn == len(bursts) - 1, 0, turn + 1))
        with m.If(free):
            m.d.sync += [
                port("valid").eq(asking),
                port("id").eq(turn),
                port("addr").eq(Cat(offset[:PAGE_BITS], self.page + offset[PAGE_BITS:])),
                port("len").eq(Array(burst.payload.last_word for burst in bursts)[turn]),
            ]
        with m.Elif(port("ready")):
            m.d.sync += port("valid").eq(0)
        return free & asking

    def _write(self, m: Module) -> None:
        """Data follows in the order of the addresses, which run up to a burst ahead."""
        axi, writers = self.axi, self.writers
        m.submodules.data = skid = Skid(self.sizing.word_bits + 1, 2)
        m.d.comb += [axi.wvalid.eq(skid.o.valid), skid.o.ready.eq(axi.wready)]
        m.d.comb += [axi.wdata.eq(skid.o.payload[:-1]), axi.wlast.eq(skid.o.payload[-1])]

        # The address channel's registers hold a burst whose data has yet to start.
        queued = Signal()
        with m.If(self._take_turns(m, "aw", [writer.burst for writer in writers], ~axi.awvalid & ~queued)):
            m.d.sync += queued.eq(1)

        sending = Signal(len(writers))
        source = Signal(range(len(writers)), reset_less=True)
        left, last = Signal(range(self.sizing.burst_words), reset_less=True), Signal(reset_less=True)
        m.d.comb += skid.i.valid.eq((sending & Cat(writer.words.valid for writer in writers)).any())
        m.d.comb += skid.i.payload.eq(Cat(Array(writer.words.payload for writer in writers)[source], last))
        for index, writer in enumerate(writers):
            m.d.comb += writer.words.ready.eq(sending[index] & skid.i.ready)
        with m.If(sending == 0):
            m.d.sync += [source.eq(axi.awid), left.eq(axi.awlen), last.eq(axi.awlen == 0)]
            with m.If(queued):
                m.d.sync += [queued.eq(0), sending.eq(1 << axi.awid)]
        with m.Elif(skid.i.valid & skid.i.ready):
            m.d.sync += [left.eq(left - 1), last.eq(left == 1)]
            with m.If(last):
                m.d.sync += sending.eq(0)
