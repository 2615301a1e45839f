"""Sends the replies that have been ordered, with the blocks of memory that they carry."""

from liteeth.mac.crc import LiteEthMACCRC32Inserter
from litex.gen import LiteXModule
from litex.soc.interconnect import stream
from migen import FSM, Array, Cat, Constant, If, Mux, NextState, NextValue, Signal, log2_int

from seamflow_hdl.udp_protocol import BLOCK_BYTES, CHECKSUM, MOST_BLOCKS, QUEUED_REPLIES, REPLY, VERSION

from ..memory_bridge import ReadLane

BLOCKS = ("blocks", MOST_BLOCKS.bit_length())
ORDER = [("ip_address", 32), ("udp_port", 16), ("tag", 32), ("value", 32), BLOCKS]
"""With no `blocks`, one reply that holds `value`. Otherwise a reply for each block, from the address `value`."""
WHOLE_WORD = 0b1000
"""LiteEth marks the last byte of a packet's last word."""
PREFETCHED_WORDS = 512


class Prefetcher(LiteXModule):
    """Reads blocks from DRAM ahead of their replies, as Ethernet cannot pause in the middle of a frame.

    While `has_block` is high, `source` can give a whole block without a gap.
    """

    def __init__(self, reader: ReadLane) -> None:
        word_bits = len(reader.read_words.data)
        word_shift = log2_int(word_bits // 8)
        block_words = BLOCK_BYTES >> word_shift
        self.queue = stream.SyncFIFO([("value", 32), BLOCKS], QUEUED_REPLIES, buffered=True)
        self.words = stream.SyncFIFO([("data", word_bits)], PREFETCHED_WORDS, buffered=True)
        self.narrower = stream.Converter(word_bits, 32)
        self.orders, self.source = self.queue.sink, self.narrower.source
        self.has_block = Signal()
        self.comb += [
            reader.read_words.connect(self.words.sink),
            self.words.source.connect(self.narrower.sink),
            self.has_block.eq(self.words.level >= block_words),
        ]

        order, burst = self.queue.source, reader.read_bursts
        room = Signal(max=PREFETCHED_WORDS // block_words + 1, reset=PREFETCHED_WORDS // block_words)
        block = Signal.like(order.blocks, reset=1)
        offset = Signal(max=MOST_BLOCKS * block_words)
        asks = burst.valid & burst.ready
        frees = self.source.valid & self.source.ready & self.source.last
        self.comb += [
            burst.valid.eq(order.valid & (room != 0)),
            burst.addr.eq(order.value[word_shift:] + offset),
            burst.len.eq(block_words - 1),
            order.ready.eq(asks & (block == order.blocks)),
        ]
        self.sync += [
            room.eq(room + frees - asks),
            If(asks, block.eq(block + 1), offset.eq(offset + block_words)),
            If(order.ready, block.eq(1), offset.eq(0)),
        ]


class Replies(LiteXModule):
    """Replies leave in the order of `orders`, with `session` and `next_number` as they are by then."""

    def __init__(
        self, datagrams: stream.Endpoint, udp_port: int, reader: ReadLane, memory_state: Signal
    ) -> None:
        self.orders = stream.Endpoint(ORDER)
        self.session, self.next_number = Signal(32), Signal(32)

        self.queue = stream.SyncFIFO(ORDER, QUEUED_REPLIES, buffered=True)
        self.prefetcher = Prefetcher(reader)
        # The prefetcher runs ahead of the replies, so its queue has room whenever theirs has.
        self.comb += [
            self.orders.connect(self.queue.sink),
            self.orders.connect(self.prefetcher.orders, keep={"value", "blocks"}),
            self.prefetcher.orders.valid.eq(
                self.orders.valid & self.orders.ready & (self.orders.blocks != 0)
            ),
        ]

        self.unchecked = stream.Buffer(datagrams.description, pipe_ready=True)
        self.checksum = LiteEthMACCRC32Inserter(datagrams.description)
        self.comb += [
            self.unchecked.source.connect(self.checksum.sink),
            self.checksum.source.connect(datagrams, keep={"valid", "ready", "data", "last", "last_be"}),
            datagrams.src_port.eq(udp_port),
        ]
        self._send(datagrams, memory_state)

    def _send(self, datagrams: stream.Endpoint, memory_state: Signal) -> None:
        order, words, block = self.queue.source, self.unchecked.sink, self.prefetcher.source
        value, blocks_left = Signal(32), Signal.like(order.blocks)
        has_block = blocks_left != 0
        header = Array(
            [Cat(Constant(VERSION, 8), memory_state), self.session, order.tag, self.next_number, value]
        )
        index = Signal(max=len(header))
        ends_header = index == len(header) - 1
        self.comb += words.last_be.eq(Mux(words.last, WHOLE_WORD, 0))

        self.fsm = fsm = FSM(reset_state="IDLE")
        fsm.act(
            "IDLE",
            NextValue(value, order.value),
            NextValue(blocks_left, order.blocks),
            If(order.valid, NextState("PREPARE")),
        )
        bare_length = REPLY.size + CHECKSUM.size
        fsm.act(
            "PREPARE",
            NextValue(datagrams.ip_address, order.ip_address),
            NextValue(datagrams.dst_port, order.udp_port),
            NextValue(datagrams.length, Mux(has_block, bare_length + BLOCK_BYTES, bare_length)),
            NextValue(index, 0),
            If(~has_block | self.prefetcher.has_block, NextState("HEADER")),
        )
        fsm.act(
            "HEADER",
            words.valid.eq(1),
            words.data.eq(header[index]),
            words.last.eq(ends_header & ~has_block),
            If(words.ready, NextValue(index, index + 1)),
            If(words.ready & ends_header, If(has_block, NextState("BLOCK")).Else(NextState("FINISH"))),
        )
        fsm.act(
            "BLOCK",
            block.connect(words, keep={"valid", "ready", "data", "last"}),
            If(
                block.valid & block.ready & block.last,
                NextValue(value, value + BLOCK_BYTES),
                NextValue(blocks_left, blocks_left - 1),
                NextState("FINISH"),
            ),
        )
        # The destination and the length must stand until the checksum has left.
        fsm.act(
            "FINISH",
            If(
                datagrams.valid & datagrams.ready & datagrams.last,
                If(has_block, NextState("PREPARE")).Else(order.ready.eq(1), NextState("IDLE")),
            ),
        )
