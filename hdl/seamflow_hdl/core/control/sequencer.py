"""Takes each pair of frames through its levels, passes and strips."""

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.controls import level_controls, shared_controls

from ...engine.ports import controls_layout
from ...lib.control import Settling
from ..intake.pyramid import FRAME
from ..registers import settings
from ..sizing import Sizing


def settings_layout(config: Config) -> data.StructLayout:
    """The setting registers, each with its fields."""
    return data.StructLayout(
        {
            name: data.StructLayout({label: Shape(f.bits, f.signed) for label, f in register.fields.items()})
            for name, register in settings(config).items()
        }
    )


def task_layout(sizing: Sizing) -> data.StructLayout:
    """One pass over one strip. Columns are those of the level, and planes are given by their offsets."""
    return data.StructLayout(
        {
            "level": range(sizing.levels),
            "last_column": sizing.column,
            "last_row": sizing.row,
            # The strip covers origin to origin + span, and keeps kept_origin to kept_origin + kept_span.
            "origin": sizing.column,
            "span": sizing.strip_column,
            "kept_origin": sizing.column,
            "kept_span": sizing.strip_column,
            "leftmost": 1,
            "rightmost": 1,
            **dict.fromkeys(("first", "second", "prior", "flow", "marks"), sizing.offset),
            # The pass starts from zero; or from the next coarser level.
            "from_rest": 1,
            "from_coarser": 1,
            # The pass makes the result.
            "final": 1,
            "controls": controls_layout(sizing.config),
        }
    )


