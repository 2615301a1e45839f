"""Checks each request that arrives, carries it out, and orders its reply."""

from liteeth.mac.crc import LiteEthMACCRC32Checker
from litex.gen import LiteXModule
from litex.soc.interconnect import stream, wishbone
from migen import FSM, Case, Cat, If, NextState, NextValue, Record, Signal

from seamflow_hdl.udp_protocol import REQUEST, VERSION, MemoryState, Operation

from .replies import ORDER, WHOLE_WORD
from .video_buffer import VideoBuffer

HEADER = [
    ("version", 8),
    ("operation", 8),
    ("register", 8),
    ("spare", 8),
    ("session", 32),
    ("tag", 32),
    ("first", 32),
    ("second", 32),
]
HEADER_WORDS = REQUEST.size // 4


class Requests(LiteXModule):
    """Nothing takes effect until a datagram's checksum has been seen. The network is never kept waiting long:
    video that does not fit is refused, and a reply that does not fit is left out.
    """

    def __init__(
        self,
        datagrams: stream.Endpoint,
        video: VideoBuffer,
        registers_origin: int,
        memory_state: Signal,
        memory_bytes: int,
    ) -> None:
        self.orders = stream.Endpoint(ORDER)
        self.bus = wishbone.Interface(data_width=32, address_width=32, addressing="word")
        self.session = Signal(32)
        self.next_number = Signal(32)

        self.checker = LiteEthMACCRC32Checker(datagrams.description)
        self.checked = stream.Buffer(datagrams.description, pipe_ready=True)
        self.comb += [datagrams.connect(self.checker.sink), self.checker.source.connect(self.checked.sink)]

        self._header = Record(HEADER)
        self._overflowed = Signal()
        self.fsm = FSM(reset_state="READY")
        self._receive(video, memory_bytes)
        self._decide(video, memory_state)
        self._reach_register(registers_origin)
        self.comb += self.orders.tag.eq(self._header.tag)
        self.fsm.act("REPLY", self.orders.valid.eq(1), NextState("READY"))

    def _receive(self, video: VideoBuffer, memory_bytes: int) -> None:
        words, orders = self.checked.source, self.orders
        header_bits = self._header.raw_bits()
        index = Signal(max=HEADER_WORDS)
        ends_header = index == HEADER_WORDS - 1
        sound = (words.error == 0) & (words.last_be == WHOLE_WORD)
        finish = If(sound, NextState("DECIDE")).Else(NextState("READY"))

        self.fsm.act(
            "READY",
            video.discard.eq(1),
            NextValue(index, 0),
            NextValue(self._overflowed, 0),
            NextValue(orders.value, memory_bytes),
            NextValue(orders.blocks, 0),
            NextState("HEADER"),
        )
        self.fsm.act(
            "HEADER",
            words.ready.eq(1),
            If(
                words.valid,
                NextValue(orders.ip_address, words.ip_address),
                NextValue(orders.udp_port, words.src_port),
                NextValue(index, index + 1),
                If(ends_header, NextState("PIXELS")),
                If(words.last, If(ends_header, finish).Else(NextState("READY"))),
            ),
        )
        self.sync += If(
            self.fsm.ongoing("HEADER") & words.valid, header_bits.eq(Cat(header_bits[32:], words.data))
        )
        self.comb += video.sink.data.eq(words.data)
        self.fsm.act(
            "PIXELS",
            words.ready.eq(1),
            video.sink.valid.eq(words.valid),
            If(words.valid & ~video.sink.ready, NextValue(self._overflowed, 1)),
            If(words.valid & words.last, finish),
        )

    def _decide(self, video: VideoBuffer, memory_state: Signal) -> None:
        header, orders = self._header, self.orders
        usable, ours, replaces_ours, in_order = Signal(), Signal(), Signal(), Signal()
        self.sync += [
            usable.eq((header.version == VERSION) & (memory_state == MemoryState.READY.value)),
            ours.eq(header.session == self.session),
            replaces_ours.eq(header.first == self.session),
            in_order.eq(header.first == self.next_number),
        ]
        # The comparisons take a clock.
        self.fsm.act("DECIDE", NextState("ACT"))

        advance = NextValue(self.next_number, self.next_number + 1)
        wants_reply = header.second[0]
        complained = Signal()
        open_session = [
            video.reset.eq(1),
            NextValue(self.session, header.session),
            NextValue(self.next_number, 0),
            NextValue(Cat(video.last_pair, video.last_row), header.second),
        ]
        take_video = If(
            in_order & ~self._overflowed,
            video.keep.eq(1),
            advance,
            NextValue(complained, 0),
            If(~wants_reply, NextState("READY")),
        ).Else(
            NextValue(complained, 1),
            If(complained & ~wants_reply, NextState("READY")),
        )
        actions = {
            Operation.WRITE.value: If(in_order, advance, NextState("REGISTER")),
            Operation.VIDEO.value: take_video,
            Operation.READ.value: NextState("REGISTER"),
            Operation.FETCH.value: [
                NextValue(orders.value, header.first),
                NextValue(orders.blocks, header.second),
            ],
        }
        self.fsm.act(
            "ACT",
            NextState("REPLY"),
            If(usable & replaces_ours & (header.operation == Operation.OPEN.value), *open_session),
            If(usable & ours, Case(header.operation, actions)),
        )

    def _reach_register(self, origin: int) -> None:
        bus, header = self.bus, self._header
        self.comb += [
            bus.adr.eq(origin >> 2 | header.register[2:]),
            bus.dat_w.eq(header.second),
            bus.sel.eq(0b1111),
        ]
        self.sync += bus.we.eq(header.operation == Operation.WRITE.value)
        self.fsm.act(
            "REGISTER",
            bus.cyc.eq(1),
            bus.stb.eq(1),
            If(bus.ack, NextValue(self.orders.value, bus.dat_r), NextState("REPLY")),
        )
