"""The pass engine: warp, data term, array, median and confidence, as one stream.

The reference is `seamflow_golden.engine`.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from amaranth.hdl import Module, signed, unsigned
from amaranth.lib import wiring

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.words import Words

from ..blocks.array import Cells, stages
from ..blocks.confidence import doubt, roughness_cost, trust
from ..blocks.data_term import bias_pull, constraint_sums, solve
from ..blocks.derivatives import Derivatives, derivatives
from ..blocks.flow_unit import Term, Vector
from ..blocks.median import median
from ..blocks.thresholds import discounts, violation
from ..blocks.warp import RowRing, Warped, warp
from ..lib.arithmetic import magnitude
from ..lib.pipeline import Cost, Steady, Timed, fold, mux, pack, ready
from ..lib.window import carry, patches, raster_of
from .entrance import Entrance
from .ports import engine_signature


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
        config, words, job = self.config, Words.of(self.config), self.job.payload
        entrance = Entrance(m, config, self.job)
        settings = {name: job.controls[name] for name in job.controls.shape().members}
        settings |= {name: settings[name] >> job.level for name in ("reference_u", "reference_v")}
        controls = Steady(m, SimpleNamespace(**settings, odd=job.columns[0]))

        first = [entrance.take(pixel, "first") for pixel in self.first.payload]
        prior = [Vector(entrance.take(w.u, "u"), entrance.take(w.v, "v")) for w in self.prior.payload.flow]
        inputs = [self.first, self.prior, self.second] if config.chip else [self.first, self.prior]
        if config.chip:
            second = [entrance.take(pixel, "second") << words.grey for pixel in self.second.payload]
            state = entrance.take(self.prior.payload.state, "state")
            cells, doubts = _chip_cells(first, second, prior, state, controls, words)
            rows_ready = None
        else:
            ring = RowRing(m, config, entrance, self.second, job)
            geometry = SimpleNamespace(
                odd=job.columns[0],
                origin=job.origin,
                margin=(job.origin - job.second_origin)[: len(job.columns)],
                last_column=(job.width - 1)[: len(job.width)],
                last_row=(job.height - 1)[: len(job.height)],
            )
            warped = warp(first, prior, ring, Steady(m, geometry), config)
            cells, doubts = _pyramid_cells(first, warped, prior, controls, words)
            rows_ready = ring.ready
        entrance.join(inputs, rows_ready)

        relaxed = stages(cells, config.hardware.sweeps, controls, words)
        cost = roughness_cost(relaxed.roughness, words)
        confidence = trust(carry([doubts], raster_of(cost), cost.time)[0], cost)
        flow, lines = relaxed.flow, [cut for pixel in relaxed.lines for cut in pixel]
        kept = relaxed.state if config.chip else ()
        confidence, *kept = carry([confidence, *kept], raster_of(lines[0]), ready(*lines))
        if config.hardware.median:
            flow, confidence = median(flow, confidence, relaxed.odd)
            carried = carry([*lines, *kept], raster_of(confidence), ready(*flow[1]))
            lines, kept = carried[:4], carried[4:]

        single = raster_of(confidence).last & relaxed.odd
        right = [mux(single, 0, part) for part in (*flow[1], *lines[2:], confidence)]
        word = pack([*flow[0], *right[:2], *kept, *lines[:2], confidence, *right[2:]])
        assert len(word) == len(self.result.payload.as_value())
        entrance.leave(word.reg("result"), self.result)
        return entrance.raster.cost


def _blend(first: Sequence[Timed], second: Sequence[Timed], words: Words) -> list[list[Timed]]:
    """The two images' sum and difference."""
    both = [(b, a << words.grey) for a, b in zip(first, second, strict=True)]
    return [[(b + a).reg("total") for b, a in both], [(b - a).reg("change") for b, a in both]]


def _terms(
    lanes: Sequence[Sequence[Timed]], anchor: Vector | None, controls: Any, words: Words
) -> list[Term]:
    """`lanes` holds each pixel's derivatives and, after a warp by `anchor`, whether they are usable."""
    raster = raster_of(lanes[0][0])

    def sums(*lane: Timed) -> list[Timed]:
        return constraint_sums(Derivatives(*lane[:8]), lane[8] if anchor else None, controls, words)

    summed = fold(sums, lanes)
    zero = raster.steady(0)
    start = Vector(*carry(anchor, raster, ready(*summed[0]) - 2)) if anchor else Vector(zero, zero)
    bias = bias_pull(start, controls)
    terms = fold(
        lambda *a: solve(a[:5], a[5:7], a[7:], 3 if anchor else 1, controls, words),
        [[*lane, *start, *bias] for lane in summed],
    )
    return [Term(*term) for term in terms]


def _pyramid_cells(
    first: Sequence[Timed], warped: Warped, prior: Sequence[Vector], controls: Any, words: Words
) -> tuple[Cells, Timed]:
    """The array's input, and each pair's doubt."""
    planes = [*_blend(first, warped.pixels, words), first, warped.seen]
    total, change, grey, seen = patches("data_term", planes, controls.odd)
    raster = raster_of(total[0][0])
    controls = Steady(raster.m, controls)

    es = [derivatives(total, change, lane, words) for lane in range(2)]
    usable = [
        (seen[0][x] & seen[2][x] & seen[1][x - 1] & seen[1][x] & seen[1][x + 1]).reg("usable") for x in (1, 2)
    ]
    terms = _terms([[*e, flag] for e, flag in zip(es, usable, strict=True)], warped.anchor, controls, words)
    errors = [[(magnitude(pixel) >> words.grey).fit(unsigned(8)) for pixel in row] for row in change]
    u0, v0, u1, v1 = carry([*prior[0], *prior[1]], raster, ready(*terms[1]))
    cells = Cells([Vector(u0, v0), Vector(u1, v1)], terms, discounts(grey, errors, controls), None)
    return cells, doubt(es[0], usable[0], words)


def _chip_cells(
    first: Sequence[Timed],
    second: Sequence[Timed],
    prior: Sequence[Vector],
    state: Timed,
    controls: Any,
    words: Words,
) -> tuple[Cells, Timed]:
    """As `_pyramid_cells`. The violation depends on the flow here, so its differences need a second window."""
    total, change, grey = patches("data_term", [*_blend(first, second, words), first], controls.odd)
    raster = raster_of(total[0][0])
    es = [derivatives(total, change, lane, words) for lane in range(2)]
    terms = _terms(es, None, controls, words)

    flow = carry([*prior[0], *prior[1]], raster, ready(*es[0]))
    lanes = [[*es[0], *flow[:2]], [*es[1], *flow[2:]]]
    errors = [
        e.at(ready(e, *terms[1]))
        for (e,) in fold(lambda *a: [violation(Derivatives(*a[:8]), Vector(*a[8:]), words)], lanes)
    ]
    greys, violations = patches("thresholds", [grey[1][1:3], errors], controls.odd)
    halves = discounts(greys, violations, controls)
    u0, v0, u1, v1 = carry(flow, raster_of(halves[0]), ready(*halves))
    bits = words.line_bits
    lines = [state[bits * side : bits * (side + 1)].fit(signed(bits)) for side in range(4)]
    return Cells([Vector(u0, v0), Vector(u1, v1)], terms, halves, lines), doubt(es[0], None, words)
