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


def data_terms(sums: Pair[Sums], anchor: Vector, controls: Steady, words: Words) -> Pair[Term]:
    """G and c for the two pixels of a pair, which were linearised at the same flow."""
    pull = bias_pull(anchor, controls)

    def term(sums: Sums, pull: Vector, anchor: Vector) -> Term:
        return solve(sums, pull, anchor, controls, words)

    return fold(term, sums, Pair(pull, pull), Pair(anchor, anchor))
