"""Carries out a task: feeds the engine from memory, and takes away what it gives."""

from amaranth.hdl import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...engine.ports import engine_signature
from ...lib.control import delayed
from ..bus.ports import result_signature
from ..bus.reader import read_signature
from ..bus.writer import write_signature
from ..sizing import Sizing
from .collector import Collector, writer_depths
from .feeder import INPUTS, Feeder
from .task import task_layout


class Mover(wiring.Component):
    """Turns a task into a job for the engine, and accepts the task once the memory has answered its last write."""

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        super().__init__(
            {
                "task": In(stream.Signature(task_layout(sizing))),
                "engine": In(engine_signature(sizing.config)),
                "readers": Out(read_signature(sizing)).array(len(INPUTS)),
                "writers": Out(write_signature(sizing)).array(len(writer_depths(sizing))),
                # These four are the collector's.
                "running": In(1),
                "spoilt": In(1),
                "streamed": Out(result_signature(sizing)),
                "saturated": Out(2),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        task, job = self.task.payload, self.engine.job
        m.submodules.feeder = feeder = Feeder(self.sizing)
        m.submodules.collector = collector = Collector(self.sizing)
        for name in INPUTS:
            wiring.connect(m, getattr(feeder, name), wiring.flipped(getattr(self.engine, name)))
        wiring.connect(m, wiring.flipped(self.engine.result), collector.result)
        wiring.connect(m, collector.streamed, wiring.flipped(self.streamed))
        for inner, outer in zip(
            [*feeder.readers, *collector.writers], [*self.readers, *self.writers], strict=True
        ):
            wiring.connect(m, inner, wiring.flipped(outer))
        m.d.comb += [
            collector.running.eq(self.running),
            collector.spoilt.eq(self.spoilt),
            self.saturated.eq(collector.saturated),
        ]

        m.d.comb += [
            job.payload.width.eq(delayed(m, "width", task.last_column + 1)),
            job.payload.height.eq(delayed(m, "height", task.last_row + 1)),
            job.payload.origin.eq(task.strip.origin),
            job.payload.columns.eq(delayed(m, "columns", task.strip.span + 1)),
            job.payload.second_origin.eq(feeder.second_origin),
            job.payload.second_beats.eq(feeder.second_beats),
            job.payload.level.eq(task.level),
            job.payload.first_pass.eq(task.opening),
            job.payload.controls.eq(task.controls),
        ]

        waiting = Signal()
        clear = Signal()
        start = Signal()
        for side in (feeder, collector):
            m.d.comb += [
                side.task.eq(task),
                side.waiting.eq(waiting),
                side.clear.eq(clear),
                side.start.eq(start),
            ]
        settled = feeder.settled & collector.settled
        m.d.sync += [start.eq(0), self.task.ready.eq(0)]
        with m.FSM(name="mover"):
            with m.State("PREPARE"):
                m.d.comb += waiting.eq(self.task.valid)
                m.d.sync += clear.eq(~settled)
                with m.If(settled):
                    m.d.sync += [start.eq(1), job.valid.eq(1)]
                    m.next = "RUN_ENGINE"
            with m.State("RUN_ENGINE"), m.If(job.ready):
                m.d.sync += job.valid.eq(0)
                m.next = "AWAIT_MEMORY"
            with m.State("AWAIT_MEMORY"), m.If(collector.done):
                m.d.sync += self.task.ready.eq(1)
                m.next = "ACCEPT_TASK"
            with m.State("ACCEPT_TASK"):
                m.next = "PREPARE"
        return m
