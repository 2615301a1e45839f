"""One pass of the chip model, as routines for single pixels. Each follows its namesake in `seamflow_golden`."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import Literal, NamedTuple

from seamflow_golden.blocks.array import EAST, NORTH, SOUTH, WEST
from seamflow_golden.blocks.confidence import (
    DOUBT_COST,
    DOUBT_ONSET,
    MOST_DOUBT,
    ROUGHNESS_COST,
    ROUGHNESS_FLOOR,
)
from seamflow_golden.blocks.thresholds import MOST_DISCOUNT, VIOLATION_LIMIT
from seamflow_golden.spec.config import CONFIDENCE_BITS, LEAK_SHIFT
from seamflow_golden.spec.controls import WEIGHT_BIAS, WEIGHT_OFF
from seamflow_golden.spec.words import UPDATE_GUARD, Words

from .arithmetic import (
    ceiled,
    distance,
    least,
    low_bits,
    magnitude,
    most,
    quarter_octaves,
    reciprocal,
    rounded,
    saturated,
    shrunk,
)
from .assembler import Expression, Lane, Port, Routine, Word

GREY, TOTAL, CHANGE, U, V, GXX, GXY, GYY, CU, CV, VIOLATION, LINES = map(Word, range(12))
# These belong to a pair, and are kept with its left pixel. `STATE` is the red pixel's four line units.
DOUBT, ROUGHNESS, *STATE = (Word(index).of(Lane.LEFT) for index in range(12, 18))
SCRATCH = 18

SIDES = (WEST, EAST, NORTH, SOUTH)
_MOST_GAIN = 2
"""Octaves by which the heaviest weight lifts a slope."""


class Phase(NamedTuple):
    """A routine, run on one pixel of each pair of the row that is `lag` behind the newest."""

    routine: Callable[[Routine, Words], None]
    lag: int
    pixel: Literal["left", "right", "red", "black"]


def phases(sweeps: int) -> list[Phase]:
    """What is done for each row that arrives. The first phase takes the inputs, and the last gives results."""
    steps = [Phase(take, 0, "left"), Phase(data_term, 1, "left"), Phase(data_term, 1, "right")]
    steps += [Phase(doubt, 1, "left")]
    for sweep in range(1, sweeps + 1):
        steps += [Phase(red, 2 * sweep, "red"), Phase(black, 2 * sweep + 1, "black")]
    return [*steps, Phase(give, 2 * sweeps + 1, "left")]


def word_bits(words: Words) -> int:
    """Enough for the widest products: J's minor, the division, and the gain times the flow."""
    entry = words.tensor + 2 * (words.slope_bits - words.slope - 1) + 1
    return max(2 * entry + 1, entry + words.gain + 6, max(entry, words.gain + 4) + words.flow_bits + 2)


def take(code: Routine, words: Words) -> None:
    for lane in range(2):
        first, second = Port(f"first{lane}"), Port(f"second{lane}")
        code[GREY.of(lane)] = first
        code[TOTAL.of(lane)] = second + first << words.grey
        code[CHANGE.of(lane)] = second - first << words.grey
        code[U.of(lane)], code[V.of(lane)] = Port(f"u{lane}"), Port(f"v{lane}")
    for side in SIDES:
        code[STATE[side]] = Port(f"state{side}")


def give(code: Routine, words: Words) -> None:
    floor = max(words.line - ROUGHNESS_FLOOR, 0)
    rough = quarter_octaves(code, ROUGHNESS + (1 << floor)) - 4 * floor
    trust = code.let(most(rough * -ROUGHNESS_COST - DOUBT * DOUBT_COST + (1 << CONFIDENCE_BITS) - 1, 0))
    for name, value in (("u", U), ("v", V), ("lines", LINES), ("confidence", trust)):
        code[Port(f"new_{name}0")] = value
        code[Port(f"new_{name}1")] = (value if value is trust else value.of(Lane.RIGHT)) * Port(f"has{EAST}")
    for side in SIDES:
        code[Port(f"new_state{side}")] = STATE[side]


def _derivatives(code: Routine) -> list[Word]:
    across, down = TOTAL.at(EAST) - TOTAL.at(WEST), TOTAL.at(SOUTH) - TOTAL.at(NORTH)
    return [code.let(e) for e in (across << 1, down << 1, CHANGE << 3)]


def doubt(code: Routine, words: Words) -> None:
    ex, ey, et = _derivatives(code)
    mismatch = quarter_octaves(code, magnitude(et) + (1 << words.derivative - 1))
    texture = quarter_octaves(code, magnitude(ex) + magnitude(ey) + 1)
    code[DOUBT] = least(most(mismatch - texture + 4 * DOUBT_ONSET, 0), MOST_DOUBT)


