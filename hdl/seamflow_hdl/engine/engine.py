"""The pass engine: a front end, the array, the median and the confidence, as one stream."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring

from seamflow_golden.blocks.confidence import CHIP_SMOOTH, PYRAMID_SMOOTH
from seamflow_golden.spec.config import Config
from seamflow_golden.spec.words import Words

from ..blocks.array import Cuts, Relaxed, array
from ..blocks.confidence import roughness_cost, trust
from ..blocks.median import Estimate, median
from ..blocks.trend import StripTrend, trend_flow, with_trend
from ..front_ends import chip, pyramid
from ..front_ends.common import Prepared
from ..lib.casts import halved
from ..lib.line_buffer import carry
from ..lib.packing import pack_as
from ..lib.pipeline import Cost, Timed, mux
from ..lib.raster import raster_of
from ..lib.records import Pair, Record, Sides
from ..lib.row_ring import BEAT_PIXELS, RowRing
from ..lib.steady import Steady, copied
from .entrance import Entrance
from .payloads import blank_past_edge, steady_controls, take_flow, take_pixels, take_state
from .ports import engine_signature, result_layout, second_columns
from .recall import Recall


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

        if config.chip:
            prepared = self._chip_front_end(entrance, controls)
            relaxed = array(prepared.cells, config.hardware.sweeps, controls, words)
            result = self._result(relaxed, prepared.doubt, None, words)
        else:
            recall = Recall(entrance.setup(), controls, config)
            prepared = self._pyramid_front_end(m, entrance, recall, controls)
            relaxed = array(prepared.cells, config.hardware.sweeps, controls, words)
            assert prepared.peak is not None
            recall.observe(prepared.peak, relaxed.first_steps)
            result = self._result(relaxed, prepared.doubt, recall.trend, words)
        entrance.leave(pack_as(result_layout(config), result).reg("result"), self.result)
        return entrance.raster.cost

    def _controls(self, entrance: Entrance) -> Steady:
        """The job's settings, and where its strip lies."""
        job, steady = self.job.payload, entrance.raster.steady
        values = steady_controls(entrance, job.controls, self.config)
        for name in ("reference_u", "reference_v"):
            values[name] = halved(values[name], steady(job.level))
        values |= {
            name: steady(job[name])
            for name in ("width", "height", "origin", "columns", "level", "first_pass")
        }
        values |= {
            "odd_width": steady(job.columns[0]),
            "margin": steady(job.origin) - steady(job.second_origin),
            "last_column": steady(job.width) - 1,
            "last_row": steady(job.height) - 1,
        }
        return Steady.of(values).copied_into(entrance.raster)

    def _chip_front_end(self, entrance: Entrance, controls: Steady) -> Prepared:
        words = Words.of(self.config)
        entrance.join([self.first, self.second, self.prior])
        first = take_pixels(entrance, self.first.payload, "first")
        second = take_pixels(entrance, self.second.payload, "second")
        prior = take_flow(entrance, self.prior.payload.flow, words)
        state = take_state(entrance, self.prior.payload.state, words)
        return chip.prepare(first, second, prior, state, controls, words)

    def _pyramid_front_end(self, m: Module, entrance: Entrance, recall: Recall, controls: Steady) -> Prepared:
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
        start = mux(copied(recall.restarts, entrance.raster, "restarts"), 0, prior).reg("start")
        return pyramid.prepare(first, start, ring, recall.trend, controls, config)

    def _result(
        self, relaxed: Relaxed, doubt: Timed, strip: StripTrend | None, words: Words
    ) -> dict[str, Any]:
        """The fields of the result's payload, all in the last raster."""
        odd_width = relaxed.controls.odd_width
        rough = roughness_cost(relaxed.roughness, CHIP_SMOOTH if self.config.chip else PYRAMID_SMOOTH, words)
        early = _Early(
            trust=trust(carry("doubt", doubt, raster_of(rough), rough.time), rough),
            state=relaxed.state if self.config.chip else None,
        )
        early = carry("early", early, raster_of(relaxed.cuts), relaxed.cuts.time)
        estimate, lines = Estimate(relaxed.flow, early.trust), _Lines(relaxed.cuts, early.state)
        if self.config.hardware.median:
            estimate = median(estimate, odd_width)
            lines = carry("lines", lines, raster_of(estimate), estimate.time)

        flow = estimate.flow
        if strip is not None:
            # The trend comes from the far end of the engine, so it takes a register on the way.
            raster = raster_of(flow)
            strip = copied(copied(strip, raster, "far_strip"), raster, "strip")
            flow = with_trend(flow, trend_flow(strip, raster, flow.time, words), words)

        marks = lines.cuts.map(lambda cuts: {"lines": cuts, "confidence": estimate.trust})
        return {
            "flow": blank_past_edge(flow, odd_width),
            "state": lines.state,
            "marks": blank_past_edge(marks, odd_width),
        }
