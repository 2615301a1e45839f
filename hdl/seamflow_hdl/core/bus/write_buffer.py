"""One RAM that holds every writer's words until the bus takes them."""

from collections.abc import Sequence
from itertools import accumulate

from amaranth.hdl import Array, Cat, Const, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...lib.control import delayed
from ...lib.streams import Skid, link, ram
from ..sizing import Sizing
from .ports import ID_BITS
from .walker import BURST_BITS

ORDER = data.StructLayout({"writer": ID_BITS, "last_word": BURST_BITS})
"""An order to send a burst's data: the oldest `last_word + 1` words of a writer."""


class WriteBuffer(wiring.Component):
    """Each writer has a ring of its own in the RAM, of the depth that `depths` gives it.

    The bus sends one burst at a time, so one read port is enough. The writers share the write port, and the
    lowest number wins, so writer 0 never waits. Bursts leave with no clock between them.
    """

    def __init__(self, sizing: Sizing, depths: Sequence[int]) -> None:
        self.depths, self.word_bits = depths, sizing.word_bits
        self.beat = data.StructLayout({"word": sizing.word_bits, "last": 1})
        super().__init__(
            {
                "words": In(stream.Signature(sizing.word_bits)).array(len(depths)),
                "orders": In(stream.Signature(ORDER)),
                # Bit n says that a word of writer n has left the RAM.
                "sent": Out(len(depths)),
                "o": Out(stream.Signature(self.beat)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = storage = ram(self.word_bits, sum(self.depths))
        self._fill(m, storage.write_port())
        self._drain(m, storage.read_port())
        return m

    def _ring_address(self, m: Module, name: str, writer: int, step: Value) -> Value:
        """A pointer that goes round a writer's ring. The deepest rings come first, so each is aligned."""
        deepest_first = sorted(range(len(self.depths)), key=lambda index: -self.depths[index])
        starts = accumulate((self.depths[index] for index in deepest_first), initial=0)
        start = dict(zip(deepest_first, starts, strict=False))[writer]
        place = Signal(exact_log2(self.depths[writer]), name=f"{name}{writer}")
        with m.If(step):
            m.d.sync += place.eq(place + 1)
        return Cat(place, Const(start >> len(place)))

    def _fill(self, m: Module, port: wiring.PureInterface) -> None:
        address = Signal.like(port.addr, name="incoming_address", reset_less=True)
        word = Signal(self.word_bits, name="incoming_word", reset_less=True)
        m.d.comb += [port.addr.eq(address), port.data.eq(word)]
        sources = [self._relayed(m, self.words[0]), *self.words[1:]]
        offers = Cat(words.valid for words in sources)
        m.d.comb += port.en.eq(delayed(m, "incoming", offers.any()))
        # A later assignment wins, so the writers come in reverse.
        for writer, words in reversed(list(enumerate(sources))):
            m.d.comb += words.ready.eq(~offers[:writer].any())
            head = self._ring_address(m, "head", writer, step=words.valid & words.ready)
            with m.If(words.valid):
                m.d.sync += [address.eq(head), word.eq(words.payload)]

    def _relayed(self, m: Module, words: stream.Interface) -> stream.Interface:
        """Writer 0's words, a clock later. It lies far from the others, whose `ready` depends on its `valid`."""
        relayed = stream.Signature(self.word_bits).create(path=("relayed",))
        m.d.comb += [words.ready.eq(1), relayed.payload.eq(delayed(m, "relayed_word", words.payload))]
        m.d.sync += relayed.valid.eq(words.valid)
        return relayed

    def _drain(self, m: Module, port: wiring.PureInterface) -> None:
        # The skid buffer's `ready` is a register, and everything before it moves or waits together.
        m.submodules.skid = skid = Skid(self.beat.size, places=2)
        link(m, skid.o, self.o)
        advance = skid.i.ready

        sending = Signal()
        writer = Signal(range(len(self.depths)), reset_less=True)
        words_after = Signal(BURST_BITS, reset_less=True)
        ends_burst = Signal(reset_less=True)
        order = self.orders.payload
        m.d.comb += self.orders.ready.eq(advance & (~sending | ends_burst))
        with m.If(self.orders.ready):
            m.d.sync += [sending.eq(self.orders.valid), writer.eq(order.writer)]
            m.d.sync += [words_after.eq(order.last_word), ends_burst.eq(order.last_word == 0)]
        with m.Elif(advance):
            m.d.sync += [words_after.eq(words_after - 1), ends_burst.eq(words_after == 1)]

        fetches = [advance & sending & (writer == index) for index in range(len(self.depths))]
        tails = [self._ring_address(m, "tail", index, step=fetch) for index, fetch in enumerate(fetches)]
        m.d.comb += [port.en.eq(advance), port.addr.eq(Array(tails)[writer])]
        m.d.sync += self.sent.eq(Cat(fetches))

        # A block RAM's output takes most of a clock, so it goes straight into a register.
        fetched = Signal()
        with m.If(advance):
            m.d.sync += [fetched.eq(sending), skid.i.valid.eq(fetched)]
        beat = self.beat(skid.i.payload)
        m.d.comb += [
            beat.word.eq(delayed(m, "outgoing_word", port.data, enable=advance)),
            beat.last.eq(delayed(m, "outgoing_last", ends_burst, 2, enable=advance)),
        ]
