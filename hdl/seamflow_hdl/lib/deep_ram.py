"""A RAM that is several blocks deep, with as little logic behind their slow outputs as can be."""

from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from . import device
from .control import delayed
from .streams import ram


class DeepRam(wiring.Component):
    """`read` is the word that was at `read_address` a clock earlier.

    Synthesis would stack whole blocks, and choose among all their outputs. A depth that is a power of two needs
    no such choice, as each block can hold a few bits of every word. So the RAM has one such part, and a second
    for the words that are left.
    """

    def __init__(self, bits: int, depth: int) -> None:
        self.bits, self.depth = bits, depth
        super().__init__(
            {
                "write": In(1),
                "write_address": In(range(depth)),
                "written": In(bits),
                "read_address": In(range(depth)),
                "read": Out(bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        main_depth = 1 << self.depth.bit_length() - 1
        main_blocks = self.bits * main_depth / (device.BLOCK_RAM_DEPTH * device.BLOCK_RAM_WIDTH)
        # With two blocks or fewer in the main part, the split would gain little and could cost a block.
        if main_depth == self.depth or main_blocks <= 2:
            m.d.comb += self.read.eq(self._part(m, "words", self.depth, self.write))
            return m

        writes_rest = self.write_address[-1]
        main = self._part(m, "main", main_depth, self.write & ~writes_rest)
        rest = self._part(m, "rest", self.depth - main_depth, self.write & writes_rest)
        reads_rest = delayed(m, "reads_rest", self.read_address[-1])
        m.d.comb += self.read.eq(Mux(reads_rest, rest, main))
        return m

    def _part(self, m: Module, name: str, depth: int, writes: Value) -> Signal:
        """A RAM that heeds only the low bits of each address. Returns what it reads."""
        m.submodules[name] = part = ram(self.bits, depth)
        write, read = part.write_port(), part.read_port()
        m.d.comb += [write.en.eq(writes), write.addr.eq(self.write_address), write.data.eq(self.written)]
        m.d.comb += read.addr.eq(self.read_address)
        return read.data
