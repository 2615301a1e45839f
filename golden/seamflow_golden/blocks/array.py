"""The array: red-black sweeps of the flow units, with the line units stepped before each red half.

As in the hardware, each colour is stored apart, a pixel for each pair, and a link belongs to its red end.
Pixel (x, y) is red when x + y is even. Stages follow each other a row apart, which also suits a cache.
"""

import numpy as np

from ..spec.words import Controls, Words
from .arithmetic import Plane, inline, kernel
from .flow_unit import ABSENT, CUT, WHOLE, current, flow_unit
from .line_unit import line_unit, step_size

RED, BLACK = range(2)
WEST, EAST, NORTH, SOUTH = range(4)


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
        un, vn, halves, p, link = (
            us[side],
            vs[side],
            discount[y, side],
            state[y, side],
            links[side, y + 1, 1:],
        )
        for k in range(len(p)):
            size = step_size(un[k] - u[k], vn[k] - v[k], words)
            stepped = line_unit(p[k], size, halves[k], fresh, controls, words)
            absent = link[k] == ABSENT
            rough[k] += 0 if absent else size
            p[k] = 0 if absent else stepped
            link[k] = ABSENT if absent else CUT * ((stepped > 0) & controls.lines)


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
        inflow_u = current(uw[k] - u[k], west[k], controls) + current(ue[k] - u[k], east[k], controls)
        inflow_u += current(un[k] - u[k], north[k], controls) + current(us[k] - u[k], south[k], controls)
        inflow_v = current(vw[k] - v[k], west[k], controls) + current(ve[k] - v[k], east[k], controls)
        inflow_v += current(vn[k] - v[k], north[k], controls) + current(vs[k] - v[k], south[k], controls)
        term = t[0, k], t[1, k], t[2, k], t[3, k], t[4, k]
        u[k], v[k] = flow_unit(u[k], v[k], inflow_u, inflow_v, term, controls, words)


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
def array(
    start: Plane,
    terms: Plane,
    discounts: Plane,
    state: Plane,
    sweeps: int,
    fresh: bool,
    controls: Controls,
    words: Words,
) -> tuple[Plane, Plane, Plane]:
    """The flow (2, H, W), cut links (H, W, 2) and roughness (H, pairs) after the sweeps.

    Roughness is the sum of the steps that a pair's line units saw last. `state` (H, 4, pairs) changes in place.
    """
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
