"""What the two front ends have in common."""

from dataclasses import dataclass

from seamflow_golden.spec.words import Words

from ..blocks.array import Cells
from ..blocks.data_term import Sums, bias_pull, solve
from ..blocks.signals import Term, Vector
from ..lib.pipeline import Timed
from ..lib.records import Pair
from ..lib.sharing import fold
from ..lib.steady import Steady


@dataclass(frozen=True)
class Prepared:
    """What a front end gives the engine."""

    cells: Cells
    doubt: Timed
    """For each pair, how poorly the frames support any flow."""
    peak: Timed | None = None
    """The pair's texture in whole grey levels, or zero where it does not count. Only the pyramid model has it."""


def data_terms(
    sums: Pair[Sums], anchor: Vector, trendless: Pair[Vector], controls: Steady, words: Words
) -> Pair[Term]:
    """G and c for the two pixels of a pair, which were both linearised at the flow `anchor`.

    The bias acts on that flow. The array works without the trend, so c is made from the `trendless` anchor.
    """
    pull = bias_pull(anchor, controls)

    def term(sums: Sums, pull: Vector, w0: Vector) -> Term:
        return solve(sums, pull, w0, controls, words)

    return fold(term, sums, Pair(pull, pull), trendless)
