"""Joins the core's AXI4 master to LiteDRAM's crossbar, in the order that suits DRAM.

LiteDRAM's own AXI front end alternates between reads and writes after every burst, and has one crossbar
port, which can wait on only one bank at a time. This one differs in two ways:

- Each AXI ID reads through a port of its own, and writes are dealt to two ports by bank. So one bank
  opens its row while another moves data.
- Reads and writes take long turns, as each change of direction idles the DRAM for a dozen clocks.

It is made for this core, which sends whole words in incrementing bursts and never holds back an answer.
"""

from functools import reduce
from operator import or_

from litedram.common import LiteDRAMNativePort
from litedram.core.crossbar import LiteDRAMCrossbar
from litex.gen import LiteXModule
from litex.gen.genlib.misc import WaitTimer
from litex.soc.interconnect import axi, stream
from migen import Array, If, Module, Mux, Signal, log2_int

from seamflow_hdl.core.bus.ports import ID_BITS

IDS = 3
"""The core reads and writes with IDs 0 to 2."""
NARROWEST_BUS = 32
"""Of the core. LiteDRAM splits each word for a controller that is narrower still."""
WRITE_LANES = 2
"""Writes to even banks take one lane, and writes to odd banks the other."""
LONGEST_TURN = 1024
"""Clocks for which one direction may keep the other waiting."""
QUEUED_BURSTS = 32
"""Read bursts that each ID may have waiting. The more that wait, the longer a turn of reading can be."""
READS_UNDER_WAY = 32
WRITES_UNDER_WAY = 16
"""Words of one ID inside the controller. Both cover a bank's queue of commands and the PHY's latency."""

AXI_SIGNALS = {
    "aw": ("id", "addr", "len", "valid", "ready"),
    "w": ("data", "last", "valid", "ready"),
    "b": ("id", "resp", "valid"),
    "ar": ("id", "addr", "len", "valid", "ready"),
    "r": ("id", "data", "resp", "last", "valid"),
}
"""The signals of each channel that the bridge reads or drives."""


def axi_signals(bus: axi.AXIInterface) -> dict[str, Signal]:
    """Those signals, by the names of the core's ports."""
    return {
        f"m_axi_{channel}{name}": getattr(getattr(bus, channel), name)
        for channel, names in AXI_SIGNALS.items()
        for name in names
    }


class ReadLane(LiteXModule):
    """Reads `read_bursts` in order, through a crossbar port of its own. Addresses count words.

    A burst's `len` is one less than its words. `read_words` has no use for `ready`, as DRAM cannot wait.
    """

    def __init__(self, port: LiteDRAMNativePort) -> None:
        address = ("addr", port.address_width)
        self.queue = stream.SyncFIFO([address, ("len", 8)], QUEUED_BURSTS, buffered=True)
        self.read_bursts = self.queue.sink
        self.read_words = stream.Endpoint([("data", port.data_width)])
        self.may_read = Signal()
        self.asks_for_word = Signal()

        self.command = stream.Buffer([address, ("we", 1)], pipe_ready=True)
        self.comb += self.command.source.connect(port.cmd)

        burst, command = self.queue.source, self.command.sink
        # The controller returns bare words, so this remembers which of them ends a burst.
        self.expected = expected = stream.SyncFIFO([], READS_UNDER_WAY)
        word = Signal(8)
        ends_burst = word == burst.len
        self.comb += If(
            self.may_read,
            command.valid.eq(burst.valid & expected.sink.ready),
            command.addr.eq(burst.addr + word),
        )
        self.sync += If(self.asks_for_word, word.eq(Mux(ends_burst, 0, word + 1)))
        self.comb += [
            self.asks_for_word.eq(self.may_read & burst.valid & expected.sink.ready & command.ready),
            burst.ready.eq(self.asks_for_word & ends_burst),
            expected.sink.valid.eq(self.asks_for_word),
            expected.sink.last.eq(ends_burst),
            port.rdata.ready.eq(1),
            expected.source.ready.eq(port.rdata.valid),
            self.read_words.valid.eq(port.rdata.valid),
            self.read_words.data.eq(port.rdata.data),
            self.read_words.last.eq(expected.source.last),
        ]


