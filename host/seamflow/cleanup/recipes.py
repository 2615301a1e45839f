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
    tiles: Tiling | None = None
    """Where the trend and the FastVFC fields are fitted. None has no fields, and keeps the trend from above."""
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
    Effort(FINE, reaches=(14, 4), median_steps=(8, 3, 1), search=32),
    Effort(MIDDLE, reaches=(10, 3), median_steps=(2, 1), tiles=Tiling(side=64, cell=8), search=16),
    Effort(COARSE, reaches=(16, 5), median_steps=(3, 1), tiles=Tiling(side=48, cell=4), search=16, rounds=2),
    Effort(COARSE, reaches=(16, 5), median_steps=(3, 1), tiles=Tiling(side=32, cell=4), rounds=2),
)
FAST: Recipe = (
    Effort(MIDDLE._replace(smoothness=1.5, sweeps=16), reaches=(5,), median_steps=(4, 1)),
    Effort(COARSE, reaches=(10,), median_steps=(3, 1), tiles=Tiling(side=48, cell=4), search=16),
    Effort(COARSE, reaches=(6,), median_steps=(2,), tiles=Tiling(side=32, cell=4)),
)
FAST_AT_GRID_4: Recipe = (
    Effort(MIDDLE._replace(smoothness=1.2, sweeps=16), reaches=(5,), median_steps=(2,)),
    *FAST[1:],
)
"""Vectors are far apart here, so a wide median would flatten small eddies."""
