"""How much of each step the full and the fast clean-up do, at each level of their pyramid."""

from dataclasses import dataclass

from seamflow.cleanup.polish import Network
from seamflow.cleanup.tiles import Tiling


@dataclass(frozen=True)
class Effort:
    """The work at one level. Lengths are in that level's pixels."""

    network: Network
    """For the polish."""
    reaches: tuple[int, ...]
    """How far away a pixel looks for a better vector, in turn."""
    median_steps: tuple[int, ...]
    """The spacing of the taps of each median."""
    cell: int | None = None
    """The spacing of the vectors that the trend is fitted to. None keeps the trend of the level above."""
    tilings: tuple[Tiling, ...] = ()
    """The grids of FastVFC fields. Their samples are weighed on cells, so they need a `cell`."""
    search: int = 0
    """How far to search for small fast objects. 0 is not at all."""
    rounds: int = 1
    """How many times the steps are run."""


Recipe = tuple[Effort, ...]
"""Finest level first. The last entry serves all further levels."""

FINE = Network(smoothness=2.0, small_step=0.03, texture=1.5, sweeps=20)
MIDDLE = Network(smoothness=1.0, small_step=0.02, texture=0.7, sweeps=24)
COARSE = Network(smoothness=1.0, small_step=0.05, texture=0.3, sweeps=24)
"""Supple, and attentive to faint texture: the coarse levels have to undo large errors."""

FULL: Recipe = (
    Effort(FINE, reaches=(10, 3), median_steps=(8, 3, 1), search=32),
    Effort(
        MIDDLE,
        reaches=(10, 3),
        median_steps=(4, 1),
        cell=8,
        tilings=(Tiling(64, 0),),
        search=16,
    ),
    Effort(
        COARSE, reaches=(16, 5), median_steps=(3, 1), cell=4, tilings=(Tiling(48, 0),), search=16, rounds=2
    ),
    Effort(COARSE, reaches=(16, 5), median_steps=(3, 1), cell=4, tilings=(Tiling(32, 0),), rounds=2),
)
FAST: Recipe = (
    Effort(MIDDLE._replace(sweeps=16), reaches=(4,), median_steps=(4, 1)),
    Effort(COARSE, reaches=(10,), median_steps=(2,), cell=4, tilings=(Tiling(48, 0),), search=16),
    Effort(COARSE, reaches=(6,), median_steps=(2,), cell=4, tilings=(Tiling(32, 0),)),
)
