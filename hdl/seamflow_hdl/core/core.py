"""The whole core: video in, and flow out to memory or to a stream."""

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from seamflow_golden.spec.config import Config

from ..engine import Engine
from ..lib.control import delayed
from .bus.master import Master
from .bus.ports import boot_signature, lite_signature, memory_signature, result_signature, video_signature
from .control.allocator import Allocator
from .control.register_file import RegisterFile
from .control.results import Results
from .control.sequencer import Sequencer
from .intake.framing import FAULTS, Framing
from .intake.pyramid import PYRAMID_WORDS, Pyramid
from .layout import PAGE_BITS
from .passes.collector import writer_depths
from .passes.mover import Mover
from .registers import settings
from .sizing import Sizing


class Core(wiring.Component):
    """Turns each two consecutive frames into a result.

    docs/integration.md describes the ports, and docs/core.md follows a frame through the blocks:

        s_axis -> Framing -> Pyramid --frames--> Sequencer --tasks--> Mover <-> Engine
                                |                                      | +----> m_axis
                                +--------------- Master ---------------+------> m_axi

    A design with little memory saves cells with fewer `address_bits`.
    """

    def __init__(self, config: Config, address_bits: int = 32) -> None:
        self.sizing = sizing = Sizing(config, address_bits)
        super().__init__(
            {
                "s_axis": In(video_signature()),
                "m_axis": Out(result_signature(sizing)),
                "s_axil": In(lite_signature()),
                "m_axi": Out(memory_signature(sizing)),
                "irq": Out(1),
                "result_valid": Out(1),
                "result_address": Out(address_bits),
                "result_release": In(1),
                "boot": In(boot_signature(sizing)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizing = self.sizing
        m.submodules.registers = registers = RegisterFile(sizing)
        m.submodules.allocator = allocator = Allocator(sizing)
        m.submodules.framing = framing = Framing(sizing)
        m.submodules.pyramid = pyramid = Pyramid(sizing)
        m.submodules.sequencer = sequencer = Sequencer(sizing)
        m.submodules.mover = mover = Mover(sizing)
        m.submodules.engine = engine = Engine(sizing.config)
        depths = [PYRAMID_WORDS, *writer_depths(sizing).values()]
        m.submodules.master = master = Master(sizing, len(mover.readers), depths)

        for one, other in [
            (wiring.flipped(self.s_axil), registers.bus),
            (wiring.flipped(self.boot), registers.boot),
            (wiring.flipped(self.s_axis), framing.video),
            (framing.o, pyramid.video),
            (pyramid.frames, sequencer.frames),
            (sequencer.task, mover.task),
            (mover.engine, engine),
            (mover.streamed, wiring.flipped(self.m_axis)),
            *zip(mover.readers, master.readers, strict=True),
            *zip([pyramid.bus, *mover.writers], master.writers, strict=True),
            (master.axi, wiring.flipped(self.m_axi)),
        ]:
            wiring.connect(m, one, other)

        geometry = allocator.geometry
        refused = allocator.impossible | allocator.too_wide_to_stream
        m.d.comb += [block.running.eq(allocator.running) for block in (framing, pyramid, sequencer, mover)]
        m.d.comb += [
            # A frame stays in the pyramid's queue for as long as the sequencer works on it.
            allocator.quiet.eq(pyramid.idle),
            framing.last_column.eq(geometry.last_column),
            framing.last_row.eq(geometry.last_row),
            framing.never_stall.eq(registers.control.drop | refused),
            pyramid.geometry.eq(geometry),
            pyramid.dropping.eq(registers.control.drop),
            pyramid.bus_is_light.eq(sequencer.task.valid & ~sequencer.task.payload.stored),
            sequencer.geometry.eq(geometry),
            sequencer.starting.eq(allocator.starting),
            sequencer.failed.eq(master.read_failed | Cat(writer.failed for writer in mover.writers).any()),
            mover.spoilt.eq(sequencer.spoilt),
            master.page.eq(geometry.page),
            master.urgent.eq(pyramid.urgent),
        ]
        self._apply_registers(m, registers, allocator, sequencer)
        self._offer_results(m, registers, allocator, sequencer)

        # This one register outlives a reset, to tell whether the reset cost any work.
        was_busy = delayed(m, "was_busy", framing.in_frame | ~pyramid.idle, enable=~registers.fresh)
        errors, status = registers.errors, registers.status
        m.d.comb += [getattr(errors, fault).eq(getattr(framing, fault)) for fault in FAULTS]
        m.d.comb += [
            errors.overrun.eq(framing.overflowed | pyramid.dropped),
            errors.bus.eq(sequencer.failed | pyramid.bus.failed),
            errors.geometry.eq(allocator.impossible | sequencer.skipped),
            errors.interrupted.eq(registers.fresh & was_busy),
            errors.bus_timeout.eq(master.stalled),
            errors.stream_too_wide.eq(allocator.too_wide_to_stream),
            status.running.eq(allocator.running),
            status.stopped.eq(allocator.stopped),
            status.bus_stalled.eq(master.stalled),
            registers.cycles.value.eq(sequencer.working),
            registers.frames.value.eq(pyramid.stored),
            registers.results.value.eq(sequencer.finished),
            registers.saturations.value.eq(mover.saturated),
        ]
        frames_dropped = Signal(2)
        m.d.sync += frames_dropped.eq(framing.overflowed + pyramid.dropped)
        m.d.comb += registers.dropped.value.eq(frames_dropped)
        return m

    def _apply_registers(
        self, m: Module, registers: RegisterFile, allocator: Allocator, sequencer: Sequencer
    ) -> None:
        request = allocator.request
        m.d.comb += [
            allocator.enable.eq(registers.control.enable),
            request.width.eq(registers.frame_size.width),
            request.height.eq(registers.frame_size.height),
            request.grid.eq(registers.grid.value),
            request.stream.eq(registers.control.stream),
            request.page.eq(registers.memory_address.page),
            request.pages.eq(registers.memory_size.pages),
            request.spares_allowed.eq(registers.spares_allowed),
            sequencer.freeze.eq(registers.control.freeze),
        ]
        for name, register in settings(self.sizing.config).items():
            fields = getattr(registers, name)
            for label in register.fields:
                m.d.comb += sequencer.settings[name][label].eq(getattr(fields, label))

    def _offer_results(
        self, m: Module, registers: RegisterFile, allocator: Allocator, sequencer: Sequencer
    ) -> None:
        """Show the oldest result in memory on the ports and in the registers, and drive `irq`."""
        geometry, control = allocator.geometry, registers.control
        m.submodules.results = results = Results()
        start = geometry.page.shift_left(PAGE_BITS)
        second_start = delayed(m, "second_start", start + geometry.flow[1].shift_left(self.sizing.word_shift))
        m.d.comb += [
            results.starting.eq(allocator.starting),
            results.streamed.eq(geometry.streamed),
            results.finished.eq(sequencer.finished),
            results.release.eq(self.result_release | registers.command.release),
            sequencer.result_slot.eq(results.next_slot),
            sequencer.slot_is_held.eq(results.both_held),
            self.result_valid.eq(results.any_held),
            self.result_address.eq(Mux(results.oldest_slot, second_start, start)),
            registers.status.result.eq(self.result_valid),
            registers.result_address.value.eq(self.result_address),
        ]
        result_interrupt = control.result_interrupt & self.result_valid
        error_interrupt = control.error_interrupt & registers.any_error
        m.d.sync += self.irq.eq(result_interrupt | error_interrupt)