class Lane(ReadLane):
    """Also stores `write_words`, which must not come while it `may_read`. `written` follows each one."""

    def __init__(self, port: LiteDRAMNativePort) -> None:
        super().__init__(port)
        contents = [("data", port.data_width), ("id", ID_BITS)]
        self.write_words = word = stream.Endpoint([("addr", port.address_width), *contents])
        self.written = stream.Endpoint([("id", ID_BITS)])

        command = self.command.sink
        # The controller takes a word some clocks after its command, and does not wait for it.
        self.unwritten = unwritten = stream.SyncFIFO(contents, WRITES_UNDER_WAY)
        self.comb += If(
            ~self.may_read,
            command.valid.eq(word.valid & unwritten.sink.ready),
            command.addr.eq(word.addr),
            command.we.eq(1),
        )
        self.comb += [
            word.ready.eq(command.ready & unwritten.sink.ready),
            unwritten.sink.valid.eq(word.valid & word.ready),
            unwritten.sink.data.eq(word.data),
            unwritten.sink.id.eq(word.id),
            unwritten.sink.last.eq(word.last),
            unwritten.source.connect(port.wdata, omit={"id"}),
            port.wdata.we.eq((1 << len(port.wdata.we)) - 1),
            self.written.valid.eq(port.wdata.ready),
            self.written.id.eq(unwritten.source.id),
            self.written.last.eq(unwritten.source.last),
        ]


