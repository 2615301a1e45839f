"""Chooses the sites of an ECP5's block RAMs and multipliers, so that nextpnr places the logic around them.

nextpnr first treats these blocks as if they could stand anywhere, and then sends each to a free site, one at a
time. In a nearly full part the last ones land far away, and their wires can be too many to route.

Here the whole design is placed roughly, by letting three forces act on its cells. Wires pull their ends together.
Crowded logic spreads out like electric charge, as in ePlace (Lu et al., 2015). Each block is drawn to the site
that an optimal assignment gives it. The last two forces start weak and grow. Only the blocks' sites are kept.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from .die import Die, Place
from .netlist import Module
from .synthesis import RESOURCES

Floats = NDArray[np.floating]
Indices = NDArray[np.intp]

_STEPS = 600
_STEP_SIZE = 0.5
_MOMENTUM = 0.95
_STRENGTHS = (1e-4, 3.0)
"""Of the crowding and the sites against the wires, at the first step and the last."""
_SOFTNESSES = (8.0, 0.7)
"""At the first step and the last, a wire pulls on the pins within about this many tiles of its ends."""
_MOST_PINS = 400
"""A net with more is a clock or a reset, which goes everywhere anyway."""
_BINS = 64
"""Crowding is measured on a grid of this many bins each way."""
_LEAST_FILL = 0.7
"""A smaller design is made up to this share of the part with spacers, as in nextpnr, so that it stays compact."""
_SPACER_AREA = 8


@dataclass(frozen=True)
class _Force:
    """What acts on some cells: the cost's slope along each axis, and how fast that grows as a cell moves."""

    cells: Indices
    slope: Floats
    stiffness: Floats


class _Wires:
    """A net's length is the width plus the height of the box around its pins."""

    def __init__(self, pins: set[tuple[int, int]]) -> None:
        """Each pin is a net and a cell."""
        nets, cells = np.array(sorted(pins)).T
        pins_on_net = np.bincount(nets)[nets]
        counted = (pins_on_net > 1) & (pins_on_net < _MOST_PINS)
        _, self._first_pins, self._net = np.unique(nets[counted], return_index=True, return_inverse=True)
        self._cell = cells[counted]
        self._pin_counts = np.bincount(self._cell)

    def force(self, places: Floats, softness: float) -> _Force:
        slope = []
        for along_axis in places:
            at_pins = (along_axis / softness).astype(np.float32)[self._cell]
            slope.append(np.bincount(self._cell, self._softmax(at_pins) - self._softmax(-at_pins)))
        return _Force(np.arange(len(self._pin_counts)), np.array(slope), self._pin_counts / softness)

    def _softmax(self, at_pins: Floats) -> Floats:
        """Each pin's share in being the farthest of its net."""
        weights = np.exp(at_pins - np.maximum.reduceat(at_pins, self._first_pins)[self._net])
        return weights / np.add.reduceat(weights, self._first_pins)[self._net]


class _Crowding:
    """The cells that take one resource, LUTs or flip-flops, repel each other."""

    def __init__(self, areas: Floats, room: int, size: Place) -> None:
        self._cells = np.flatnonzero(areas)
        self._areas = areas[self._cells]
        self._room_in_bin = room / _BINS**2
        self._bin_size = np.array(size) / _BINS
        across, down = (np.pi * np.arange(_BINS) / side for side in size)
        self._squared_frequencies = np.add.outer(across**2, down**2)
        self._squared_frequencies[0, 0] = np.inf  # An even charge pushes nowhere.

    def force(self, places: Floats, strength: float) -> _Force:
        charges = list(self._charges(places))
        density = sum(np.bincount(bins, charge, _BINS**2) for bins, charge in charges) / self._room_in_bin
        # The cosine transform solves Poisson's equation in a box with reflecting walls.
        potential = fft.idctn(fft.dctn(np.reshape(density, (_BINS, _BINS))) / self._squared_frequencies)
        slopes = np.array(np.gradient(np.pad(potential, 1, "edge"), *self._bin_size))
        by_bin = slopes[:, 1:-1, 1:-1].reshape(2, -1)
        slope = np.sum([by_bin[:, bins] * charge for bins, charge in charges], axis=0)
        return _Force(self._cells, strength * slope, strength * self._areas)

    def _charges(self, places: Floats) -> Iterator[tuple[Indices, Floats]]:
        """A cell's area is shared among the four nearest bins. This gives each cell's bin and part, four times."""
        in_bins = np.clip(places[:, self._cells] / self._bin_size[:, None] - 0.5, 0, _BINS - 1.001)
        column, row = in_bins.astype(np.intp)
        right, down = in_bins - (column, row)
        for each_column, column_share in ((column, 1 - right), (column + 1, right)):
            for each_row, row_share in ((row, 1 - down), (row + 1, down)):
                yield each_column * _BINS + each_row, self._areas * column_share * row_share


