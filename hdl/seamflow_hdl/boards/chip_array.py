"""The array as the chip model uses it, with its line units' state streamed in and out."""

from amaranth.hdl import Module, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.words import Words

from ..array import array_job_layout, job_controls
from ..blocks.array import Cells, LineUnits, array
from ..engine.entrance import Entrance
from ..engine.payloads import take_discounts, take_flow, take_state, take_terms
from ..engine.ports import prior_layout, term_layout
from ..lib.line_buffer import carry
from ..lib.packing import pack_as
from ..lib.pipeline import Timed
from ..lib.raster import raster_of

QUEUE_DEPTH = 32
"""An iCE40 has no LUT RAM, so synthesis would make a shallower queue out of flip-flops."""
HOLD_CLOCKS = 2
"""A cell's payload must stay for this many clocks after it has been taken, which saves a register for each bit."""


def progress_layout(config: Config) -> data.StructLayout:
    """What a pass gives for a pair. The next pass starts from its flow and state."""
    roughness_bits = config.formats.line.bits + 2
    lines = data.ArrayLayout(2, 2)
    return data.StructLayout({**prior_layout(config).members, "lines": lines, "roughness": roughness_bits})


def terms_layout(config: Config) -> data.StructLayout:
    """What the host works out for a pair from the frames."""
    return data.StructLayout(
        {"terms": data.ArrayLayout(term_layout(config), 2), "discounts": data.ArrayLayout(2, 4)}
    )


class _HeldEntrance(Entrance):
    """An entrance whose inputs hold their payloads, so that it need not copy them."""

    def take(self, value: Value, name: str, fraction: int = 0) -> Timed:
        return self.raster.tap(value, fraction=fraction, hold=HOLD_CLOCKS).named(name)


class ChipArray(wiring.Component):
    """One pass for each `job`, which it accepts after the last result."""

    def __init__(self, config: Config) -> None:
        self.config = config
        cell = data.StructLayout({"before": progress_layout(config), "given": terms_layout(config)})
        super().__init__(
            {
                "job": In(stream.Signature(array_job_layout(config))),
                "cells": In(stream.Signature(cell)),
                "result": Out(stream.Signature(progress_layout(config))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, words = self.config, Words.of(self.config)
        before, given = self.cells.payload.before, self.cells.payload.given
        entrance = _HeldEntrance(m, config, self.job)
        entrance.join([self.cells])
        cells = Cells(
            flow=take_flow(entrance, before.flow, words),
            terms=take_terms(entrance, given.terms, words),
            lines=LineUnits(
                take_discounts(entrance, given.discounts), take_state(entrance, before.state, words)
            ),
        )
        relaxed = array(
            cells, config.hardware.sweeps, job_controls(entrance, self.job.payload, config), words
        )
        early = {"state": relaxed.state, "roughness": relaxed.roughness}
        caught_up = carry("early", early, raster_of(relaxed.flow), relaxed.flow.time)
        result = {"flow": relaxed.flow, "lines": relaxed.cuts, **caught_up}
        entrance.leave(pack_as(progress_layout(config), result).reg("result"), self.result, QUEUE_DEPTH)
        return m