def data_term(code: Routine, words: Words) -> None:
    ex, ey, et = _derivatives(code)
    error = magnitude((ex * U + ey * V >> words.flow) + et) >> words.derivative
    code[VIOLATION] = least(error, VIOLATION_LIMIT)

    weight, lift = Port("brightness"), words.slope + words.nearest + _MOST_GAIN - words.derivative
    octaves = code.let(weight + (2 * _MOST_GAIN - WEIGHT_BIAS) >> 1)
    share = code.let((2 - low_bits(code, weight - WEIGHT_BIAS, 1)) * (weight < WEIGHT_OFF))
    gx, gy, gt = (
        code.let(saturated(rounded(e << lift >> octaves, words.nearest, 1), words.slope_bits))
        for e in (ex, ey, et)
    )

    bits, drop, bias = words.tensor, words.product - words.tensor, Port("bias")
    jxx, jyy = (code.let(ceiled(g * g * share, drop) + (bias << bits - words.gain)) for g in (gx, gy))
    jxy = code.let(shrunk(code, gx * gy * share, drop))
    minor = code.let(jxx * jyy - jxy * jxy >> bits)
    scale = code.let(reciprocal(code, minor + jxx + jyy + (1 << bits), bits, words.gain + 1))
    code[GXY] = saturated(shrunk(code, scale * jxy, bits + 1), words.gain)
    for gain, j in ((GXX, jxx), (GYY, jyy)):
        code[gain] = least(ceiled((j + minor) * scale, bits + 1), (1 << words.gain) - 1)

    fine = words.gain + words.flow
    pulls = [
        code.let((g * gt * share >> words.product - fine) - bias * Port(reference))
        for g, reference in ((gx, "reference_u"), (gy, "reference_v"))
    ]
    u, v = (code.let(saturated(pull >> words.gain, words.flow_bits)) for pull in pulls)
    for offset, pulled, pull in ((CU, GXX * u + GXY * v, pulls[0]), (CV, GXY * u + GYY * v, pulls[1])):
        code[offset] = saturated(
            rounded(pulled - pull, fine - words.offset, words.nearest), words.offset_bits
        )


def red(code: Routine, words: Words) -> None:
    code[ROUGHNESS] = 0
    for side in SIDES:
        with code.scope():
            _line_unit(code, side, words)
    _flow_unit(code, STATE, words)


def black(code: Routine, words: Words) -> None:
    facing = zip(SIDES, (EAST, WEST, SOUTH, NORTH), strict=True)
    _flow_unit(code, [STATE[back].at(side) for side, back in facing], words)


def _line_unit(code: Routine, side: int, words: Words) -> None:
    present, state = Port(f"has{side}"), STATE[side]
    across, down = (
        least(magnitude(w.at(side) - w) >> words.flow - words.line, (1 << words.line_bits - 1) - 1)
        for w in (U, V)
    )
    size = code.let(across + down + 1)
    code[ROUGHNESS] = size * present + ROUGHNESS

    past, step = code.let(distance(VIOLATION.at(side), VIOLATION) + 1), Port("violation_step")
    votes = (past > step) + (step * 2 < past) + (step * 3 < past)
    discount = least(votes + (distance(GREY.at(side), GREY) > Port("image_edge")), MOST_DISCOUNT)
    threshold = (2 - discount) * Port("line_threshold") >> 1
    # Twice the move, plus one, rounds it to the nearest.
    move = (size - threshold - state << 1 >> Port("line_rate")) + 1 >> 1
    code[state] = saturated(move + state, words.line_bits) * present


def _flow_unit(code: Routine, states: Sequence[Word], words: Words) -> None:
    """A link past the edge needs no care, as the neighbour there is the pixel itself."""
    cuts = [code.let((state > 0) * Port("lines")) for state in states]
    code[LINES] = (cuts[SOUTH] * Port(f"has{SOUTH}") << 1) + cuts[EAST] * Port(f"has{EAST}")
    links = [(code.let(cut * LEAK_SHIFT), code.let((Port("leak") - 1) * cut + 1)) for cut in cuts]

    def inflow(w: Word) -> Expression:
        return reduce(add, ((w.at(side) - w >> drop) * kept for side, (drop, kept) in enumerate(links)))

    inflows = [code.let(inflow(w)) for w in (U, V)]
    u, v = (
        code.let((w << 2) + i >> words.flow + 2 - words.mean) for w, i in zip((U, V), inflows, strict=True)
    )
    fine = words.flow + UPDATE_GUARD
    for w, damping, net, c in (
        (U, GXX * u + GXY * v, inflows[0], CU),
        (V, GXY * u + GYY * v, inflows[1], CV),
    ):
        drive = (net << UPDATE_GUARD - 2) + (c >> words.offset - fine)
        excess = code.let((damping >> words.gain + words.mean - fine) - drive)
        relaxed = (excess << 1) - (excess >> Port("relaxation"))
        code[w] = saturated(w - rounded(relaxed, UPDATE_GUARD, words.nearest), words.flow_bits)