class _Blocks:
    """The cells of one type that only a few sites can hold. Each is drawn to a site of its own."""

    def __init__(self, cells: Indices, pin_counts: Indices, sites: dict[str, Place]) -> None:
        self._cells = cells
        self._pin_counts = pin_counts[cells]
        self._site_names = list(sites)
        self._site_places = np.array(list(sites.values()))

    def force(self, places: Floats, strength: float) -> _Force:
        stiffness = strength * self._pin_counts
        offsets = places[:, self._cells] - self._site_places[self._assign(places)].T
        return _Force(self._cells, stiffness * offsets, stiffness)

    def sites(self, places: Floats) -> dict[int, str]:
        """The name of each cell's site."""
        return {
            cell: self._site_names[site] for cell, site in zip(self._cells, self._assign(places), strict=True)
        }

    def _assign(self, places: Floats) -> Indices:
        _, sites = linear_sum_assignment(cdist(places[:, self._cells].T, self._site_places, "sqeuclidean"))
        return sites


def fix_blocks(module: Module, die: Die, room: dict[str, int], constraints: str, seed: int) -> None:
    """Give each block RAM and multiplier the attribute that holds it to a site.

    `room` has the part's `luts` and `flip_flops`, and `constraints` is the LPF file that locates the pins.
    """
    cells = list(module["cells"].values())
    types = np.array([cell["type"] for cell in cells])
    pads = die.pads(constraints)

    # The things to place are the cells, then the pads, then the spacers.
    nets_of = [[net for nets in cell["connections"].values() for net in nets] for cell in cells]
    nets_of += [[module["ports"][port]["bits"][bit]] for port, bit in pads]
    pins = {(net, index) for index, nets in enumerate(nets_of) for net in nets if isinstance(net, int)}
    areas = _areas(types, len(nets_of), room)
    crowds = [_Crowding(areas[resource], room[resource], die.size) for resource in areas]
    pin_counts = np.bincount([index for _, index in pins], minlength=len(cells))
    blocks = [_Blocks(np.flatnonzero(types == kind), pin_counts, sites) for kind, sites in die.sites.items()]

    random = np.random.default_rng(seed)
    corner = np.array(die.size)[:, None]
    places = corner * random.random((2, len(areas["luts"])))
    places[:, : len(cells)] = random.normal(corner / 2, size=(2, len(cells)))
    held = np.arange(len(cells), len(nets_of))
    places[:, held] = np.reshape(list(pads.values()), (-1, 2)).T

    places = _settle(places, held, corner, _Wires(pins), [*crowds, *blocks])
    for kind in blocks:
        for index, site in kind.sites(places).items():
            cells[index].setdefault("attributes", {})["BEL"] = site


def _areas(types: NDArray[np.str_], first_spacer: int, room: dict[str, int]) -> dict[str, Floats]:
    """How many LUTs and how many flip-flops each thing takes, the spacers included."""
    areas, spacers = {}, {}
    for resource in ("luts", "flip_flops"):
        areas[resource] = np.zeros(first_spacer)
        for cell_type, area in RESOURCES[resource].items():
            areas[resource][np.flatnonzero(types == cell_type)] = area
        lacking = max(0, _LEAST_FILL * room[resource] - areas[resource].sum())
        spacers[resource] = int(lacking / _SPACER_AREA)
    filled = np.repeat(list(spacers), list(spacers.values()))
    return {
        resource: np.append(area, _SPACER_AREA * (filled == resource)) for resource, area in areas.items()
    }


def _settle(
    places: Floats, held: Indices, corner: Floats, wires: _Wires, growing: list[_Crowding | _Blocks]
) -> Floats:
    """Let the cells follow the forces, with momentum, between the origin and `corner`."""
    velocity = np.zeros_like(places)
    schedule = zip(np.geomspace(*_SOFTNESSES, _STEPS), np.geomspace(*_STRENGTHS, _STEPS), strict=True)
    for softness, strength in schedule:
        slope = np.zeros_like(places)
        stiffness = np.full(places.shape[1], 1e-3)
        for force in [wires.force(places, softness), *(each.force(places, strength) for each in growing)]:
            slope[:, force.cells] += force.slope
            stiffness[force.cells] += force.stiffness
        velocity = _MOMENTUM * velocity - _STEP_SIZE * slope / stiffness
        velocity[:, held] = 0
        places = np.clip(places + velocity, 0, corner)
    return places
