"""Each link's discount: how many halves of alpha an image edge and gamma |dF| take off its threshold."""

from seamflow_golden.blocks.thresholds import MOST_DISCOUNT, VIOLATION_LIMIT

from ..lib.arithmetic import absolute, magnitude
from ..lib.casts import clamped, floored
from ..lib.pipeline import Timed, mux
from ..lib.records import Pair, Record, Sides
from ..lib.sharing import fold
from ..lib.steady import Steady
from ..lib.window import Window
from .signals import red_is_right


class Evidence(Record):
    """What a pixel says about its links, in grey levels."""

    grey: Timed
    """The first frame."""
    violation: Timed
    """The root of F."""


def violation(residual: Timed) -> Timed:
    """The root of F in whole grey levels, from what is left of the brightness constraint at the starting flow."""
    return clamped(floored(magnitude(residual), 0), high=VIOLATION_LIMIT)


def discount(here: Evidence, there: Evidence, controls: Steady) -> Timed:
    """It counts 1 for an image edge, and 1 for each `violation_step` by which the root of F differs, up to 3."""
    step = absolute((here - there).reg("difference")).reg("step")
    unit = controls.violation_step
    edge = (step.grey > controls.image_edge).reg("image_edge_crossed")
    once = (step.violation >= unit).reg("violated_once")
    twice = (step.violation >= 2 * unit).reg("violated_twice")
    thrice = (step.violation >= 2 * unit + unit).reg("violated_thrice")
    return clamped(edge + once + twice + thrice, high=MOST_DISCOUNT).reg("discount")


def discounts(pair: Pair[Window[Evidence]], controls: Steady) -> Sides[Timed]:
    """The discounts of the four links of the pair's red pixel."""
    is_right = red_is_right(pair)
    here = mux(is_right, pair.right.here, pair.left.here).reg("red")
    around = mux(is_right, pair.right.sides, pair.left.sides).reg("neighbour")
    return fold(lambda here, there: discount(here, there, controls), Sides(here, here, here, here), around)
