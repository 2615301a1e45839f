"""The iCEBreaker's design: the systolic array, which loops over data terms that the host has put in its RAM.

The part has no room for the data term's divider, and the chip model needs it only once for each pair of frames.
The RAM has two halves, called planes, each with an entry for each pair of pixels. The host writes G, c and the
discounts to the plane of terms. The plane of progress holds the flow and the line units' state, and each pass updates
it in place, a few rows behind where it reads.
"""

import math
from dataclasses import dataclass
from enum import IntEnum

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, memory, wiring
from amaranth.utils import ceil_log2

from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config

from ..array import CONTROLS, array_job_layout
from ..core.registers import build_checksum
from ..lib.control import Counter, delayed
from .chip_array import ChipArray, progress_layout, terms_layout
from .link import WORD_BITS, design_signature

IDENTITY = int.from_bytes(b"SARR")


class Register(IntEnum):
    """Byte offsets. The first two can be read, and the others written."""

    IDENTITY = 0x00
    BUILD = 0x08
    TERM_ADDRESS = 0x10
    """The word of the plane of terms that is written next."""
    TERM_WORD = 0x14
    SIZE = 0x18
    CONTROLS = 0x1C
    RUN = 0x20
    """Starts the passes. `irq` is low until they have ended."""


RUN = data.StructLayout({"passes": 8, "from_rest": 1})
"""With `from_rest`, the first pass starts from zero, whatever the plane of progress holds."""