class MemoryBridge(Module):
    """`bus` is an AXI4 slave of the controller's own width, or of `NARROWEST_BUS` if that is wider.

    Address bits above the DRAM's size are ignored.
    """

    def __init__(self, crossbar: LiteDRAMCrossbar) -> None:
        word_bits = max(crossbar.controller.data_width, NARROWEST_BUS)
        ports = [crossbar.get_port(data_width=word_bits) for _ in range(IDS)]
        self.bus = axi.AXIInterface(data_width=word_bits, id_width=ID_BITS)
        self.writers = [Lane(port) for port in ports[:WRITE_LANES]]
        self.lanes = [*self.writers, *(ReadLane(port) for port in ports[WRITE_LANES:])]
        self.submodules += self.lanes
        self._readers: list[ReadLane] = [*self.lanes]
        self._crossbar = crossbar
        self._word_shift = log2_int(word_bits // 8)
        self._may_write = Signal()
        self._write_burst = stream.Buffer([("addr", ports[0].address_width), ("id", ID_BITS)])
        self.submodules += self._write_burst

        self._queue_reads()
        self._deal_writes()
        self._answer()

    def add_reader(self) -> ReadLane:
        """A way for other logic to read the DRAM in the core's turns, rather than break into its writes."""
        reader = ReadLane(self._crossbar.get_port(data_width=self.bus.data_width))
        self.submodules += reader
        self._readers.append(reader)
        return reader

    def do_finalize(self) -> None:
        self._take_turns()

    def _queue_reads(self) -> None:
        request = self.bus.ar
        queues = [lane.read_bursts for lane in self.lanes]
        for index, queue in enumerate(queues):
            self.comb += [
                queue.valid.eq(request.valid & (request.id == index)),
                queue.addr.eq(request.addr[self._word_shift :]),
                queue.len.eq(request.len),
            ]
        self.comb += request.ready.eq(Array(queue.ready for queue in queues)[request.id])

    def _deal_writes(self) -> None:
        """Give each word of write data its address, and hand it to the lane of its bank.

        A long run of writes goes from bank to bank, so the next bank opens its row while this one finishes.
        Two answers with one ID may change places. The core only counts them, and none is an error.
        """
        request, data, burst = self.bus.aw, self.bus.w, self._write_burst.source
        self.comb += [
            request.connect(self._write_burst.sink, keep={"valid", "ready"}),
            self._write_burst.sink.addr.eq(request.addr[self._word_shift :]),
            self._write_burst.sink.id.eq(request.id),
        ]
        word = Signal(8)
        addressed = burst.valid & self._may_write
        controller = self._crossbar.controller
        row_bits = controller.data_width << controller.settings.geom.colbits - controller.address_align
        odd_bank = burst.addr[log2_int(row_bits // self.bus.data_width)]
        for index, lane in enumerate(self.writers):
            self.comb += [
                lane.write_words.valid.eq(addressed & data.valid & (odd_bank == index)),
                lane.write_words.id.eq(burst.id),
                lane.write_words.addr.eq(burst.addr + word),
                lane.write_words.data.eq(data.data),
                lane.write_words.last.eq(data.last),
            ]
        lane_ready = Array(lane.write_words.ready for lane in self.writers)[odd_bank]
        taken = data.valid & data.ready
        self.comb += [data.ready.eq(addressed & lane_ready), burst.ready.eq(taken & data.last)]
        self.sync += If(taken, word.eq(Mux(data.last, 0, word + 1)))

    def _answer(self) -> None:
        """The controller moves one word in a clock, so two lanes never answer together."""
        read, written = self.bus.r, self.bus.b
        self.comb += read.data.eq(self.lanes[0].read_words.data)
        self.sync += written.valid.eq(0)
        for index, lane in enumerate(self.lanes):
            self.comb += If(
                lane.read_words.valid,
                read.valid.eq(1),
                read.id.eq(index),
                read.data.eq(lane.read_words.data),
                read.last.eq(lane.read_words.last),
            )
        for lane in self.writers:
            self.sync += If(
                lane.written.valid & lane.written.last,
                written.valid.eq(1),
                written.id.eq(lane.written.id),
            )

    def _take_turns(self) -> None:
        """A direction keeps its turn until it runs out of work, or has kept the other waiting too long."""
        crossbar, readers = self._crossbar, self._readers
        writing = Signal()
        reads_wait = reduce(or_, [reader.queue.source.valid for reader in readers])
        writes_wait = self._write_burst.source.valid | self.bus.aw.valid
        has_work = Mux(writing, writes_wait, reads_wait)
        other_has_work = Mux(writing, reads_wait, writes_wait)

        # If the controller had commands of both kinds, it would change direction every few words. So a
        # turn ends only when its last commands are leaving the banks' queues, with their data still to come.
        reads_under_way = self._count(
            up=sum(reader.asks_for_word for reader in readers),
            down=reduce(or_, [reader.read_words.valid for reader in readers]),
        )
        writes_under_way = self._count(
            up=self.bus.w.valid & self.bus.w.ready,
            down=reduce(or_, [lane.written.valid for lane in self.writers]),
        )
        clocks_per_word = crossbar.controller.settings.timing.tCCD
        lead = 6  # The clocks that the next turn's first command takes to reach its bank, and open a row.
        drained = Mux(
            writing,
            writes_under_way <= (crossbar.write_latency + lead) // clocks_per_word,
            reads_under_way <= (crossbar.read_latency + lead) // clocks_per_word,
        )

        self.submodules.turn_timer = timer = WaitTimer(LONGEST_TURN)
        ends_turn = Signal()
        self.comb += [
            ends_turn.eq(other_has_work & (~has_work | timer.done) & drained),
            timer.wait.eq(other_has_work & ~ends_turn),
            self._may_write.eq(writing & ~timer.done),
        ]
        self.comb += [reader.may_read.eq(~writing & ~timer.done) for reader in readers]
        self.sync += If(ends_turn, writing.eq(~writing))

    def _count(self, up: Signal, down: Signal) -> Signal:
        count = Signal(max=len(self._readers) * READS_UNDER_WAY + 1)
        self.sync += count.eq(count + up - down)
        return count
