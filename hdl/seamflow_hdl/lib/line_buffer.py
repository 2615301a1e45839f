"""The line buffer, which brings values to a raster that runs rows behind theirs."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

from amaranth.hdl import Cat, Mux
from amaranth.utils import ceil_log2

from . import device
from .packing import pack, unpack
from .pipeline import Timed, add_submodule
from .raster import Raster, raster_of
from .records import each, leaves, with_leaves
from .streams import ram

READ_LATENCY = device.BLOCK_RAM_LATENCY
SHORTEST_ROW = 4
"""Beats."""


def line_buffer(name: str, word: Timed, reader: Raster, time: int, depth: int) -> Timed:
    """The n-th beat of `reader` gets the n-th `word`, on its clock `time`. At most `depth` words are on their way."""
    bits, writer = len(word.value), raster_of(word)
    reader.cost.memory_bits += bits * depth
    depth = 1 << ceil_log2(depth)

    # A frugal pipeline has time to move a word in two parts, which trades width for a block's spare depth.
    fills_half_a_block = 2 * depth <= device.BLOCK_RAM_DEPTH and bits > device.BLOCK_RAM_WIDTH
    parts = 2 if reader.frugal and fills_half_a_block else 1
    width = math.ceil(bits / parts)
    memory = ram(width, parts * depth)
    add_submodule(reader.m, f"{name}_buffer", memory)
    write = memory.write_port()
    read = memory.read_port()

    first_read = time - (parts if reader.frugal else READ_LATENCY)
    writes = [writer.valid(word.time + part) for part in range(parts)]
    reads = [reader.valid(first_read + part) for part in range(parts)]
    written = word.value
    if parts == 2:
        written = Mux(writes[1], word.at(word.time + 1).value[width:], written)
    reader.m.d.comb += [
        write.addr.eq(Cat(writes[1:], writer.count(f"{name}_write_address", word.time, depth))),
        write.data.eq(written),
        write.en.eq(Cat(writes).any()),
        read.addr.eq(Cat(reads[1:], reader.count(f"{name}_read_address", first_read, depth))),
    ]
    if not reader.frugal:
        return reader.tap(read.data, time - 1).reg(f"{name}_buffered")

    # The RAM's own output holds the last part until the next beat's first read.
    reader.m.d.comb += read.en.eq(Cat(reads).any())
    last_part = reader.tap(read.data, time, hold=reader.interval - parts + 1, ns=device.BLOCK_NS)
    if parts == 1:
        return last_part
    first_part = replace(reader.tap(read.data, time - 1), name=f"{name}_first_part")
    return pack({"first": first_part, "last": last_part})


def carry[T](name: str, record: T, to: Raster, time: int = READ_LATENCY) -> T:
    """Bring values from earlier rasters to the same place in the picture of a later one, on its clock `time`."""
    by_source: dict[Raster, dict[str, Timed]] = defaultdict(dict)
    for path, value in leaves(record, name).items():
        by_source[raster_of(value)][path] = value
    carried: dict[str, Timed] = {}
    for values in by_source.values():
        carried |= _carried(name, values, to, max(time, READ_LATENCY))
    return with_leaves(record, (carried[path].named(path) for path in leaves(record, name)))


def _carried(name: str, values: dict[str, Timed], to: Raster, time: int) -> dict[str, Timed]:
    word = pack(values)
    lag = raster_of(word).lag
    clocks = (to.lag.clocks + time - READ_LATENCY) - (lag.clocks + word.time)
    beats = (to.lag.rows - lag.rows) * to.longest + to.lag.beats - lag.beats
    assert to.lag.rows > lag.rows and clocks > -SHORTEST_ROW, (
        "the shortest row must give the write time to land"
    )
    depth = beats + max(clocks, 0) // to.interval + 2
    return unpack(line_buffer(name, word, to, time, depth), values)


def follow(record: Any, to: Raster) -> Any:
    """Hand values straight to `to`, which runs one row behind their raster.

    That needs no buffer. Each beat of `to` gets the values of the place one row below its own.
    """

    def followed(value: Timed) -> Timed:
        time = to.lag.clocks - raster_of(value).lag.clocks + READ_LATENCY
        return value.at(time).seen_from(to, READ_LATENCY)

    return each(followed, record)
