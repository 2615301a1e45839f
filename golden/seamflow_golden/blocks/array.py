"""The array: red-black sweeps of the flow units, with the line units stepped before each red half.

Pixel (x, y) is red when x + y is even, as on a chessboard. As in the hardware, the two colours are stored apart,
and a link belongs to its red end. Stages follow each other a row apart, which also suits a processor's cache.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..spec.controls import Controls
from ..spec.words import Words
from .arithmetic import Plane, inline, kernel
from .flow_unit import ABSENT, CUT, WHOLE, flow_unit, inflow
from .line_unit import fresh_line_unit, is_cut, line_unit, step_size, threshold
from .signals import CU, CV, GXX, GXY, GYY, Matrix, Term, Vector

RED, BLACK = range(2)
WEST, EAST, NORTH, SOUTH = range(4)


@dataclass(frozen=True)
class Cells:
    """What a front end gives the array."""

    flow: Plane
    """(2, H, W): where the sweeps start."""
    terms: Plane
    """(H, 5, W): G and c."""
    discounts: Plane
    """(2, H, W): of the link to the right, and of the link below."""
    state: Plane | None
    """(H, 4, pairs): p of the links west, east, north and south of each red pixel. With None they start afresh."""


@dataclass(frozen=True)
class Relaxed:
    """What the array gives."""

    flow: Plane
    cuts: NDArray[np.bool_]
    """(H, W, 2): the link to the right, and the link below, is cut."""
    state: Plane
    roughness: Plane
    """(H, pairs): the sum of the step sizes that each red pixel's line units saw last."""


@inline
def _around(planes: Plane, y: int, lane: int) -> tuple[Plane, Plane, Plane, Plane]:
    """Rows of the other colour, lined up as west, east, north and south of the pixels in this lane of row y.

    `planes` is (H + 2, pairs + 2): it has a border of one.
    """
    return planes[y + 1, lane:], planes[y + 1, lane + 1 :], planes[y, 1:], planes[y + 2, 1:]


@kernel
def _step_lines(
    flow: Plane,
    y: int,
    discount: Plane,
    state: Plane,
    links: Plane,
    rough: Plane,
    fresh: bool,
    controls: Controls,
    words: Words,
) -> None:
    u, v = flow[RED, 0, y + 1, 1:], flow[RED, 1, y + 1, 1:]
    us, vs = _around(flow[BLACK, 0], y, y & 1), _around(flow[BLACK, 1], y, y & 1)
    rough[:] = 0
    for side in range(4):
        other_u, other_v = us[side], vs[side]
        halves, p, link = discount[y, side], state[y, side], links[side, y + 1, 1:]
        for k in range(len(p)):
            size = step_size(Vector(other_u[k] - u[k], other_v[k] - v[k]), words)
            limit = threshold(halves[k], controls)
            if fresh:
                stepped = fresh_line_unit(size, limit, words)
            else:
                stepped = line_unit(p[k], size, limit, controls, words)
            absent = link[k] == ABSENT
            rough[k] += 0 if absent else size
            p[k] = 0 if absent else stepped
            link[k] = ABSENT if absent else CUT * is_cut(stepped, controls)


@kernel
def _step_flow(
    flow: Plane, y: int, colour: int, terms: Plane, links: Plane, controls: Controls, words: Words
) -> None:
    lane = (y + colour) & 1
    u, v = flow[colour, 0, y + 1, 1:], flow[colour, 1, y + 1, 1:]
    uw, ue, un, us = _around(flow[1 - colour, 0], y, lane)
    vw, ve, vn, vs = _around(flow[1 - colour, 1], y, lane)
    if colour == RED:
        west, east = links[WEST, y + 1, 1:], links[EAST, y + 1, 1:]
        north, south = links[NORTH, y + 1, 1:], links[SOUTH, y + 1, 1:]
    else:
        west, east = links[EAST, y + 1, lane:], links[WEST, y + 1, lane + 1 :]
        north, south = links[SOUTH, y, 1:], links[NORTH, y + 2, 1:]
    t = terms[y, colour]
    for k in range(t.shape[1]):
        w = Vector(u[k], v[k])
        kinds = west[k], east[k], north[k], south[k]
        net = Vector(
            inflow(w.u, (uw[k], ue[k], un[k], us[k]), kinds, controls),
            inflow(w.v, (vw[k], ve[k], vn[k], vs[k]), kinds, controls),
        )
        term = Term(Matrix(t[GXX, k], t[GXY, k], t[GYY, k]), Vector(t[CU, k], t[CV, k]))
        u[k], v[k] = flow_unit(w, net, term, controls, words)


