"""One flow unit, and one line unit, with a named port for every signal."""

from abc import abstractmethod
from typing import Any

from amaranth.hdl import Module, ShapeLike, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.controls import shared_controls
from seamflow_golden.spec.words import Words
from seamflow_hdl.blocks.flow_unit import Link, flow_unit, inflow
from seamflow_hdl.blocks.line_unit import fresh_line_unit, line_unit, step_size, threshold
from seamflow_hdl.blocks.signals import Links, Matrix, Term, Vector
from seamflow_hdl.engine.ports import controls_layout, term_layout
from seamflow_hdl.lib.pipeline import Pipeline, Timed
from seamflow_hdl.lib.steady import Steady

SIDES = ("west", "east", "north", "south")


class Unit(wiring.Component):
    """The inputs are taken on `valid`, and the outputs are right on `done`. The controls stay steady."""

    def __init__(self, config: Config, outputs: dict[str, ShapeLike], controls: list[str]) -> None:
        self.config, self.controls = config, controls
        steady = {name: controls_layout(config).members[name] for name in controls}
        ports = {name: In(shape) for name, shape in {"valid": 1, **self.inputs(config), **steady}.items()}
        super().__init__(ports | {name: Out(shape) for name, shape in {"done": 1, **outputs}.items()})

    @staticmethod
    @abstractmethod
    def inputs(config: Config) -> dict[str, ShapeLike]: ...

    @abstractmethod
    def datapath(self, pipeline: Pipeline, controls: Steady, words: Words) -> dict[str, Timed]:
        """The value of each output."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipeline = Pipeline(m, self.valid, self.config.hardware.clocks_per_pair)
        formats = shared_controls(self.config)
        controls = {
            name: pipeline.steady(getattr(self, name), formats[name].fraction) for name in self.controls
        }
        results = self.datapath(pipeline, Steady.of(controls), Words.of(self.config))
        time = max(result.time for result in results.values())
        m.d.comb += self.done.eq(pipeline.valid(time))
        m.d.comb += [getattr(self, name).eq(result.at(time).value) for name, result in results.items()]
        return m

    def vector(self, pipeline: Pipeline, prefix: str, fraction: int) -> Vector:
        return Vector(*(pipeline.tap(getattr(self, prefix + part), fraction=fraction) for part in "uv"))


class FlowUnit(Unit):
    def __init__(self, config: Config) -> None:
        flow = signed(config.formats.flow.bits)
        super().__init__(config, {"next_u": flow, "next_v": flow}, ["relaxation", "leak"])

    @staticmethod
    def inputs(config: Config) -> dict[str, ShapeLike]:
        flow = signed(config.formats.flow.bits)
        inputs = {"u": flow, "v": flow, **term_layout(config).members}
        for side in SIDES:
            inputs |= {f"{side}_u": flow, f"{side}_v": flow, f"{side}_cut": 1, f"{side}_absent": 1}
        return inputs

    def datapath(self, pipeline: Pipeline, controls: Steady, words: Words) -> dict[str, Timed]:
        w = self.vector(pipeline, "", words.flow.fraction)

        def link(side: str) -> Link:
            step = (self.vector(pipeline, f"{side}_", words.flow.fraction) - w).reg("step")
            cut, absent = (pipeline.tap(getattr(self, f"{side}_{flag}")) for flag in ("cut", "absent"))
            return Link(step, cut, absent)

        entries = (
            pipeline.tap(entry, fraction=words.gain.fraction) for entry in (self.gxx, self.gxy, self.gyy)
        )
        term = Term(Matrix(*entries), self.vector(pipeline, "c", words.offset.fraction))
        moved = flow_unit(w, inflow(Links(*SIDES).map(link), controls, words), term, controls, words)
        return {"next_u": moved.u, "next_v": moved.v}


class LineUnit(Unit):
    def __init__(self, config: Config) -> None:
        line = signed(config.formats.line.bits)
        super().__init__(config, {"next_state": line, "fresh_state": line}, ["line_threshold", "line_rate"])

    @staticmethod
    def inputs(config: Config) -> dict[str, ShapeLike]:
        step = signed(config.formats.flow.bits + 1)
        return {"state": signed(config.formats.line.bits), "du": step, "dv": step, "discount": 2}

    def datapath(self, pipeline: Pipeline, controls: Steady, words: Words) -> dict[str, Timed]:
        p = pipeline.tap(self.state, fraction=words.line.fraction)
        size = step_size(self.vector(pipeline, "d", words.flow.fraction), words)
        limit = threshold(pipeline.tap(self.discount), controls, words)
        return {
            "next_state": line_unit(p, size, limit, controls, words).reg("p"),
            "fresh_state": fresh_line_unit(size, limit, words).reg("fresh_p"),
        }
