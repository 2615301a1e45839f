"""Takes each two consecutive frames through their levels, passes and strips."""

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.controls import level_controls, shared_controls

from ...lib.control import Settling, delayed
from ..intake.slots import frame_layout
from ..passes.task import task_layout
from ..registers import settings
from ..sizing import Sizing
from .strips import choose_strips


def settings_layout(config: Config) -> data.StructLayout:
    """The setting registers, each with its fields."""
    return data.StructLayout(
        {
            name: data.StructLayout(
                {label: Shape(field.bits, field.signed) for label, field in register.fields.items()}
            )
            for name, register in settings(config).items()
        }
    )


class Sequencer(wiring.Component):
    """Gives the mover one task after another, from the coarsest level down to the grid's.

    Both of its streams are accepted when they are done with: a task once the mover has carried it out, and a
    frame once the result that ends on it is finished. After a bus error or a stop, the result is given up.

    Passes write to the scratch plane and to the result's own plane in turn, such that the last pass writes
    the result.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "geometry": In(sizing.geometry_layout),
                "starting": In(1),
                "running": In(1),
                "settings": In(settings_layout(sizing.config)),
                "freeze": In(1),
                "frames": In(stream.Signature(frame_layout(sizing))),
                "task": Out(stream.Signature(task_layout(sizing))),
                "result_slot": In(1),
                "slot_is_held": In(1),
                # A read or write of a task has failed; and that has happened to the result in hand.
                "failed": In(1),
                "spoilt": Out(1),
                "finished": Out(1),
                # A result was skipped, as its settings do not suit the memory or the grid.
                "skipped": Out(1),
                "working": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizing, config, geometry, task = self.sizing, self.sizing.config, self.geometry, self.task.payload
        settle = Settling(m)
        in_use = delayed(m, "in_use", self.settings, enable=(~self.working & ~self.freeze) | self.starting)
        levels = [in_use[f"level{index}"] for index in range(sizing.levels)]

        # What holds for the whole result.
        coarsest = self._coarsest(settle, in_use)
        runs = [(geometry.finest <= index) & (coarsest >= index) for index in range(sizing.levels)]
        odd_passes = Cat(each.passes[0] & is_run for each, is_run in zip(levels, runs, strict=True))
        odd_total = settle("odd_total", odd_passes.xor())
        several_finest = Cat(each.passes != 1 for each in levels).bit_select(geometry.finest, 1)
        lacks_memory = settle("lacks_memory", several_finest & ~geometry.scratch_holds_finest)
        lacks_levels = settle("lacks_levels", coarsest < geometry.finest)

        # Where the work has got to.
        level = Signal(range(sizing.levels))
        pass_number = Signal(8)
        first_pass = Signal()
        writes_result_plane = Signal()
        # The other result slot holds the result before this one, so `chip` can start from it.
        has_history = Signal()

        level_layout = levels[0].shape()
        this_level = level_layout(settle("this_level", Cat(levels).word_select(level, level_layout.size)))
        last_pass = settle("last_pass", pass_number == this_level.passes)
        opening = settle("opening", first_pass & (level == coarsest))
        final = settle("final", last_pass & (level == geometry.finest))
        keeps_state = has_history & in_use.keep_state.value if config.chip else Const(0)
        streamed = settle("streamed", final & geometry.streamed)
        m.d.comb += [task.controls[name].eq(in_use[name].value) for name in shared_controls(config)]
        m.d.comb += [task.controls[name].eq(this_level[name]) for name in level_controls(config)]
        m.d.comb += [
            task.level.eq(level),
            task.last_column.eq(settle("last_column", geometry.last_column >> level)),
            task.last_row.eq(settle("last_row", geometry.last_row >> level)),
            task.from_rest.eq(settle("from_rest", opening & ~keeps_state)),
            task.from_coarser.eq(settle("from_coarser", first_pass & ~opening)),
            task.opening.eq(opening),
            task.final.eq(final),
            task.streamed.eq(streamed),
            task.stored.eq(1 if config.chip else ~streamed),
        ]
        self._choose_planes(m, settle, level, opening, writes_result_plane)
        task_over = Signal()
        choose_strips(m, settle, sizing, task.strip, task.last_column, advance=task_over, clear=~self.working)

        waiting = Signal()
        settled = settle.settled(waiting)
        m.d.sync += [self.finished.eq(0), self.skipped.eq(0), self.spoilt.eq(self.spoilt | self.failed)]
        with m.FSM(name="sequencer"):
            with m.State("AWAIT_FRAME"), m.If(self.frames.valid):
                with m.If(~self.frames.payload.follows | ~self.running):
                    m.d.sync += has_history.eq(0)
                    m.next = "RELEASE_FRAME"
                with m.Elif(~self.slot_is_held):
                    m.d.sync += [self.working.eq(1), self.spoilt.eq(0)]
                    m.next = "BEGIN_RESULT"
            with m.State("BEGIN_RESULT"):
                m.d.comb += waiting.eq(~settled)
                m.d.sync += [level.eq(coarsest), pass_number.eq(1), first_pass.eq(1)]
                m.d.sync += writes_result_plane.eq(odd_total)
                with m.If(settled & (lacks_memory | lacks_levels)):
                    m.d.sync += [self.skipped.eq(1), has_history.eq(0)]
                    m.next = "RELEASE_FRAME"
                with m.Elif(settled):
                    m.next = "PREPARE_TASK"
            with m.State("PREPARE_TASK"):
                m.d.comb += waiting.eq(1)
                with m.If(settled):
                    m.d.sync += self.task.valid.eq(1)
                    m.next = "RUN_TASK"
            with m.State("RUN_TASK"), m.If(self.task.ready):
                m.d.sync += self.task.valid.eq(0)
                m.next = "CHOOSE_TASK"
            with m.State("CHOOSE_TASK"):
                m.d.comb += task_over.eq(1)
                with m.If(task.strip.rightmost):
                    m.d.sync += [
                        writes_result_plane.eq(~writes_result_plane),
                        first_pass.eq(last_pass),
                        pass_number.eq(Mux(last_pass, 1, pass_number + 1)),
                        level.eq(level - last_pass),
                    ]
                with m.If(self.spoilt | ~self.running):
                    m.d.sync += has_history.eq(0)
                    m.next = "RELEASE_FRAME"
                with m.Elif(task.strip.rightmost & final):
                    m.d.sync += [self.finished.eq(1), has_history.eq(1)]
                    m.next = "RELEASE_FRAME"
                with m.Else():
                    m.next = "PREPARE_TASK"
            with m.State("RELEASE_FRAME"):
                m.d.comb += self.frames.ready.eq(1)
                m.d.sync += self.working.eq(0)
                m.next = "AWAIT_FRAME"
        return m

    def _coarsest(self, settle: Settling, in_use: data.View) -> Value:
        """The level to start on: as coarse as both the `levels` register and the frame's size allow."""
        if self.sizing.config.chip:
            return Const(0)
        count, available = in_use.levels.value, self.geometry.coarsest
        wanted = settle("coarsest_wanted", Mux(count == 0, 0, count - 1), count.shape())
        too_coarse = settle("too_coarse", wanted > available)
        return settle("coarsest", Mux(too_coarse, available, wanted), available.shape())

    def _choose_planes(
        self, m: Module, settle: Settling, level: Value, opening: Value, writes_result_plane: Value
    ) -> None:
        geometry, task, offset = self.geometry, self.task.payload, self.sizing.offset
        second_image = self.frames.payload.image
        first_image = delayed(m, "first_image", second_image, enable=self.frames.ready)
        level_start = settle("level_start", geometry.level_starts[level])

        # The opening pass reads the previous result, which is sure to be large enough, even if it then
        # starts from rest.
        result_plane = geometry.flow[self.result_slot]
        previous_result = geometry.flow[~self.result_slot]
        last_written = Mux(writes_result_plane, geometry.scratch, result_plane)
        m.d.comb += [
            task.first.eq(settle("first", first_image + level_start, offset)),
            task.second.eq(settle("second", second_image + level_start, offset)),
            task.prior.eq(settle("prior", Mux(opening, previous_result, last_written))),
            task.flow.eq(settle("flow", Mux(writes_result_plane, result_plane, geometry.scratch))),
            task.marks.eq(settle("marks", geometry.marks[self.result_slot])),
        ]
