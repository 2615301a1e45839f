"""A confidence for each pair of vectors. The reference is `seamflow_golden.blocks.confidence`."""

from amaranth.hdl import unsigned

from seamflow_golden.blocks.confidence import (
    DOUBT_COST,
    DOUBT_ONSET,
    MOST_DOUBT,
    ROUGHNESS_COST,
    ROUGHNESS_FLOOR,
)
from seamflow_golden.spec.config import CONFIDENCE_BITS
from seamflow_golden.spec.words import Words

from ..lib.arithmetic import logarithm, magnitude, times, total
from ..lib.pipeline import Timed, fold, mux
from .derivatives import Derivatives


def doubt(e: Derivatives, usable: Timed | None, words: Words) -> Timed:
    """Mismatch over texture, in quarter octaves. The chip model has no `usable` flag."""
    half = e.ex.pipeline.steady(1 << words.derivative - 1)
    if usable is None:
        mismatch, texture = [magnitude(e.et), half], [magnitude(e.ex), magnitude(e.ey)]
    else:
        mismatch = [magnitude(e.etx), magnitude(e.ety), half]
        texture = [magnitude(e.exx), magnitude(e.eyy), magnitude(e.exy) << 1]
    sums = [total(mismatch, "mismatch")], [(total(texture, "texture") + 1).reg("texture")]
    (over,), (under,) = fold(lambda value: [logarithm(value, 2)], sums)
    ratio = (over - under + 4 * DOUBT_ONSET).reg("ratio")
    most = ratio > MOST_DOUBT if usable is None else (ratio > MOST_DOUBT) | ~usable
    return mux(most, MOST_DOUBT, mux(ratio[-1], 0, ratio)).fit(unsigned(4)).reg("doubt")


def roughness_cost(roughness: Timed, words: Words) -> Timed:
    floor = max(words.line - ROUGHNESS_FLOOR, 0)
    rough = logarithm((roughness + (1 << floor)).reg("roughness"), 2) - 4 * floor
    return times(rough.reg("rough"), ROUGHNESS_COST)


def trust(doubt: Timed, roughness_cost: Timed) -> Timed:
    left = ((times(doubt, DOUBT_COST) + roughness_cost).reg("cost") ^ -1) + (1 << CONFIDENCE_BITS)
    return mux(left[-1], 0, left).fit(unsigned(CONFIDENCE_BITS)).reg("trust")


def binomial(before: Timed, here: Timed, after: Timed) -> Timed:
    """One direction of the 3x3 smoothing, times four."""
    return (before + after + (here << 1)).fit(unsigned(len(here) + 2)).reg("smoothed")