class Sequencer(wiring.Component):
    """`task` holds until it is accepted, which means done. A failed or stopped pair gives no result.

    Passes write to the scratch plane and the result's own in turn, such that the last writes the result.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "plan": In(sizing.plan_layout),
                "starting": In(1),
                "running": In(1),
                "settings": In(settings_layout(sizing.config)),
                "freeze": In(1),
                "frames": In(stream.Signature(FRAME)),
                "task": Out(stream.Signature(task_layout(sizing))),
                "failed": In(1),
                # The oldest result that has not been released.
                "result_valid": Out(1),
                "result_slot": Out(1),
                "release": In(1),
                "finished": Out(1),
                "cramped": Out(1),
                "working": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizing, config, plan, task = self.sizing, self.sizing.config, self.plan, self.task.payload
        settle = Settling(m)
        first_slot, second_slot = (
            Signal(FRAME["slot"].shape, name=name) for name in ("first_slot", "second_slot")
        )
        result_slot, to_result, first_pass, warm, spoiled = (
            Signal(name=name) for name in ("new_result_slot", "to_result", "first_pass", "warm", "spoiled")
        )
        level, pass_number = Signal(range(sizing.levels)), Signal(8)

        in_use = Signal(settings_layout(config), reset_less=True)
        with m.If(~self.working & ~self.freeze | self.starting):
            m.d.sync += in_use.eq(self.settings)
        levels = [in_use[f"level{index}"] for index in range(sizing.levels)]
        ours = levels[0]
        coarsest: Value = Const(0)
        if sizing.levels > 1:
            ours = ours.shape()(settle("ours", Cat(levels).word_select(level, ours.shape().size)))
        if not config.chip:
            wanted = settle("wanted", Mux(in_use.levels.value == 0, 0, in_use.levels.value - 1), 4)
            limited = settle("limited", wanted > plan.coarsest)
            coarsest = settle("coarsest", Mux(limited, plan.coarsest, wanted), level.shape())
        odd_passes = Cat(each.passes[0] & (coarsest >= index) for index, each in enumerate(levels))
        odd_total = settle("odd_total", odd_passes.xor())
        cramped = settle("cramped", (levels[0].passes != 1) & ~plan.roomy)
        last_pass = settle("last_pass", pass_number == ours.passes)
        m.d.comb += [task.controls[name].eq(in_use[name].value) for name in shared_controls(config)]
        m.d.comb += [task.controls[name].eq(ours[name]) for name in level_controls(config)]

        last_column, last_row = plan.last_column, plan.last_row
        first, second = (
            settle("first_image", plan.image[first_slot]),
            settle("second_image", plan.image[second_slot]),
        )
        if sizing.levels > 1:
            last_column, last_row = (
                settle("last_column", last_column >> level),
                settle("last_row", last_row >> level),
            )
            within = settle("within", plan.level[level])
            first, second = settle("first", first + within), settle("second", second + within)
        # With nothing to start from, a pass reads the previous result, which is sure to be large enough.
        opening = settle("opening", first_pass & (level == coarsest))
        result_flow = plan.flow[result_slot]
        prior = Mux(opening, plan.flow[~result_slot], Mux(to_result, plan.scratch, result_flow))
        m.d.comb += [
            task.level.eq(level),
            task.last_column.eq(last_column),
            task.last_row.eq(last_row),
            task.first.eq(first),
            task.second.eq(second),
            task.prior.eq(settle("prior", prior)),
            task.flow.eq(settle("flow", Mux(to_result, result_flow, plan.scratch))),
            task.marks.eq(settle("marks", plan.marks[result_slot])),
            task.from_rest.eq(
                settle("from_rest", opening & ~(warm & in_use.keep_state.value if config.chip else 0))
            ),
            task.from_coarser.eq(settle("from_coarser", first_pass & ~opening)),
            task.final.eq(settle("final", last_pass & (level == 0))),
        ]
        next_strip = self._strips(m, settle)
        full = self._results(m)

        waiting = Signal()
        settled = settle.settled(waiting)
        m.d.sync += [self.finished.eq(0), self.cramped.eq(0), spoiled.eq(spoiled | self.failed)]
        with m.If(self.finished):
            m.d.sync += result_slot.eq(~result_slot)
        with m.If(self.starting):
            m.d.sync += result_slot.eq(0)
        with m.FSM(name="sequencer"):
            with m.State("IDLE"):
                m.d.comb += [self.idle.eq(1), self.frames.ready.eq(1)]
                m.d.sync += self.working.eq(0)
                with m.If(self.frames.valid):
                    m.d.sync += [first_slot.eq(second_slot), second_slot.eq(self.frames.payload.slot)]
                    with m.If(self.frames.payload.follows):
                        m.next = "AWAIT_SLOT"
                    with m.Else():
                        m.d.sync += warm.eq(0)
            with m.State("AWAIT_SLOT"):
                with m.If(~self.running):
                    m.next = "IDLE"
                with m.Elif(~full):
                    m.d.sync += [self.working.eq(1), spoiled.eq(0)]
                    m.next = "BEGIN"
            with m.State("BEGIN"):
                m.d.comb += waiting.eq(~settled)
                m.d.sync += [level.eq(coarsest), to_result.eq(odd_total), pass_number.eq(1), first_pass.eq(1)]
                with m.If(settled & cramped):
                    m.d.sync += [self.cramped.eq(1), warm.eq(0)]
                    m.next = "IDLE"
                with m.Elif(settled):
                    m.next = "PREPARE"
            with m.State("PREPARE"):
                m.d.comb += waiting.eq(1)
                with m.If(settled):
                    m.d.sync += self.task.valid.eq(1)
                    m.next = "TASK"
            with m.State("TASK"), m.If(self.task.ready):
                m.d.sync += self.task.valid.eq(0)
                m.next = "NEXT"
            with m.State("NEXT"):
                m.d.comb += next_strip.eq(1)
                m.next = "PREPARE"
                with m.If(task.rightmost):
                    m.d.sync += [to_result.eq(~to_result), first_pass.eq(last_pass)]
                    m.d.sync += [
                        pass_number.eq(Mux(last_pass, 1, pass_number + 1)),
                        level.eq(level - last_pass),
                    ]
                with m.If(spoiled | ~self.running):
                    m.d.sync += warm.eq(0)
                    m.next = "IDLE"
                with m.Elif(task.rightmost & task.final):
                    m.d.sync += [self.finished.eq(1), warm.eq(1)]
                    m.next = "IDLE"
        return m

    def _strips(self, m: Module, settle: Settling) -> Signal:
        """Fill in the task's strip, and return a strobe that moves to the next, or back to the leftmost.

        Strips meet on bus words, so no word of any plane is written twice or in part.
        """
        sizing, task, advance = self.sizing, self.task.payload, Signal()
        if not sizing.strips:
            m.d.comb += [task.span.eq(task.last_column), task.kept_span.eq(task.last_column)]
            m.d.comb += [task.leftmost.eq(1), task.rightmost.eq(1)]
            return advance
        strip, halo = sizing.config.hardware.strip, sizing.config.halo
        outer, inner = sizing.kept_columns
        leftmost = Signal(init=1)
        kept_words = Signal(sizing.column.width - sizing.word_shift)
        kept_origin = kept_words.shift_left(sizing.word_shift)
        origin = settle("origin", Mux(leftmost, 0, kept_origin - halo), sizing.column)
        remaining = settle("remaining", task.last_column - origin, sizing.column)
        rightmost = settle("rightmost", remaining < strip)
        span = Mux(rightmost, remaining, Mux(leftmost, outer + halo - 1, inner + 2 * halo - 1))
        kept_remaining = settle("kept_remaining", task.last_column - kept_origin, sizing.column)
        kept_span = Mux(rightmost, kept_remaining, Mux(leftmost, outer - 1, inner - 1))
        m.d.comb += [
            task.origin.eq(origin),
            task.span.eq(settle("span", span, sizing.strip_column)),
            task.kept_origin.eq(kept_origin),
            task.kept_span.eq(settle("kept_span", kept_span, sizing.strip_column)),
            task.leftmost.eq(leftmost),
            task.rightmost.eq(rightmost),
        ]
        with m.If(advance & rightmost | ~self.working):
            m.d.sync += [leftmost.eq(1), kept_words.eq(0)]
        with m.Elif(advance):
            words = Mux(leftmost, outer >> sizing.word_shift, inner >> sizing.word_shift)
            m.d.sync += [leftmost.eq(0), kept_words.eq(kept_words + words)]
        return advance

    def _results(self, m: Module) -> Signal:
        """Count the results that the host still holds, and return whether it holds both."""
        full = Signal()
        released = self.release & self.result_valid
        with m.If(released):
            m.d.sync += self.result_slot.eq(~self.result_slot)
        with m.If(self.finished & ~released):
            m.d.sync += [self.result_valid.eq(1), full.eq(self.result_valid)]
        with m.Elif(released & ~self.finished):
            m.d.sync += [self.result_valid.eq(full), full.eq(0)]
        with m.If(self.starting):
            m.d.sync += [self.result_valid.eq(0), full.eq(0), self.result_slot.eq(0)]
        return full
