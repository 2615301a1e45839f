"""The AXI4 master keeps its protocol, and touches only the rectangles that it is given.

The walker's claims are what the proof of the addresses assumes of each client.
"""

from amaranth.hdl import Cat, Const, Mux, Signal, Value
from amaranth.lib import data
from buffers import claim_no_overflow
from formal import Circuit, Proof
from small import SIZING

from seamflow_hdl.core.bus.master import Master
from seamflow_hdl.core.bus.walker import BURST_BITS, Walker, burst_layout
from seamflow_hdl.core.bus.write_buffer import WriteBuffer
from seamflow_hdl.core.layout import PAGE, PAGE_BITS
from seamflow_hdl.core.sizing import BURST_WORDS

WORD_BYTES = SIZING.word_bits // 8
MOST_CREDITS = 32


def stays_in_one_block(burst: data.View) -> Value:
    return burst.offset[:BURST_BITS] + burst.last_word < BURST_WORDS


def walker() -> Circuit:
    """Beside the walker runs a plain count of where the next burst must start."""
    block = Walker(SIZING, pixel_bytes=4, most_credits=MOST_CREDITS, initial_credits=MOST_CREDITS)
    circuit, region, burst = Circuit(block), block.region, block.requests.burst
    m = circuit.m
    circuit.free(region, block.start, block.credit, block.pause, burst.ready)
    circuit.assume(region.as_value() == circuit.past(region), when=~block.idle)

    asked, words = burst.valid & burst.ready, burst.payload.last_word + 1
    row = Signal.like(region.last_row)
    row_start = Signal.like(region.offset)
    words_done = Signal.like(region.last_word)
    with m.If(block.idle):
        m.d.sync += [row.eq(0), row_start.eq(region.offset), words_done.eq(0)]
    with m.Elif(asked & (words_done + words > region.last_word)):
        m.d.sync += [row.eq(row + 1), row_start.eq(row_start + region.pitch), words_done.eq(0)]
    with m.Elif(asked):
        m.d.sync += words_done.eq(words_done + words)

    def wrapped(offset: Value) -> Value:
        return offset[: len(row_start)]

    begins_row = circuit.in_state("walker", "BEGIN_ROW")
    has_burst = circuit.in_state("walker", "AWAIT_CREDITS", "ASK")
    in_row = has_burst | circuit.in_state("walker", "CUT_BURST")
    starts_in_place = burst.payload.offset == wrapped(row_start + words_done)
    circuit.claim("a burst is held", circuit.kept_until_taken(burst.valid, burst.ready, burst.payload))
    circuit.claim("a burst starts where the last one ended", starts_in_place, when=in_row)
    circuit.claim("a burst ends in its row", words_done + words <= region.last_word + 1, when=has_burst)
    circuit.claim("a burst is in a row of the region", row <= region.last_row, when=in_row | begins_row)
    circuit.claim("a burst crosses no boundary", stays_in_one_block(burst.payload), when=has_burst)

    # A credit stands for a place in a buffer, so no more can come back than have been used.
    unused = circuit.count("unused_credits", 7, block.credit, Mux(asked, words, 0), start=MOST_CREDITS)
    circuit.assume(unused < MOST_CREDITS, when=block.credit)
    circuit.claim("a burst has a credit for each word", words <= unused, when=burst.valid)

    # These tie the walker's registers to the plain count, so that the induction goes through.
    reaches_row_end = words_done + words == region.last_word + 1
    reaches_boundary = wrapped(burst.payload.offset + words)[:BURST_BITS] == 0
    credits = circuit["credits"] + circuit["earned"] + circuit["minus_spent"] + Mux(burst.valid, words, 0)
    rows_counted = (circuit["next_row"] == (row + 1)[: len(row)]) & (
        circuit["at_last_row"] == (row == region.last_row)
    )
    for holds, when in [
        (circuit["walker_state"] < 6, 1),
        (burst.valid == circuit.in_state("walker", "ASK"), 1),
        ((credits == unused) & (unused <= MOST_CREDITS), 1),
        ((circuit["next_row_offset"] == row_start) & (words_done == 0), begins_row),
        (circuit["next_row_offset"] == wrapped(row_start + region.pitch), in_row),
        (circuit["last_in_row"] + words_done == region.last_word, in_row),
        (Mux(circuit["ends_row"], reaches_row_end, reaches_boundary & ~reaches_row_end), has_burst),
        (rows_counted, in_row),
    ]:
        circuit.claim("the walker agrees with the count", holds, when)
    return circuit


