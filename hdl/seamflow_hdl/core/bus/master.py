"""The AXI4 master that the readers and writers share."""

from collections.abc import Sequence

from amaranth.hdl import Array, Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...lib.control import delayed
from ...lib.streams import Fifo, link
from ..layout import PAGE_BITS
from ..sizing import Sizing
from .ports import ID_BITS, memory_signature
from .reader import read_signature
from .walker import burst_layout
from .watchdog import Watchdog
from .write_buffer import ORDER, WriteBuffer
from .writer import write_signature

INCREMENTING = 0b01
BUFFERABLE_MODIFIABLE = 0b0011
UNPRIVILEGED_NONSECURE_DATA = 0b010
ORDERS_DEPTH = 16
"""The queue of write bursts whose address has gone out ahead of their data."""


class Master(wiring.Component):
    """Gives the bus to one client at a time, in an order that suits DRAM. A client's AXI ID is its number.

    DRAM loses a dozen clocks whenever it opens a row or changes direction. So the readers and then the
    writers take turns, and each keeps its turn for as long as it has bursts. A slow memory lets the buffers
    fill or empty between turns, which makes the runs long just when that matters. A fast one takes each
    address at once, so that reads and writes overlap.

    Writer 0 stores the video, which cannot wait for a whole round. While `urgent` is high, it may interrupt.
    """

    def __init__(self, sizing: Sizing, readers: int, writer_depths: Sequence[int]) -> None:
        self.sizing, self.writer_depths = sizing, writer_depths
        super().__init__(
            {
                "page": In(sizing.page),
                "readers": In(read_signature(sizing)).array(readers),
                "writers": In(write_signature(sizing)).array(len(writer_depths)),
                "urgent": In(1),
                "read_failed": Out(1),
                "stalled": Out(1),
                "axi": Out(memory_signature(sizing)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.orders = orders = Fifo(ORDER, ORDERS_DEPTH)
        m.submodules.watchdog = watchdog = Watchdog()
        self._send_addresses(m, orders, watchdog)
        self._send_data(m, orders)
        self._hand_out_answers(m)

        axi = self.axi
        m.d.comb += [
            watchdog.read_answered.eq(axi.rvalid & axi.rlast),
            watchdog.write_answered.eq(axi.bvalid),
            watchdog.moved.eq(axi.rvalid | axi.bvalid | (axi.wvalid & axi.wready)),
            self.stalled.eq(watchdog.stalled),
        ]
        return m

    def _send_addresses(self, m: Module, orders: Fifo, watchdog: Watchdog) -> None:
        """Only one address is on offer at a time, so the two address channels share their registers."""
        sizing, axi = self.sizing, self.axi
        clients = [client.requests for client in (*self.readers, *self.writers)]
        first_writer = len(self.readers)

        # `turn` goes round the clients. `served` follows it, except while writer 0 interrupts.
        turn = Signal(range(len(clients)))
        served = Signal(range(len(clients)))
        interrupting = Signal()
        wants_to_interrupt = delayed(m, "wants_to_interrupt", self.urgent & clients[first_writer].eager)
        has_burst = Array(client.burst.valid for client in clients)[served]
        eager = Array(client.eager for client in clients)[served]

        burst = Signal(burst_layout(sizing), reset_less=True)
        burst_id = Signal(ID_BITS, reset_less=True)
        writes = Signal(reset_less=True)
        address = Signal(sizing.address_bits, reset_less=True)
        for client in clients:
            m.d.sync += client.burst.ready.eq(0)
        m.d.comb += [orders.data.writer.eq(burst_id), orders.data.last_word.eq(burst.last_word)]

        with m.FSM(name="address"):
            with m.State("CHOOSE"):
                m.d.sync += [
                    burst.eq(Array(client.burst.payload.as_value() for client in clients)[served]),
                    writes.eq(served >= first_writer),
                    burst_id.eq(Mux(served >= first_writer, served - first_writer, served)),
                ]
                with m.If(wants_to_interrupt & (served != first_writer)):
                    m.d.sync += [interrupting.eq(1), served.eq(first_writer)]
                with m.Elif(has_burst):
                    for index, client in enumerate(clients):
                        m.d.sync += client.burst.ready.eq(served == index)
                    m.next = "PLACE"
                with m.Elif(~eager & interrupting):
                    m.d.sync += [interrupting.eq(0), served.eq(turn)]
                with m.Elif(~eager):
                    next_turn = Mux(turn == len(clients) - 1, 0, turn + 1)
                    m.d.sync += [turn.eq(next_turn), served.eq(next_turn)]
            with m.State("PLACE"):
                offset = burst.offset.shift_left(sizing.word_shift)
                m.d.sync += address.eq(Cat(offset[:PAGE_BITS], self.page + offset[PAGE_BITS:]))
                with m.If(~writes | orders.room):
                    m.d.sync += [axi.arvalid.eq(~writes), axi.awvalid.eq(writes)]
                    m.d.comb += [orders.push.eq(writes), watchdog.asked.eq(1)]
                    m.next = "OFFER"
            with m.State("OFFER"), m.If(Mux(writes, axi.awready, axi.arready)):
                m.d.sync += [axi.arvalid.eq(0), axi.awvalid.eq(0)]
                m.next = "CHOOSE"

        signals = {
            "id": burst_id,
            "addr": address,
            "len": burst.last_word,
            "size": sizing.word_shift,
            "burst": INCREMENTING,
            "cache": BUFFERABLE_MODIFIABLE,
            "prot": UNPRIVILEGED_NONSECURE_DATA,
        }
        for channel in ("ar", "aw"):
            m.d.comb += [getattr(axi, channel + name).eq(value) for name, value in signals.items()]

    def _send_data(self, m: Module, orders: Fifo) -> None:
        axi = self.axi
        m.submodules.write_buffer = buffer = WriteBuffer(self.sizing, self.writer_depths)
        link(m, orders.o, buffer.orders)
        for index, writer in enumerate(self.writers):
            link(m, writer.words, buffer.words[index])
            m.d.comb += writer.sent.eq(buffer.sent[index])
        m.d.comb += [
            axi.wvalid.eq(buffer.o.valid),
            axi.wdata.eq(buffer.o.payload.word),
            axi.wlast.eq(buffer.o.payload.last),
            axi.wstrb.eq(-1),
            buffer.o.ready.eq(axi.wready),
        ]

    def _hand_out_answers(self, m: Module) -> None:
        """Every answer has a place waiting for it, so none is ever held back."""
        axi = self.axi
        m.d.comb += [axi.rready.eq(1), axi.bready.eq(1)]

        # Bit 1 of a response is set for SLVERR and DECERR.
        word = delayed(m, "read_word", axi.rdata)
        m.d.sync += self.read_failed.eq(axi.rvalid & axi.rresp[1])
        for index, reader in enumerate(self.readers):
            m.d.sync += reader.arrives.eq(axi.rvalid & (axi.rid == index))
            m.d.comb += reader.word.eq(word)
        for index, writer in enumerate(self.writers):
            answered = axi.bvalid & (axi.bid == index)
            m.d.sync += [writer.answered.eq(answered), writer.failed.eq(answered & axi.bresp[1])]
