"""The array alone, with stream ports, for designs that bring their own data term."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.words import Words

from .blocks.array import Cells, LineUnits, array
from .engine.entrance import Entrance
from .engine.payloads import blank_past_edge, steady_controls, take_discounts, take_flow, take_terms
from .engine.ports import controls_layout, term_layout, vector_layout
from .lib.packing import pack_as
from .lib.steady import Steady

CONTROLS = ("relaxation", "line_threshold", "line_rate", "leak", "lines")


def array_job_layout(config: Config) -> data.StructLayout:
    hardware = config.hardware
    controls = {name: controls_layout(config).members[name] for name in CONTROLS}
    size = {"columns": range(hardware.strip + 1), "height": range(hardware.max_height + 1)}
    return data.StructLayout(size | controls)


def job_controls(entrance: Entrance, job: data.View, config: Config) -> Steady:
    """What the array reads of its job."""
    values = steady_controls(entrance, job, config) | {"odd_width": entrance.raster.steady(job.columns[0])}
    return Steady.of(values).copied_into(entrance.raster)


def array_signature(config: Config) -> wiring.Signature:
    """Like the engine, the array works on `job` while it is valid, and accepts it after the last result."""
    flow = data.ArrayLayout(vector_layout(config), 2)
    # The discounts are those of the links west, east, north and south of the pair's red pixel.
    cell = {
        "flow": flow,
        "terms": data.ArrayLayout(term_layout(config), 2),
        "discounts": data.ArrayLayout(2, 4),
    }
    return wiring.Signature(
        {
            "job": In(stream.Signature(array_job_layout(config))),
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
        config, words = self.config, Words.of(self.config)
        job, cell = self.job.payload, self.cells.payload
        entrance = Entrance(m, config, self.job)
        entrance.join([self.cells])
        controls = job_controls(entrance, job, config)

        cells = Cells(
            flow=take_flow(entrance, cell.flow, words),
            terms=take_terms(entrance, cell.terms, words),
            lines=LineUnits(take_discounts(entrance, cell.discounts), state=None),
        )
        relaxed = array(cells, config.hardware.sweeps, controls, words)
        odd_width = relaxed.controls.odd_width
        result = {
            "flow": blank_past_edge(relaxed.flow, odd_width),
            "lines": blank_past_edge(relaxed.cuts, odd_width),
        }
        entrance.leave(pack_as(self.result.payload.shape(), result).reg("result"), self.result)
        return m
