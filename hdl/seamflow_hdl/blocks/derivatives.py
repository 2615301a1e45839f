"""Image derivatives from one 3x3 window."""

from seamflow_golden.spec.words import Words

from ..lib.arithmetic import magnitude, total
from ..lib.casts import floored
from ..lib.pipeline import Timed
from ..lib.records import Record
from ..lib.window import Window


class Blend(Record):
    """A pixel of the two frames, in grey levels."""

    mean: Timed
    change: Timed
    """The second frame less the first."""


class Derivatives(Record):
    """In grey levels and pixels. Those with a t are taken from the frames' change, and the rest from their mean."""

    ex: Timed
    ey: Timed
    et: Timed
    exx: Timed
    exy: Timed
    eyy: Timed
    etx: Timed
    ety: Timed


def blend(first: Timed, second: Timed) -> Blend:
    return Blend(mean=((second + first) / 2).reg("mean"), change=(second - first).reg("change"))


def derivatives(window: Window[Blend], words: Words) -> Derivatives:
    """Central differences. Exx and Eyy are half the plain second differences, to match the gain of Etx and Ety."""
    mean, change = window.of("mean"), window.of("change")
    ex_north = mean.north_east - mean.north_west
    ex_south = mean.south_east - mean.south_west
    exact = Derivatives(
        ex=((mean.east - mean.west) / 2).reg("ex"),
        ey=((mean.south - mean.north) / 2).reg("ey"),
        et=change.here,
        exx=((mean.east + mean.west) / 2 - mean.here).reg("exx"),
        exy=((ex_south - ex_north) / 4).reg("exy"),
        eyy=((mean.south + mean.north) / 2 - mean.here).reg("eyy"),
        etx=((change.east - change.west) / 2).reg("etx"),
        ety=((change.south - change.north) / 2).reg("ety"),
    )
    # This drops nothing. It gives all eight the fraction bits of Exy, which has the most.
    return floored(exact, words.derivative)


def texture(e: Derivatives) -> Timed:
    """The size of the second derivatives. It is all that the gradient constraints can see."""
    return total([magnitude(e.exx), magnitude(e.eyy), 2 * magnitude(e.exy)], "texture")
