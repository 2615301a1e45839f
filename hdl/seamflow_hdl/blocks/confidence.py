"""A confidence for each pair of vectors: low where the images say little or disagree, or the flow is rough."""

from seamflow_golden.blocks.confidence import (
    DOUBT_COST,
    DOUBT_ONSET,
    FULL_TRUST,
    MOST_DOUBT,
    QUARTERS,
    ROUGHNESS_COST,
)
from seamflow_golden.spec.words import Words

from ..lib.arithmetic import logarithm, times, total
from ..lib.casts import clamped, least_bit
from ..lib.pipeline import Timed
from ..lib.sharing import fold


def doubt(mismatch: list[Timed], texture: list[Timed], words: Words) -> Timed:
    """The chip model's doubt. It rises by 4 each time that mismatch / texture doubles.

    The mismatch is the sum of its list of magnitudes, and so is the texture.
    """
    half_a_grey_level = mismatch[0].pipeline.constant(0.5)
    sums = {
        "mismatch": total([*mismatch, half_a_grey_level], "mismatch"),
        "texture": (total(texture, "bare_texture") + least_bit(words.derivative)).reg("texture"),
    }
    logs = fold(lambda value: logarithm(value, QUARTERS, "log"), sums)
    octaves = (logs["mismatch"] - logs["texture"] + DOUBT_ONSET).reg("doubt_octaves")
    return clamped(4 * octaves, 0, MOST_DOUBT)


def roughness_cost(roughness: Timed, smooth: int, words: Words) -> Timed:
    """What the sum of a red pixel's four step sizes takes off the confidence."""
    ratio = (roughness / least_bit(min(smooth, words.line.fraction)) + 1).reg("roughness_ratio")
    quarter_octaves = 4 * logarithm(ratio, QUARTERS, "roughness_log")
    return times(quarter_octaves, ROUGHNESS_COST, "roughness_cost")


def trust(doubt: Timed, roughness_cost: Timed) -> Timed:
    """The confidence's code, before it is smoothed: equation (24) of docs/theory.md."""
    cost = (times(doubt, DOUBT_COST, "doubt_cost") + roughness_cost).reg("cost")
    return clamped(FULL_TRUST - cost, 0, FULL_TRUST).reg("trust")


def binomial(before: Timed, here: Timed, after: Timed) -> Timed:
    """One direction of the 3x3 smoothing."""
    return (before + after + 2 * here) / 4
