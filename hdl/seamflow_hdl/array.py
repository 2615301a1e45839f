"""The array alone, with stream ports, for designs that bring their own data term."""

from types import SimpleNamespace
from typing import Any

from amaranth.hdl import Module, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.words import Words

from .blocks.array import Cells, stages
from .blocks.flow_unit import Term, Vector
from .engine.entrance import Entrance
from .engine.ports import controls_layout, vector_layout
from .lib.pipeline import Steady, mux, pack
from .lib.window import raster_of

CONTROLS = ("relaxation", "line_threshold", "line_rate", "leak", "lines")


def array_signature(config: Config) -> wiring.Signature:
    """As the engine's: the array works on `job` while it is valid, and accepts it after the last result."""
    hardware, gain, offset = config.hardware, config.formats.gain, signed(config.formats.offset.bits)
    controls = {name: controls_layout(config).members[name] for name in CONTROLS}
    job = {"columns": range(hardware.strip + 1), "height": range(hardware.max_height + 1), **controls}
    flow = data.ArrayLayout(vector_layout(config), 2)
    term = data.StructLayout({"gxx": gain, "gxy": signed(gain), "gyy": gain, "cu": offset, "cv": offset})
    # Halves of alpha to take off the links west, east, north and south of the pair's red pixel.
    cell = {"flow": flow, "terms": data.ArrayLayout(term, 2), "discounts": data.ArrayLayout(2, 4)}
    return wiring.Signature(
        {
            "job": In(stream.Signature(data.StructLayout(job))),
            "cells": In(stream.Signature(data.StructLayout(cell))),
            "result": Out(
                stream.Signature(data.StructLayout({"flow": flow, "lines": data.ArrayLayout(2, 2)}))
            ),
        }
    )


class Array(wiring.Component):
    """`sweeps` red-black sweeps over a picture at least 8 pixels wide, with every line unit starting afresh."""

    def __init__(self, config: Config) -> None:
        self.config = config
        super().__init__(array_signature(config))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        job, cell = self.job.payload, self.cells.payload
        entrance = Entrance(m, self.config, self.job)
        entrance.join([self.cells])
        cells = Cells(
            flow=[Vector(*(entrance.take(w[name], name) for name in Vector._fields)) for w in cell.flow],
            terms=[Term(*(entrance.take(term[name], name) for name in Term._fields)) for term in cell.terms],
            discounts=[entrance.take(halves, "discount") for halves in cell.discounts],
            state=None,
        )
        controls = Steady(m, SimpleNamespace(**{name: job[name] for name in CONTROLS}, odd=job.columns[0]))
        (left, right), lines, _, _, odd = stages(
            cells, self.config.hardware.sweeps, controls, Words.of(self.config)
        )
        single = raster_of(left.u).last & odd
        u, v, *cuts = (mux(single, 0, part) for part in (*right, *lines[1]))
        entrance.leave(pack([*left, u, v, *lines[0], *cuts]).reg("result"), self.result)
        return m
