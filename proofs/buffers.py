"""No queue loses a beat: the FIFO itself, the two stream ports, and the engine's entrance."""

from unittest import mock

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from formal import Circuit, Proof
from small import CONFIG, SIZING

from seamflow_hdl.core.intake import framing
from seamflow_hdl.core.passes.result_stream import ResultStream
from seamflow_hdl.engine.entrance import SETUP_CLOCKS, Entrance
from seamflow_hdl.engine.ports import job_layout
from seamflow_hdl.lib.raster import Framing, Lag
from seamflow_hdl.lib.streams import Fifo

ITEM_BITS = 3


def items_in_ram(circuit: Circuit, fifo: str) -> Value:
    """`level` counts a push one clock late, and is one less than the items that it has counted."""
    return circuit[f"{fifo}level"] + 1 + circuit[f"{fifo}pushed"]


def claim_no_overflow(circuit: Circuit, fifo: str) -> None:
    """By the proof of the FIFO, that is all that it takes for no beat to be lost."""
    depth = 1 << len(circuit[f"{fifo}head"])
    circuit.claim("the level is in range", circuit[f"{fifo}level"] >= -1)
    circuit.claim("the queue is never full", items_in_ram(circuit, fifo) < depth)


def fifo() -> Circuit:
    """Follows one item, which the solver picks, from its push to the output."""
    block = Fifo(ITEM_BITS, depth=8)
    circuit, o = Circuit(block), block.o
    m = circuit.m
    circuit.free(block.push, block.data, o.ready)
    in_ram, fetched = items_in_ram(circuit, ""), circuit["fetched"]
    circuit.assume(in_ram < block.depth, when=block.push)

    leaves = o.valid & o.ready
    inside = circuit.count("inside", 5, up=block.push, down=leaves)
    circuit.claim("the output is held", circuit.kept_until_taken(o.valid, o.ready, o.payload))
    circuit.claim("no item is lost or made up", inside == in_ram + fetched + o.valid)
    circuit.claim("the level is in range", (circuit["level"] >= -1) & (in_ram <= block.depth))
    circuit.claim("the pointers agree with the level", (circuit["tail"] + in_ram)[:3] == circuit["head"])

    following = Signal()
    item = Signal(ITEM_BITS)
    ahead = Signal.like(inside)
    with m.If(~following & block.push & circuit.choice("pick")):
        m.d.sync += [following.eq(1), item.eq(block.data), ahead.eq(inside - leaves)]
    with m.Elif(following & leaves):
        m.d.sync += [following.eq(ahead != 0), ahead.eq(ahead - 1)]
    stored = circuit.ram_word("ram", (circuit["tail"] + ahead - o.valid - fetched)[:3], ITEM_BITS)
    ram_output = circuit.ram_output("ram")
    found = Mux(ahead < o.valid, o.payload, Mux(ahead < o.valid + fetched, ram_output, stored))
    circuit.claim("an item keeps its value and its place", (found == item) & (ahead < inside), when=following)
    return circuit


def result_port() -> Circuit:
    block = ResultStream(SIZING)
    circuit, o = Circuit(block), block.o
    circuit.free(block.last_row, block.clear, block.running, block.spoilt)
    circuit.free(block.push, block.pair, block.ends_row, o.tready)
    # The collector sees `room` through a register. No task starts in the clock in which the core does.
    circuit.assume(circuit.past(block.room), when=block.push)
    circuit.assume(circuit.past(block.running), when=block.push & block.running)

    beat = Cat(o.tdata, o.tuser, o.tlast)
    circuit.claim("a beat is held", circuit.kept_until_taken(o.tvalid, o.tready, beat))
    claim_no_overflow(circuit, "queue.")
    spare = circuit["in_result"] + circuit["push"]
    circuit.claim("there is a place for the last beat", items_in_ram(circuit, "queue.") + spare < 16)
    return circuit


def video_port() -> Circuit:
    block = framing.Framing(SIZING)
    # With the shortest queue, a planted fault shows within a few dozen clocks.
    with mock.patch.object(framing, "BUFFER_WORDS", 1), mock.patch.object(framing, "ceil_log2", lambda _: 4):
        circuit = Circuit(block)
    video = block.video
    circuit.free(video.tvalid, video.tdata, video.tuser, video.tlast, block.o.ready)
    circuit.free(block.last_column, block.last_row, block.running, block.never_stall)
    claim_no_overflow(circuit, "queue.")
    was_allowed_to_drop = circuit.past(block.never_stall, 3)
    circuit.claim("nothing is dropped unless that is allowed", was_allowed_to_drop, when=block.overflowed)
    return circuit


def entrance() -> Circuit:
    """Any jobs, with a stand-in for the pipeline that may take any time over each result."""
    m = Module()
    job = stream.Signature(job_layout(CONFIG)).create()
    source = stream.Signature(ITEM_BITS).create()
    result = stream.Signature(ITEM_BITS).create()
    arrives = Signal()
    block = Entrance(m, CONFIG, job)
    block.join([source])
    far_end = block.raster.behind("far_end", Framing(arrives, Const(0), Const(0)), Lag(rows=1))
    block.leave(far_end.tap(source.payload), result)

    circuit = Circuit(m)
    circuit.free(job.valid, job.payload, source.valid, source.payload, result.ready, arrives)
    # Once the pipeline has filled, each beat that enters pushes out one result.
    on_their_way = circuit.count("on_their_way", 5, up=circuit["entered"] & ~circuit["filling"], down=arrives)
    circuit.assume(on_their_way != 0, when=arrives)

    depth, promised = 1 << len(circuit["results.head"]), circuit["promised"]
    in_queue = items_in_ram(circuit, "results.") + circuit["results.fetched"] + result.valid
    circuit.claim("the level is in range", circuit["results.level"] >= -1)
    circuit.claim("each result has a credit", promised == on_their_way + in_queue + circuit["delivered"])
    circuit.claim("no more is promised than the queue holds", promised <= depth)
    circuit.claim("each result is queued", circuit["push"] == arrives)
    between_jobs = circuit.in_state("phase", "DONE", "WAIT", "START")
    circuit.claim("a job ends only when its results have left", promised == 0, when=between_jobs)

    # For the induction: the flags agree with the phase.
    for flag, phase in {"start": "START", "running": "RUN", "flushing": "FLUSH"}.items():
        circuit.claim("a flag agrees with the phase", circuit[flag] == circuit.in_state("phase", phase))
    circuit.claim("the phase exists", between_jobs | circuit.in_state("phase", "RUN", "FLUSH", "DRAIN"))
    is_emptying = circuit.in_state("phase", "WAIT") & (circuit["clocks_to_wait"] >= SETUP_CLOCKS)
    circuit.claim("no job starts before the pipeline is empty", circuit["emptied"] | is_emptying)
    return circuit


PROOFS = {
    "fifo": Proof(fifo, fault_clocks=8, faults={"one address": lambda circuit: circuit.override("head", 0)}),
    "result port": Proof(
        result_port,
        fault_clocks=10,
        faults={"ignores tready": lambda circuit: circuit.override("o__ready", 1)},
    ),
    "video port": Proof(
        video_port,
        fault_clocks=26,
        faults={"never stalls": lambda circuit: circuit.override("video__tready", 1)},
    ),
    "entrance": Proof(
        entrance,
        fault_clocks=34,
        faults={"endless credit": lambda circuit: circuit.override("has_room", 1)},
    ),
}