def addresses() -> Circuit:
    """The memory has any place and size, and may stall for any time. The clients' bursts are inside it."""
    block = Master(SIZING, readers=2, writer_depths=[4, 4])
    circuit, axi = Circuit(block), block.axi
    circuit.free(block.page, block.urgent, axi.awready, axi.wready, axi.arready)
    memory_words = circuit.choice("memory_words", SIZING.offset.width)
    is_first_clock = ~circuit.past(1)
    place = Cat(block.page, memory_words)
    circuit.assume(place == circuit.past(place), when=~is_first_clock)
    start = block.page.shift_left(PAGE_BITS)
    end = start + memory_words * WORD_BYTES
    circuit.assume(end <= 1 << SIZING.address_bits)
    for client in (*block.readers, *block.writers):
        burst = client.requests.burst
        circuit.free(burst.valid, burst.payload, client.requests.eager)
        circuit.assume(circuit.kept_until_taken(burst.valid, burst.ready, burst.payload))
        circuit.assume(stays_in_one_block(burst.payload), when=burst.valid)
        circuit.assume(burst.payload.offset + burst.payload.last_word < memory_words, when=burst.valid)
    for writer in block.writers:
        circuit.free(writer.words.valid, writer.words.payload)

    for channel in ("ar", "aw"):
        valid, ready, address, last_word, name = (
            getattr(axi, channel + signal) for signal in ("valid", "ready", "addr", "len", "id")
        )
        size = (last_word + 1) * WORD_BYTES
        request = Cat(address, last_word, name)
        circuit.claim("an address is held", circuit.kept_until_taken(valid, ready, request))
        circuit.claim("a burst is of whole words", address[: SIZING.word_shift] == 0, when=valid)
        circuit.claim("a burst crosses no 4 KB", address[:PAGE_BITS] + size <= PAGE, when=valid)
        circuit.claim("a burst is in the memory", (address >= start) & (address + size <= end), when=valid)
    beat = Cat(axi.wdata, axi.wstrb, axi.wlast)
    circuit.claim("write data is held", circuit.kept_until_taken(axi.wvalid, axi.wready, beat))

    # With the proofs of the FIFO and of the write data, this gives each address its own words.
    is_new = axi.awvalid & ~circuit.past(axi.awvalid & ~axi.awready)
    is_ordered = circuit.past(circuit["data"]) == Cat(axi.awid, axi.awlen[:BURST_BITS])
    circuit.claim("each write has one order for its data", is_new == circuit.past(circuit["push"]))
    circuit.claim("the order is of the write's length", is_ordered, when=is_new)
    claim_no_overflow(circuit, "orders.")

    # For the induction: the burst in hand is one that a client asked for, and one channel is in use.
    burst, writes = burst_layout(SIZING)(circuit["burst"]), circuit["writes"]
    is_good = stays_in_one_block(burst) & (burst.offset + burst.last_word < memory_words)
    offering = circuit.in_state("address", "OFFER")
    circuit.claim("the burst in hand is good", is_good, when=~circuit.in_state("address", "CHOOSE"))
    circuit.claim("one channel is used", Cat(axi.arvalid, axi.awvalid) == Mux(offering, 1 << writes, 0))
    return circuit


def write_data() -> Circuit:
    """Follows one order, which the solver picks, and sees that `last` comes on the last of its words."""
    block = WriteBuffer(SIZING, depths=[4, 4])
    circuit, orders, o = Circuit(block), block.orders, block.o
    m = circuit.m
    circuit.free(orders.valid, orders.payload, o.ready)
    for words in block.words:
        circuit.free(words.valid, words.payload)

    ordered, sent = orders.valid & orders.ready, o.valid & o.ready
    words_owed = circuit.count("words_owed", 6, up=Mux(ordered, orders.payload.last_word + 1, 0), down=sent)
    following = Signal()
    last_word = Signal(BURST_BITS)
    words_before_last = Signal.like(words_owed)
    with m.If(~following & ordered & circuit.choice("pick")):
        m.d.sync += [following.eq(1), last_word.eq(orders.payload.last_word)]
        m.d.sync += words_before_last.eq(words_owed - sent + orders.payload.last_word)
    with m.Elif(following & sent):
        m.d.sync += [following.eq(words_before_last != 0), words_before_last.eq(words_before_last - 1)]

    # The claim is about the output. The induction needs it of every register on the way there too.
    stages = [
        (o.valid, o.payload.last),
        (~circuit["skid.spare_free"], circuit["skid.spare"][-1]),
        (circuit["i__valid"], circuit["outgoing_last"]),
        (circuit["fetched"], circuit["outgoing_last_1"]),
    ]
    ahead: Value = Const(0)
    for valid, last in stages:
        is_its_word = (
            following & valid & (ahead <= words_before_last) & (words_before_last <= ahead + last_word)
        )
        circuit.claim("last marks the last word", last == (ahead == words_before_last), when=is_its_word)
        ahead = ahead + valid

    sending, words_after = circuit["sending"], circuit["words_after"]
    circuit.claim("each word was ordered", words_owed == ahead + Mux(sending, words_after + 1, 0))
    circuit.claim("the count ends the burst", circuit["ends_burst"] == (words_after == 0), when=sending)
    is_in_hand = sending & (words_before_last == ahead + words_after)
    circuit.claim("the order is in hand or done", is_in_hand | (words_before_last < ahead), when=following)
    return circuit


PROOFS = {
    "walker": Proof(
        walker,
        fault_clocks=10,
        faults={"bursts are not cut": lambda circuit: circuit.override("last_word", BURST_WORDS - 1)},
    ),
    "addresses": Proof(
        addresses,
        fault_clocks=8,
        faults={"page is left out": lambda circuit: circuit.override("address", 0)},
    ),
    "write data": Proof(
        write_data,
        fault_clocks=8,
        faults={"early wlast": lambda circuit: circuit.override("outgoing_last", 1)},
    ),
}