@dataclass(frozen=True)
class LoopLayout:
    """How a build lays out its RAM and its registers. The plane of progress starts at word 0."""

    config: Config

    @property
    def entry_words(self) -> int:
        """Words from one pair's entry to the next, in either plane. It is a power of two."""
        bits = max(progress_layout(self.config).size, terms_layout(self.config).size)
        return 1 << ceil_log2(math.ceil(bits / WORD_BITS))

    @property
    def plane_words(self) -> int:
        hardware = self.config.hardware
        return self.entry_words << ceil_log2(math.ceil(hardware.max_width / 2) * hardware.max_height)

    @property
    def size_layout(self) -> data.StructLayout:
        job = array_job_layout(self.config).members
        pairs = range(self.plane_words // self.entry_words + 1)
        return data.StructLayout({"columns": job["columns"], "height": job["height"], "pairs": pairs})

    @property
    def controls_layout(self) -> data.StructLayout:
        job = array_job_layout(self.config).members
        return data.StructLayout({name: job[name] for name in CONTROLS})


class ArrayLoop(wiring.Component):
    def __init__(self, config: Config) -> None:
        if not config.chip or config.hardware.median:
            raise InputError("this board has room only for the chip model, without a median")
        self.config, self.layout = config, LoopLayout(config)
        super().__init__(design_signature().flip())

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, peek = self.layout, self.peek
        m.submodules.array = array = ChipArray(self.config)
        size = Signal(layout.size_layout)
        controls = Signal(layout.controls_layout)
        run = Signal(RUN)
        term_address = Signal(range(layout.plane_words))
        settings = {Register.SIZE: size, Register.CONTROLS: controls, Register.RUN: run}
        host_writes = self._registers(m, settings | {Register.TERM_ADDRESS: term_address})
        with m.If(host_writes):
            m.d.sync += term_address.eq(term_address + 1)

        job = array.job
        m.d.comb += [job.payload.columns.eq(size.columns), job.payload.height.eq(size.height)]
        m.d.comb += [job.payload[name].eq(controls[name]) for name in CONTROLS]
        m.d.sync += job.valid.eq((run.passes != 0) & ~job.ready)
        m.d.comb += self.irq.eq(run.passes == 0)
        with m.If(job.ready):
            m.d.sync += [run.passes.eq(run.passes - 1), run.from_rest.eq(0)]

        # The RAM has one port. Results have it first, and the host uses it only while no pass runs.
        m.submodules.ram = ram = memory.Memory(
            shape=WORD_BITS, depth=2 * layout.plane_words, init=[], attrs={"ram_style": "huge"}
        )
        write = ram.write_port()
        read = ram.read_port()
        result_address, result_word = self._store(m, array)
        cell_address = self._fetch(m, array, read.data, size.pairs, run.from_rest)
        host_address = Mux(host_writes, layout.plane_words | term_address, peek.address)
        address = Signal(range(ram.depth))
        m.d.comb += [
            address.eq(Mux(job.valid, Mux(array.result.valid, result_address, cell_address), host_address)),
            write.addr.eq(address),
            write.data.eq(Mux(job.valid, result_word, self.lite.wdata)),
            write.en.eq(array.result.valid | host_writes),
            read.addr.eq(address),
            read.en.eq(~write.en),
            peek.word.eq(read.data),
        ]
        m.d.sync += peek.found.eq(peek.wanted & ~peek.found)
        return m

    def _registers(self, m: Module, settings: dict[Register, Signal]) -> Value:
        """Answer the link, which offers each request for one clock. Returns high as it writes a word of terms."""
        lite = self.lite
        m.d.comb += [lite.awready.eq(1), lite.wready.eq(1), lite.arready.eq(1), self.video.tready.eq(1)]
        m.d.sync += lite.rvalid.eq(lite.arvalid)
        m.d.comb += lite.rdata.eq(Mux(lite.araddr == Register.BUILD, build_checksum(self.config), IDENTITY))
        for offset, register in settings.items():
            with m.If(lite.awvalid & (lite.awaddr == offset)):
                m.d.sync += register.eq(lite.wdata)
        return lite.awvalid & (lite.awaddr == Register.TERM_WORD)

    def _store(self, m: Module, array: ChipArray) -> tuple[Value, Value]:
        """Take each result a word in every clock. Returns the word's address and the word."""
        result = array.result
        address = Signal(range(self.layout.plane_words), name="result_address")
        word_in_entry = address[: ceil_log2(self.layout.entry_words)]
        m.d.comb += result.ready.eq(word_in_entry.all())
        with m.If(~array.job.valid):
            m.d.sync += address.eq(0)
        with m.Elif(result.valid):
            m.d.sync += address.eq(address + 1)
        return address, result.payload.as_value().word_select(word_in_entry, WORD_BITS)

    def _fetch(self, m: Module, array: ChipArray, word: Value, pairs: Value, from_rest: Value) -> Value:
        """Gather each cell from its two entries, in the clocks that the results leave. Returns the address."""
        layout, cells, working = self.layout, array.cells, array.job.valid
        word_bits = ceil_log2(layout.entry_words)
        count = Signal(range(2 * layout.plane_words), name="words_read")
        word_in_entry, plane, pair = count[:word_bits], count[word_bits], count[word_bits + 1 :]

        gathering = Signal()
        reads = Signal()
        m.d.comb += reads.eq(gathering & ~array.result.valid)
        reads_last = reads & plane & word_in_entry.all()
        taken = cells.valid & cells.ready
        cell = Counter(m, "cell", first=1, last=pairs, step=taken, clear=~working)
        was_working = delayed(m, "was_working", working)
        with m.If(~working):
            m.d.sync += count.eq(0)
        with m.Elif(reads):
            m.d.sync += count.eq(count + 1)
        with m.If((working & ~was_working) | (taken & ~cell.at_last)):
            m.d.sync += gathering.eq(1)
        with m.Elif(reads_last):
            m.d.sync += gathering.eq(0)

        # Words are shifted in from the top, so the first that was read ends up lowest. The first
        # word of the next cell comes in two clocks after this one is taken, as the array needs.
        entries = Signal(data.ArrayLayout(WORD_BITS * layout.entry_words, 2), reset_less=True)
        is_blank = delayed(m, "is_blank", from_rest & ~plane)
        with m.If(delayed(m, "word_arrives", reads)):
            m.d.sync += entries.eq(Cat(entries.as_value()[WORD_BITS:], Mux(is_blank, 0, word)))
        m.d.sync += cells.valid.eq(delayed(m, "last_word_arrives", reads_last) | (cells.valid & ~cells.ready))
        m.d.comb += [cells.payload.before.eq(entries[0]), cells.payload.given.eq(entries[1])]
        return Cat(word_in_entry, pair, plane)
