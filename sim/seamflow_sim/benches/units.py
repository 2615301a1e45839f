"""One flow unit, and one line unit, with a named port for every signal."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from amaranth.hdl import Module, ShapeLike, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.words import Words
from seamflow_hdl.blocks.flow_unit import Link, Term, Vector, flow_unit, inflow
from seamflow_hdl.blocks.line_unit import line_unit, step_size
from seamflow_hdl.engine.ports import controls_layout
from seamflow_hdl.lib.pipeline import Pipeline, Timed, ready

SIDES = ("west", "east", "north", "south")


class Unit(wiring.Component):
    """The inputs are taken on `valid`, and the outputs are right on `done`. Controls stay steady."""

    def __init__(self, config: Config, outputs: Mapping[str, ShapeLike], controls: list[str]) -> None:
        self.config, self.outputs = config, outputs
        steady = {name: controls_layout(config).members[name] for name in controls}
        ports = {name: In(shape) for name, shape in {"valid": 1, **self.inputs(config), **steady}.items()}
        super().__init__(ports | {name: Out(shape) for name, shape in {"done": 1, **outputs}.items()})

    @staticmethod
    @abstractmethod
    def inputs(config: Config) -> dict[str, ShapeLike]: ...

    @abstractmethod
    def datapath(self, given: dict[str, Timed], words: Words) -> list[Timed]: ...

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipeline = Pipeline(m, self.valid, self.config.hardware.clocks_per_pair)
        results = self.datapath(
            {name: pipeline.tap(getattr(self, name)) for name in self.inputs(self.config)},
            Words.of(self.config),
        )
        time = ready(*results)
        m.d.comb += self.done.eq(pipeline.valid(time))
        m.d.comb += [
            getattr(self, name).eq(r.at(time).value) for name, r in zip(self.outputs, results, strict=True)
        ]
        return m


class FlowUnit(Unit):
    def __init__(self, config: Config) -> None:
        flow = signed(config.formats.flow.bits)
        super().__init__(config, {"next_u": flow, "next_v": flow}, ["relaxation", "leak"])

    @staticmethod
    def inputs(config: Config) -> dict[str, ShapeLike]:
        formats = config.formats
        flow, offset, gain = signed(formats.flow.bits), signed(formats.offset.bits), formats.gain
        inputs = {
            "u": flow,
            "v": flow,
            "gxx": gain,
            "gxy": signed(gain),
            "gyy": gain,
            "cu": offset,
            "cv": offset,
        }
        for side in SIDES:
            inputs |= {f"{side}_u": flow, f"{side}_v": flow, f"{side}_cut": 1, f"{side}_absent": 1}
        return inputs

    def datapath(self, given: dict[str, Timed], words: Words) -> list[Timed]:
        links = []
        for side in SIDES:
            step = Vector(*((given[f"{side}_{part}"] - given[part]).reg(f"d{part}") for part in "uv"))
            links.append(Link(step, given[f"{side}_cut"], given[f"{side}_absent"]))
        term = Term(*(given[name] for name in Term._fields))
        return list(flow_unit(Vector(given["u"], given["v"]), inflow(links, self), term, self, words))


class LineUnit(Unit):
    def __init__(self, config: Config) -> None:
        line = signed(config.formats.line.bits)
        super().__init__(config, {"next_state": line, "fresh_state": line}, ["line_threshold", "line_rate"])

    @staticmethod
    def inputs(config: Config) -> dict[str, ShapeLike]:
        step = signed(config.formats.flow.bits + 1)
        return {"state": signed(config.formats.line.bits), "du": step, "dv": step, "discount": 2}

    def datapath(self, given: dict[str, Timed], words: Words) -> list[Timed]:
        size = step_size(Vector(given["du"], given["dv"]), words)
        return [
            line_unit(state, size, given["discount"], self, words).reg("line")
            for state in (given["state"], None)
        ]
