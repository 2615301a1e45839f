"""The pass engine: a front end, the array, the median and the confidence, as one stream."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.words import Words

from ..blocks.array import Cuts, Relaxed, array
from ..blocks.confidence import roughness_cost, trust
from ..blocks.median import Estimate, median
from ..front_ends import chip, pyramid
from ..front_ends.common import Prepared
from ..lib.casts import halved
from ..lib.line_buffer import carry
from ..lib.packing import pack_as
from ..lib.pipeline import Cost, Timed
from ..lib.raster import raster_of
from ..lib.records import Pair, Record, Sides
from ..lib.row_ring import BEAT_PIXELS, RowRing
from ..lib.steady import Steady
from .entrance import Entrance
from .payloads import blank_past_edge, steady_controls, take_flow, take_pixels, take_state
from .ports import engine_signature, result_layout, second_columns


class _Early(Record):
    """What is known in the last red stage, a row before the flow is. Only the chip model gives its state out."""

    trust: Timed
    state: Sides[Timed] | None


class _Lines(Record):
    """What goes past the median unchanged."""

    cuts: Pair[Cuts]
    state: Sides[Timed] | None


class Engine(wiring.Component):
    """One pass over one strip, at a pair of pixels every `clocks_per_pair` clocks, under any back-pressure.

    Results follow their inputs by two rows for each sweep, two more rows, and a few hundred clocks.
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        super().__init__(engine_signature(config))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self.build(m)
        return m

    def build(self, m: Module) -> Cost:
        config, words = self.config, Words.of(self.config)
        entrance = Entrance(m, config, self.job)
        controls = self._controls(entrance)

        front_end = self._chip_front_end if config.chip else self._pyramid_front_end
        prepared = front_end(m, entrance, controls)
        relaxed = array(prepared.cells, config.hardware.sweeps, controls, words)
        result = self._result(relaxed, prepared.doubt, words)
        entrance.leave(pack_as(result_layout(config), result).reg("result"), self.result)
        return entrance.raster.cost

    def _controls(self, entrance: Entrance) -> Steady:
        """The job's settings, and where its strip lies."""
        job, steady = self.job.payload, entrance.raster.steady
        values = steady_controls(entrance, job.controls, self.config)
        for name in ("reference_u", "reference_v"):
            values[name] = halved(values[name], steady(job.level))
        values |= {
            "odd_width": steady(job.columns[0]),
            "origin": steady(job.origin),
            "margin": steady(job.origin) - steady(job.second_origin),
            "last_column": steady(job.width) - 1,
            "last_row": steady(job.height) - 1,
        }
        return Steady.of(values).copied_into(entrance.raster)

    def _chip_front_end(self, m: Module, entrance: Entrance, controls: Steady) -> Prepared:
        words = Words.of(self.config)
        entrance.join([self.first, self.second, self.prior])
        first = take_pixels(entrance, self.first.payload, "first")
        second = take_pixels(entrance, self.second.payload, "second")
        prior = take_flow(entrance, self.prior.payload.flow, words)
        state = take_state(entrance, self.prior.payload.state, words)
        return chip.prepare(first, second, prior, state, controls, words)

    def _pyramid_front_end(self, m: Module, entrance: Entrance, controls: Steady) -> Prepared:
        config, job = self.config, self.job.payload
        ring = RowRing(
            m,
            self.second,
            reach=config.hardware.reach_y,
            most_beats=second_columns(config) // BEAT_PIXELS,
            beats=job.second_beats,
            height=job.height,
            start=entrance.start,
            row_read=entrance.row_end,
        )
        entrance.join([self.first, self.prior], ring.ready)
        first = take_pixels(entrance, self.first.payload, "first")
        prior = take_flow(entrance, self.prior.payload.flow, Words.of(config))
        return pyramid.prepare(first, prior, ring, controls, config)

    def _result(self, relaxed: Relaxed, doubt: Timed, words: Words) -> dict[str, Any]:
        """The fields of the result's payload, all in the last raster."""
        odd_width = relaxed.controls.odd_width
        rough = roughness_cost(relaxed.roughness, words)
        early = _Early(
            trust=trust(carry("doubt", doubt, raster_of(rough), rough.time), rough),
            state=relaxed.state if self.config.chip else None,
        )
        early = carry("early", early, raster_of(relaxed.cuts), relaxed.cuts.time)
        estimate, lines = Estimate(relaxed.flow, early.trust), _Lines(relaxed.cuts, early.state)
        if self.config.hardware.median:
            estimate = median(estimate, odd_width)
            lines = carry("lines", lines, raster_of(estimate), estimate.time)

        marks = lines.cuts.map(lambda cuts: {"lines": cuts, "confidence": estimate.trust})
        return {
            "flow": blank_past_edge(estimate.flow, odd_width),
            "state": lines.state,
            "marks": blank_past_edge(marks, odd_width),
        }
