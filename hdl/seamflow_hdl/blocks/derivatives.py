"""Image derivatives from one 3x3 window. The reference is `seamflow_golden.blocks.derivatives`."""

from typing import NamedTuple

from amaranth.hdl import signed

from seamflow_golden.spec.words import Words

from ..lib.pipeline import Timed
from ..lib.window import Patch


class Derivatives(NamedTuple):
    """In eighths of a warped grey level."""

    ex: Timed
    ey: Timed
    et: Timed
    exx: Timed
    exy: Timed
    eyy: Timed
    etx: Timed
    ety: Timed


def derivatives(total: Patch, change: Patch, lane: int, words: Words) -> Derivatives:
    """Of one pixel of the pair, from the two images' sum and difference."""
    (north_west, north, north_east), (west, here, east), (south_west, south, south_east) = (
        row[lane : lane + 3] for row in total
    )
    values = Derivatives(
        ex=(east - west).reg("ex") << 1,
        ey=(south - north).reg("ey") << 1,
        et=change[1][lane + 1] << 3,
        exx=(east + west - (here << 1)).reg("exx") << 1,
        exy=((south_east - south_west) - (north_east - north_west)).reg("exy"),
        eyy=(south + north - (here << 1)).reg("eyy") << 1,
        etx=(change[1][lane + 2] - change[1][lane]).reg("etx") << 2,
        ety=(change[2][lane + 1] - change[0][lane + 1]).reg("ety") << 2,
    )
    # None passes 255 grey levels.
    return Derivatives(*(value.fit(signed(9 + words.derivative)) for value in values))