@inline
def _split(row: Plane, lane: int, out: Plane) -> None:
    for k in range((len(row) + 1 - lane) // 2):
        out[k] = row[np.uint32(2 * k + lane)]


@inline
def _load_links(discounts: Plane, y: int, discount: Plane, links: Plane) -> None:
    """Give row y's red pixels their four links."""
    _, height, width = discounts.shape
    lane = y & 1
    reds = (width + 1 - lane) // 2
    _split(discounts[0, y], lane, discount[EAST])
    _split(discounts[0, y], 1 - lane, discount[WEST, 1 - lane :])
    _split(discounts[1, y], lane, discount[SOUTH])
    _split(discounts[1, max(y - 1, 0)], lane, discount[NORTH])
    links[WEST, y + 1, 2 - lane : reds + 1] = WHOLE
    links[EAST, y + 1, 1 : (width - lane) // 2 + 1] = WHOLE
    links[NORTH, y + 1, 1 : reds + 1] = WHOLE if y > 0 else ABSENT
    links[SOUTH, y + 1, 1 : reds + 1] = WHOLE if y < height - 1 else ABSENT


@inline
def _store(flow: Plane, links: Plane, y: int, out: Plane, lines: Plane) -> None:
    lane = y & 1
    for colour in range(2):
        own = lane ^ colour
        right = links[EAST, y + 1, 1:] if colour == RED else links[WEST, y + 1, own + 1 :]
        below = links[SOUTH, y + 1, 1:] if colour == RED else links[NORTH, y + 2, 1:]
        u, v = flow[colour, 0, y + 1, 1:], flow[colour, 1, y + 1, 1:]
        for k in range((out.shape[2] + 1 - own) // 2):
            x = np.uint32(2 * k + own)
            out[0, y, x], out[1, y, x] = u[k], v[k]
            lines[y, x, 0], lines[y, x, 1] = right[k] == CUT, below[k] == CUT


@kernel
def _sweep(
    start: Plane,
    terms: Plane,
    discounts: Plane,
    state: Plane,
    sweeps: int,
    fresh: bool,
    controls: Controls,
    words: Words,
) -> tuple[Plane, Plane, Plane]:
    """The flow, the cut links and the roughness after the sweeps. `state` changes in place."""
    _, height, width = start.shape
    pairs = state.shape[2]
    flow = np.zeros((2, 2, height + 2, pairs + 2), start.dtype)
    links = np.full((4, height + 2, pairs + 2), ABSENT, np.int8)
    discount = np.zeros((height, 4, pairs + 1), np.int8)
    coloured = np.zeros((height, 2, 5, pairs), start.dtype)
    rough = np.empty((height, pairs), start.dtype)
    out, lines = np.empty_like(start), np.empty((height, width, 2), np.bool_)

    for front in range(height + 2 * sweeps + 1):
        if front < height:
            _load_links(discounts, front, discount[front], links)
            for colour in range(2):
                lane = (front + colour) & 1
                for part in range(2):
                    _split(start[part, front], lane, flow[colour, part, front + 1, 1:])
                for part in range(5):
                    _split(terms[front, part], lane, coloured[front, colour, part])
        for stage in range(2 * sweeps):
            y = front - 1 - stage
            if 0 <= y < height:
                if stage % 2 == RED:
                    _step_lines(
                        flow, y, discount, state, links, rough[y], fresh and stage == 0, controls, words
                    )
                _step_flow(flow, y, stage % 2, coloured, links, controls, words)
        if 0 <= front - 2 * sweeps < height:
            _store(flow, links, front - 2 * sweeps, out, lines)
    return out, lines, rough


def array(cells: Cells, sweeps: int, controls: Controls, words: Words) -> Relaxed:
    _, height, width = cells.flow.shape
    fresh = cells.state is None
    pairs = (width + 1) // 2
    state = np.zeros((height, 4, pairs), cells.flow.dtype) if cells.state is None else cells.state.copy()
    flow, cuts, roughness = _sweep(
        cells.flow, cells.terms, cells.discounts, state, sweeps, fresh, controls, words
    )
    return Relaxed(flow, cuts, state, roughness)
