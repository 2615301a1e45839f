"""On-chip RAM as the core's memory."""

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In

from .link import WORD_BYTES, peek_signature


class Ram(wiring.Component):
    """One port, so one burst at a time. Serves the bursts that the core makes: whole, incrementing words."""

    def __init__(self, axi: wiring.Signature, size: int) -> None:
        self.depth = size // WORD_BYTES
        super().__init__({"axi": In(axi), "peek": In(peek_signature())})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        axi, peek = self.axi, self.peek
        m.submodules.words = words = memory.Memory(
            shape=32, depth=self.depth, init=[], attrs={"ram_style": "block"}
        )
        write = words.write_port()
        read = words.read_port()
        address = Signal(range(self.depth), reset_less=True)
        left = Signal.like(axi.arlen, reset_less=True)
        m.d.comb += [
            write.addr.eq(address),
            write.data.eq(axi.wdata),
            read.addr.eq(address),
            read.en.eq(~write.en),
        ]
        m.d.comb += [
            axi.rdata.eq(read.data),
            peek.word.eq(read.data),
            axi.bid.eq(axi.rid),
            axi.rlast.eq(left == 0),
        ]

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [left.eq(axi.arlen), axi.rid.eq(Mux(axi.awvalid, axi.awid, axi.arid))]
                with m.If(peek.wanted):
                    m.d.sync += address.eq(peek.address)
                    m.next = "fetch for peek"
                with m.Elif(axi.awvalid):
                    m.d.comb += axi.awready.eq(1)
                    m.d.sync += address.eq(axi.awaddr[2:])
                    m.next = "write"
                with m.Elif(axi.arvalid):
                    m.d.comb += axi.arready.eq(1)
                    m.d.sync += address.eq(axi.araddr[2:])
                    m.next = "fetch"
            with m.State("fetch for peek"):
                m.next = "peek"
            with m.State("peek"):
                m.d.comb += peek.found.eq(1)
                m.next = "idle"
            with m.State("write"):
                m.d.comb += [axi.wready.eq(1), write.en.eq(axi.wvalid)]
                with m.If(axi.wvalid):
                    m.d.sync += address.eq(address + 1)
                    with m.If(axi.wlast):
                        m.next = "answer"
            with m.State("answer"):
                m.d.comb += axi.bvalid.eq(1)
                with m.If(axi.bready):
                    m.next = "idle"
            with m.State("fetch"):
                m.next = "read"
            with m.State("read"):
                m.d.comb += axi.rvalid.eq(1)
                with m.If(axi.rready):
                    m.d.sync += [address.eq(address + 1), left.eq(left - 1)]
                    m.next = "fetch"
                    with m.If(axi.rlast):
                        m.next = "idle"
        return m
