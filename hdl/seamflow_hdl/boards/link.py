"""The serial link through which a host drives a board.

A request is eight bytes: a `HEAD`, a data word and a checksum, all little-endian. A reply is the same head,
a word or a block of memory, and a checksum. The board ignores a request whose checksum is wrong, and forgets
a partial one after a silence. Requests that must happen exactly once get no reply but are numbered: the board
takes only the next in sequence, and its status tells the host where to go on from.
"""

from enum import IntEnum

from amaranth.hdl import Cat, Module, Mux, Signal, ValueLike
from amaranth.lib import data, wiring
from amaranth.lib.crc import catalog
from amaranth.lib.wiring import In, Out

from ..core.bus.ports import lite_signature, video_signature
from .uart import Uart

BAUD = 1_000_000
"""Divides both boards' clocks, and their FTDI chips', exactly."""
SILENCE_BITS = 4096
"""Bit times after which a partial request is forgotten: well over a USB frame."""
CHECKSUM = catalog.CRC16_MCRF4XX
WORD_BYTES = 4
WORD_BITS = 8 * WORD_BYTES
BLOCK_WORDS = 256


class Operation(IntEnum):
    WRITE = 0
    """Numbered: the data goes to the register."""
    BEAT = 1
    """Numbered: the data is a `BEAT` of video."""
    READ = 2
    """Replies with the register."""
    BLOCK = 3
    """Replies with a block of memory, whose index fills the rest of the head."""
    STATUS = 4
    """Replies with the `STATUS`."""
    RESET = 5
    """Resets the design and the sequence, and replies with the `STATUS`."""


HEAD = data.StructLayout({"operation": Operation, "register": 6, "number": 7})
BEAT = data.StructLayout({"pair": 16, "starts_frame": 1, "ends_row": 1})
STATUS = data.StructLayout({"next_number": HEAD["number"].width, "irq": 1, "board": 8})

_DATA, _CHECKSUM, _END = 16, 48, 64  # Bit positions.


def peek_signature() -> wiring.Signature:
    """A slow way to read memory. Hold `wanted` and the word's `address` until the clock in which it is `found`."""
    return wiring.Signature({"address": Out(21), "wanted": Out(1), "found": In(1), "word": In(WORD_BITS)})


def design_signature() -> wiring.Signature:
    """How the link drives a board's design."""
    return wiring.Signature(
        {
            "lite": Out(lite_signature()),
            "video": Out(video_signature()),
            "peek": Out(peek_signature()),
            "irq": In(1),
        }
    )


class Link(wiring.Component):
    def __init__(self, clocks_per_bit: int, board: int) -> None:
        self.clocks_per_bit = clocks_per_bit
        self.board = board
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "design_reset": Out(1, init=1),
                "design": Out(design_signature()),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lite, video, peek = self.design.lite, self.design.video, self.design.peek
        m.submodules.uart = uart = Uart(self.clocks_per_bit)
        m.submodules.checksum = checksum = CHECKSUM(data_width=1).create()
        head = Signal(HEAD)
        word = Signal(32)
        position = Signal(range(_END))
        word_index = Signal(range(BLOCK_WORDS))
        silence = Signal(range(SILENCE_BITS + 1))
        status = Signal(STATUS)
        next_number = Signal.like(head.number)

        # Fed its own low bit, the checksum shifts itself out.
        tail = Mux(position < _CHECKSUM, word[0], checksum.crc[0])
        m.d.comb += uart.outgoing.eq(Mux(position < _DATA, head.as_value()[0], tail))
        bit = Mux(uart.send, uart.outgoing, uart.incoming)
        m.d.comb += [
            uart.rx.eq(self.rx),
            self.tx.eq(uart.tx),
            checksum.data.eq(bit),
            checksum.valid.eq(uart.step),
        ]
        m.d.comb += [
            status.next_number.eq(next_number),
            status.irq.eq(self.design.irq),
            status.board.eq(self.board),
        ]
        m.d.comb += [lite.awaddr.eq(head.register << 2), lite.wdata.eq(word), lite.wstrb.eq(-1)]
        m.d.comb += [lite.araddr.eq(head.register << 2), lite.bready.eq(1), lite.rready.eq(1)]
        m.d.comb += peek.address.eq(Cat(word_index, head.register, head.number))

        with m.If(uart.step):
            m.d.sync += [position.eq(position + 1), silence.eq(0), self.design_reset.eq(0)]
            with m.If(position < _DATA):
                m.d.sync += head.eq(Cat(head.as_value()[1:], bit))
            with m.Elif(position < _CHECKSUM):
                m.d.sync += word.eq(Cat(word[1:], bit))
        with m.Elif(silence[-1]):
            m.d.sync += [position.eq(0), silence.eq(0)]
            m.d.comb += checksum.start.eq(1)
        with m.Elif(uart.tick):
            m.d.sync += silence.eq(silence + 1)
        for valid, ready in (
            (lite.awvalid, lite.awready),
            (lite.wvalid, lite.wready),
            (lite.arvalid, lite.arready),
            (video.tvalid, video.tready | self.design_reset),
        ):
            with m.If(ready):
                m.d.sync += valid.eq(0)

        def reply(value: ValueLike) -> None:
            m.d.sync += word.eq(value)
            m.next = "reply"

        ends = uart.step & (position == _END - 1)
        with m.FSM():
            with m.State("listen"), m.If(ends):
                m.next = "obey"
            with m.State("obey"):
                m.d.comb += checksum.start.eq(1)
                m.next = "listen"
                in_turn = head.number == next_number
                with m.If(checksum.match_detected), m.Switch(head.operation):
                    # The core takes a write within the stop and start bits, before `word` moves again.
                    with m.Case(Operation.WRITE), m.If(in_turn):
                        m.d.sync += [lite.awvalid.eq(1), lite.wvalid.eq(1), next_number.eq(next_number + 1)]
                    with m.Case(Operation.BEAT), m.If(in_turn & ~video.tvalid):
                        m.d.sync += Cat(video.tdata, video.tuser, video.tlast).eq(word)
                        m.d.sync += [video.tvalid.eq(1), next_number.eq(next_number + 1)]
                    with m.Case(Operation.READ):
                        m.d.sync += lite.arvalid.eq(1)
                        m.next = "register"
                    with m.Case(Operation.BLOCK):
                        m.next = "memory"
                    with m.Case(Operation.STATUS):
                        m.next = "status"
                    with m.Case(Operation.RESET):
                        m.d.sync += [self.design_reset.eq(1), next_number.eq(0)]
                        m.next = "status"
            with m.State("register"), m.If(lite.rvalid):
                reply(lite.rdata)
            with m.State("memory"):
                m.d.comb += peek.wanted.eq(1)
                with m.If(peek.found):
                    m.d.sync += word_index.eq(word_index + 1)
                    reply(peek.word)
            with m.State("status"):
                reply(status)
            with m.State("reply"):
                m.d.comb += uart.send.eq(1)
                with m.If(uart.step & (position == _CHECKSUM - 1) & (word_index != 0)):
                    m.d.sync += position.eq(_DATA)
                    m.next = "memory"
                with m.If(ends):
                    m.next = "replied"
            with m.State("replied"):
                m.d.comb += checksum.start.eq(1)
                m.next = "listen"
        return m
