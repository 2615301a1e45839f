"""Holds a datagram's pixels until it has proved sound, and then gives them to the core as rows."""

from litex.gen import LiteXModule
from litex.soc.interconnect import stream
from migen import If, Memory, Mux, ResetInserter, Signal, log2_int

WORDS = 2048
"""Over five datagrams, which covers the times that the core waits for its memory."""


@ResetInserter()
class VideoBuffer(LiteXModule):
    """Words of four pixels from `sink` count only after `keep`. `discard` forgets those since the last `keep`.

    `last_pair` and `last_row` are the indices at which a row and a frame end. `reset` empties the buffer.
    """

    def __init__(self) -> None:
        self.sink = stream.Endpoint([("data", 32)])
        self.keep, self.discard = Signal(), Signal()
        self.last_pair, self.last_row = Signal(16), Signal(16)
        self.output = stream.Buffer([("data", 16)], pipe_ready=True)
        self.source = self.output.source
        self._split(self._store())

    def _store(self) -> stream.Endpoint:
        ring = Memory(32, WORDS)
        write_port = ring.get_port(write_capable=True)
        read_port = ring.get_port(has_re=True)
        self.specials += ring, write_port, read_port

        # Each place has a spare top bit, which tells a full ring from an empty one.
        written, kept, read = (Signal(log2_int(WORDS) + 1) for _ in range(3))
        self.comb += [
            self.sink.ready.eq(written != read ^ WORDS),
            write_port.adr.eq(written),
            write_port.dat_w.eq(self.sink.data),
            write_port.we.eq(self.sink.valid & self.sink.ready),
        ]
        self.sync += [
            If(write_port.we, written.eq(written + 1)),
            If(self.keep, kept.eq(written)),
            If(self.discard, written.eq(kept)),
        ]

        words = stream.Endpoint([("data", 32)])
        self.comb += [
            read_port.adr.eq(read),
            read_port.re.eq((read != kept) & (~words.valid | words.ready)),
            words.data.eq(read_port.dat_r),
        ]
        self.sync += [
            If(words.ready, words.valid.eq(0)),
            If(read_port.re, words.valid.eq(1), read.eq(read + 1)),
        ]
        return words

    def _split(self, words: stream.Endpoint) -> None:
        """A row starts with a new word, so the half that follows its last pair may be padding."""
        pairs = self.output.sink
        pair, row = Signal(16), Signal(16)
        in_high_half = pair[0]
        self.comb += [
            pairs.valid.eq(words.valid),
            pairs.data.eq(Mux(in_high_half, words.data[16:], words.data[:16])),
            pairs.first.eq((pair == 0) & (row == 0)),
            pairs.last.eq(pair == self.last_pair),
            words.ready.eq(pairs.ready & (in_high_half | pairs.last)),
        ]
        self.sync += If(
            pairs.valid & pairs.ready,
            pair.eq(pair + 1),
            If(pairs.last, pair.eq(0), row.eq(Mux(row == self.last_row, 0, row + 1))),
        )
