"""The FIFO, the skid buffer, the counter, the delay and the deep RAM, each alone in Amaranth's simulator."""

import random

import pytest
from amaranth.hdl import Module, Signal, signed
from amaranth.lib import data
from amaranth.sim import Simulator

from seamflow_hdl.lib.control import Counter, delayed
from seamflow_hdl.lib.deep_ram import DeepRam
from seamflow_hdl.lib.streams import Fifo, Skid

ITEMS = 200


def simulate(design, bench):
    simulator = Simulator(design)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def clocks_to_pass(design, offer, source_rate, sink_rate):
    """Send numbers through `design` at random moments, check them, and return the clocks that it took.

    `offer` sets the inputs for a clock, and returns whether the number goes in.
    """
    chance, received, clocks = random.Random(1), [], 0

    async def bench(context):
        nonlocal clocks
        sent = 0
        while len(received) < ITEMS and clocks < 20 * ITEMS:
            wanted = sent < ITEMS and chance.random() < source_rate
            sent += offer(context, sent, wanted, sent - len(received))
            context.set(design.o.ready, chance.random() < sink_rate)
            if context.get(design.o.valid & design.o.ready):
                received.append(context.get(design.o.payload))
            await context.tick()
            clocks += 1

    simulate(design, bench)
    assert received == list(range(ITEMS))
    return clocks


@pytest.mark.parametrize(("source_rate", "sink_rate"), [(1, 1), (1, 0.2), (0.3, 1), (0.6, 0.6)])
@pytest.mark.parametrize(("depth", "counted"), [(1, True), (8, True), (16, False)])
def test_a_fifo_keeps_every_item_in_order(depth, counted, source_rate, sink_rate):
    fifo = Fifo(8, depth)

    def offer(context, number, wanted, held):
        push = wanted and (held < depth if counted else context.get(fifo.room))
        context.set(fifo.push, push)
        context.set(fifo.data, number)
        return push

    clocks = clocks_to_pass(fifo, offer, source_rate, sink_rate)
    if depth == 8 and source_rate == sink_rate == 1:
        assert clocks == ITEMS + 4


@pytest.mark.parametrize(("places", "sink_rate"), [(1, 1), (2, 1), (1, 0.4), (2, 0.4)])
def test_a_skid_buffer_keeps_every_item_in_order(places, sink_rate):
    skid = Skid(8, places)

    def offer(context, number, wanted, held):
        context.set(skid.i.valid, wanted)
        context.set(skid.i.payload, number)
        return wanted and context.get(skid.i.ready)

    clocks = clocks_to_pass(skid, offer, 1, sink_rate)
    if sink_rate == 1:
        assert clocks == {1: 2 * ITEMS, 2: ITEMS + 1}[places]


@pytest.mark.parametrize(("first", "last"), [(0, 0), (0, 1), (0, 7), (1, 1), (1, 7), (2, 5)])
def test_a_counter_flags_its_last_count(first, last):
    m, step, clear = Module(), Signal(), Signal(init=1)
    counter = Counter(m, "item", first=first, last=Signal(3, init=last), step=step, clear=clear)

    async def bench(context):
        chance, count = random.Random(2), first
        for _ in range(200):
            await context.tick()
            assert context.get(counter.at_last) == (count == last)
            steps, clears = chance.random() < 0.7, chance.random() < 0.05
            context.set(step, steps)
            context.set(clear, clears)
            count = first if clears or (steps and count == last) else count + steps

    simulate(m, bench)


@pytest.mark.parametrize("clocks", [1, 3])
def test_a_delay_keeps_a_record_and_its_signs(clocks):
    m, record = Module(), Signal(data.StructLayout({"u": signed(5), "flag": 1}))
    late = delayed(m, "late", record, clocks)

    async def bench(context):
        for u in range(-8, 8):
            context.set(record.u, u)
            if u >= -8 + clocks:
                assert context.get(late.u) == u - clocks
            await context.tick()

    simulate(m, bench)


def test_a_delay_counts_only_the_enabled_clocks():
    m, value, enable = Module(), Signal(4), Signal()
    late = delayed(m, "late", value, 2, enable=enable)

    async def bench(context):
        for number in range(1, 8):
            context.set(value, number)
            context.set(enable, number in (2, 5))
            await context.tick()
        assert context.get(late) == 2

    simulate(m, bench)


@pytest.mark.parametrize("depth", [100, 4096, 4097, 4743])
def test_a_deep_ram_keeps_the_words_of_its_two_parts_apart(depth):
    ram = DeepRam(16, depth)
    addresses = [address for address in (0, 1, 99, 646, 4095, 4096, 4097, 4742) if address < depth]

    async def bench(context):
        context.set(ram.write, 1)
        for address in addresses:
            context.set(ram.write_address, address)
            context.set(ram.written, address + 1)
            await context.tick()
        context.set(ram.write, 0)
        for address in addresses:
            context.set(ram.read_address, address)
            await context.tick()
            context.set(ram.read_address, depth - 1 - address)
            assert context.get(ram.read) == address + 1

    simulate(ram, bench)
