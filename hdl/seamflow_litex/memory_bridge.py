"""Joins the core's AXI4 master to LiteDRAM's crossbar, in the order that suits DRAM.

LiteDRAM's own AXI front end alternates between reads and writes after every burst, and has one crossbar
port, which can wait on only one bank at a time. This one differs in two ways:

- Each AXI ID has a port of its own, so one bank opens its row while another moves data.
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
from migen import Array, Cat, If, Mux, Signal, log2_int

from seamflow_hdl.core.bus.ports import ID_BITS

LONGEST_TURN = 512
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


class Lane(LiteXModule):
    """The traffic of one AXI ID, on a crossbar port of its own. Addresses count words."""

    def __init__(self, port: LiteDRAMNativePort) -> None:
        address, data = ("addr", port.address_width), ("data", port.data_width)
        self.read_bursts = stream.SyncFIFO([address, ("len", 8)], QUEUED_BURSTS, buffered=True)
        self.may_read = Signal()
        self.reads_word = Signal()
        self.read_answer = stream.Endpoint([])
        self.write_words = stream.Endpoint([address, data])
        self.write_answer = stream.Endpoint([])

        self.command = stream.Buffer([address, ("we", 1)], pipe_ready=True)
        self.comb += self.command.source.connect(port.cmd)
        self._read(port)
        self._write(port)

    def _read(self, port: LiteDRAMNativePort) -> None:
        burst, command = self.read_bursts.source, self.command.sink
        # The controller returns bare words, so this remembers which of them ends a burst.
        self.expected = expected = stream.SyncFIFO([], READS_UNDER_WAY)
        word = Signal(8)
        ends_burst = word == burst.len
        self.comb += If(
            self.may_read,
            command.valid.eq(burst.valid & expected.sink.ready),
            command.addr.eq(burst.addr + word),
            self.reads_word.eq(command.valid & command.ready),
        )
        self.sync += If(self.reads_word, word.eq(Mux(ends_burst, 0, word + 1)))
        self.comb += [
            burst.ready.eq(self.reads_word & ends_burst),
            expected.sink.valid.eq(self.reads_word),
            expected.sink.last.eq(ends_burst),
            expected.source.ready.eq(port.rdata.valid),
            self.read_answer.valid.eq(port.rdata.valid),
            self.read_answer.last.eq(expected.source.last),
        ]

    def _write(self, port: LiteDRAMNativePort) -> None:
        word, command = self.write_words, self.command.sink
        # The controller takes a word some clocks after its command, and does not wait for it.
        self.unwritten = unwritten = stream.SyncFIFO([("data", port.data_width)], WRITES_UNDER_WAY)
        self.comb += If(
            word.valid,
            command.valid.eq(unwritten.sink.ready),
            command.addr.eq(word.addr),
            command.we.eq(1),
        )
        self.comb += [
            word.ready.eq(command.ready & unwritten.sink.ready),
            unwritten.sink.valid.eq(word.valid & word.ready),
            unwritten.sink.data.eq(word.data),
            unwritten.sink.last.eq(word.last),
            unwritten.source.connect(port.wdata),
            port.wdata.we.eq((1 << len(port.wdata.we)) - 1),
            self.write_answer.valid.eq(port.wdata.ready),
            self.write_answer.last.eq(unwritten.source.last),
        ]


class MemoryBridge(LiteXModule):
    """`bus` is an AXI4 slave of the controller's own width. Address bits above the DRAM's size are ignored."""

    def __init__(self, crossbar: LiteDRAMCrossbar) -> None:
        ports = [crossbar.get_port() for _ in range(1 << ID_BITS)]
        self.bus = bus = axi.AXIInterface(data_width=ports[0].data_width, id_width=ID_BITS)
        self.lanes = [Lane(port) for port in ports]
        self.submodules += self.lanes
        self._word_shift = log2_int(bus.data_width // 8)
        self._may_write = Signal()
        self._write_burst = stream.Buffer([("addr", ports[0].address_width), ("lane", ID_BITS)])

        self._queue_reads()
        self._deal_writes()
        self._answer(crossbar)
        self._take_turns(crossbar)

    def _queue_reads(self) -> None:
        request = self.bus.ar
        queues = [lane.read_bursts.sink for lane in self.lanes]
        for index, queue in enumerate(queues):
            self.comb += [
                queue.valid.eq(request.valid & (request.id == index)),
                queue.addr.eq(request.addr[self._word_shift :]),
                queue.len.eq(request.len),
            ]
        self.comb += request.ready.eq(Array(queue.ready for queue in queues)[request.id])

    def _deal_writes(self) -> None:
        """Give each word of write data its address, and hand it to the lane of its burst."""
        request, data, burst = self.bus.aw, self.bus.w, self._write_burst.source
        self.comb += [
            request.connect(self._write_burst.sink, keep={"valid", "ready"}),
            self._write_burst.sink.addr.eq(request.addr[self._word_shift :]),
            self._write_burst.sink.lane.eq(request.id),
        ]
        word = Signal(8)
        addressed = burst.valid & self._may_write
        for index, lane in enumerate(self.lanes):
            self.comb += [
                lane.write_words.valid.eq(addressed & data.valid & (burst.lane == index)),
                lane.write_words.addr.eq(burst.addr + word),
                lane.write_words.data.eq(data.data),
                lane.write_words.last.eq(data.last),
            ]
        lane_ready = Array(lane.write_words.ready for lane in self.lanes)[burst.lane]
        taken = data.valid & data.ready
        self.comb += [data.ready.eq(addressed & lane_ready), burst.ready.eq(taken & data.last)]
        self.sync += If(taken, word.eq(Mux(data.last, 0, word + 1)))

    def _answer(self, crossbar: LiteDRAMCrossbar) -> None:
        """The controller moves one word in a clock, so two lanes never answer together."""
        read, written = self.bus.r, self.bus.b
        self.comb += read.data.eq(crossbar.controller.rdata)
        self.sync += written.valid.eq(0)
        for index, lane in enumerate(self.lanes):
            self.comb += If(
                lane.read_answer.valid,
                read.valid.eq(1),
                read.id.eq(index),
                read.last.eq(lane.read_answer.last),
            )
            self.sync += If(
                lane.write_answer.valid & lane.write_answer.last,
                written.valid.eq(1),
                written.id.eq(index),
            )

    def _take_turns(self, crossbar: LiteDRAMCrossbar) -> None:
        """A direction keeps its turn until it runs out of work, or has kept the other waiting too long."""
        writing = Signal()
        reads_wait = reduce(or_, [lane.read_bursts.source.valid for lane in self.lanes])
        writes_wait = self._write_burst.source.valid | self.bus.aw.valid
        has_work = Mux(writing, writes_wait, reads_wait)
        other_has_work = Mux(writing, reads_wait, writes_wait)

        # If the controller had commands of both kinds, it would change direction every few words. So a
        # turn ends only when its last commands are leaving the banks' queues, with their data still to come.
        reads_under_way = self._count(
            up=sum(Cat(lane.reads_word for lane in self.lanes)), down=self.bus.r.valid
        )
        writes_under_way = self._count(
            up=self.bus.w.valid & self.bus.w.ready,
            down=reduce(or_, [lane.write_answer.valid for lane in self.lanes]),
        )
        clocks_per_word = crossbar.controller.settings.timing.tCCD
        lead = 6  # The clocks that the next turn's first command takes to reach its bank, and open a row.
        drained = Mux(
            writing,
            writes_under_way <= (crossbar.write_latency + lead) // clocks_per_word,
            reads_under_way <= (crossbar.read_latency + lead) // clocks_per_word,
        )

        self.turn_timer = timer = WaitTimer(LONGEST_TURN)
        ends_turn = Signal()
        self.comb += [
            ends_turn.eq(other_has_work & (~has_work | timer.done) & drained),
            timer.wait.eq(other_has_work & ~ends_turn),
            self._may_write.eq(writing & ~timer.done),
        ]
        self.comb += [lane.may_read.eq(~writing & ~timer.done) for lane in self.lanes]
        self.sync += If(ends_turn, writing.eq(~writing))

    def _count(self, up: Signal, down: Signal) -> Signal:
        count = Signal(max=len(self.lanes) * READS_UNDER_WAY + 1)
        self.sync += count.eq(count + up - down)
        return count
