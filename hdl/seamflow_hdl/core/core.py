"""The whole core: video in, flow in memory out."""

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from seamflow_golden.spec.config import Config

from ..engine import Engine
from ..lib.control import delayed
from .bus.master import Master
from .bus.ports import boot_signature, lite_signature, memory_signature, video_signature
from .control.planner import Planner
from .control.register_file import RegisterFile
from .control.sequencer import Sequencer
from .intake.framing import FAULTS, Intake
from .intake.pyramid import Pyramid
from .layout import PAGE_BITS
from .passes.mover import Mover
from .registers import settings
from .sizing import Sizing


class Core(wiring.Component):
    """Turns each pair of consecutive frames into a result in memory. docs/integration.md describes the ports.

        s_axis -> Intake -> Pyramid --frames--> Sequencer --tasks--> Mover <-> Engine
                               |                                       |
                               +--------------- Master ----------------+--> m_axi

    A design with little memory saves cells with fewer `address_bits`.
    """

    def __init__(self, config: Config, address_bits: int = 32) -> None:
        self.sizing = sizing = Sizing(config, address_bits)
        super().__init__(
            {
                "s_axis": In(video_signature()),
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
        m.submodules.planner = planner = Planner(sizing)
        m.submodules.intake = intake = Intake(sizing)
        m.submodules.pyramid = pyramid = Pyramid(sizing)
        m.submodules.sequencer = sequencer = Sequencer(sizing)
        m.submodules.mover = mover = Mover(sizing)
        m.submodules.engine = engine = Engine(sizing.config)
        writers = [pyramid.bus, *mover.writers]
        m.submodules.master = master = Master(sizing, len(mover.readers), len(writers))

        for one, other in [
            (wiring.flipped(self.s_axil), registers.bus),
            (wiring.flipped(self.boot), registers.boot),
            (wiring.flipped(self.s_axis), intake.video),
            (intake.o, pyramid.video),
            (pyramid.frames, sequencer.frames),
            (sequencer.task, mover.task),
            (mover.engine, engine),
            *zip(mover.readers, master.readers, strict=True),
            *zip(writers, master.writers, strict=True),
            (master.axi, wiring.flipped(self.m_axi)),
        ]:
            wiring.connect(m, one, other)

        plan, control = planner.plan, registers.control
        m.d.comb += [
            planner.enable.eq(control.enable),
            planner.width.eq(registers.frame_size.width),
            planner.height.eq(registers.frame_size.height),
            planner.page.eq(registers.memory_address.page),
            planner.pages.eq(registers.memory_size.pages),
            planner.quiet.eq(pyramid.idle & sequencer.idle),
            intake.last_column.eq(plan.last_column),
            intake.last_row.eq(plan.last_row),
            intake.never_stall.eq(control.drop | planner.refused),
            pyramid.plan.eq(plan),
            sequencer.plan.eq(plan),
            sequencer.starting.eq(planner.starting),
            sequencer.freeze.eq(control.freeze),
            sequencer.failed.eq(master.read_failed | Cat(writer.failed for writer in mover.writers).any()),
            master.page.eq(plan.page),
        ]
        m.d.comb += [block.running.eq(planner.running) for block in (intake, pyramid, sequencer)]
        for name, register in settings(sizing.config).items():
            fields = getattr(registers, name)
            m.d.comb += [
                sequencer.settings[name][label].eq(getattr(fields, label)) for label in register.fields
            ]

        start = plan.page.shift_left(PAGE_BITS)
        second_result = delayed(m, "second_result", start + plan.flow[1].shift_left(sizing.word_shift))
        m.d.comb += [
            self.result_valid.eq(sequencer.result_valid),
            self.result_address.eq(Mux(sequencer.result_slot, second_result, start)),
            sequencer.release.eq(self.result_release | registers.command.release),
        ]
        m.d.sync += self.irq.eq(
            control.result_interrupt & sequencer.result_valid | control.error_interrupt & registers.any_error
        )

        # This one register outlives a reset, to tell whether the reset cost any work.
        was_busy = Signal(reset_less=True)
        with m.If(~registers.fresh):
            m.d.sync += was_busy.eq(intake.in_frame | ~planner.quiet)
        m.d.comb += [getattr(registers.errors, fault).eq(getattr(intake, fault)) for fault in FAULTS]
        m.d.comb += [
            registers.errors.bus.eq(sequencer.failed | pyramid.bus.failed),
            registers.errors.geometry.eq(planner.refused | sequencer.cramped),
            registers.errors.interrupted.eq(registers.fresh & was_busy),
            registers.status.running.eq(planner.running),
            registers.status.stopped.eq(planner.stopped),
            registers.status.result.eq(sequencer.result_valid),
            registers.result_address.value.eq(self.result_address),
            registers.cycles.value.eq(sequencer.working),
            registers.frames.value.eq(delayed(m, "frame_taken", pyramid.frames.valid & pyramid.frames.ready)),
            registers.results.value.eq(sequencer.finished),
            registers.dropped.value.eq(intake.overrun),
            registers.saturations.value.eq(mover.saturated),
        ]
        return m
