"""Keep an object's id from pair to pair, through occlusions, pauses and skipped pairs."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seamflow.planes import Motion
from seamflow.segments.cells import Labels

MEMORY = 30
"""How many segmented pairs an object may be missing from, hidden or at rest, and keep its id."""
LEAST_COVER = 0.25
"""A region can be a known object if they share this much of the smaller of the two."""
SPECK = 0.02
"""Of the frame. A new region that is smaller is believed only when the next pair shows it too."""
STIRRING = 0.05
"""Cells a frame. A speck that is slower in the next pair is only remembered there, and not shown."""
ALIKE = 0.5
"""Parts of one object differ in velocity by less than this share of its speed against the background."""
SHRUNK = 0.9
"""An object that shows less than this share of its full area is partly hidden."""
RECEDING = 0.99
"""The full area is multiplied by this at each sighting, as an object may also be moving away."""

Vector = NDArray[np.floating]
"""x and y, in cells or in cells a frame."""


class Sighting(NamedTuple):
    """A region of one pair."""

    cells: NDArray[np.intp]
    """(2, N): columns and rows."""
    velocity: Vector
    ground: Vector
    """The background's velocity at the same place."""
    speed: float
    """Its cells' typical speed against the background. A thing that spins has this, but no velocity."""
    pair: int
    """The pair's number in the clip."""

    @property
    def area(self) -> int:
        return self.cells.shape[1]

    def travel(self, index: int) -> Vector:
        """How far it will have gone by pair `index`, if it keeps its velocity."""
        return self.velocity * (index - self.pair)


@dataclass(eq=False)
class Track:
    """One object through the clip."""

    last: Sighting
    fullest: Sighting
    """A recent sighting of the whole object. Its other end may be what comes out from behind a tree."""
    full_area: float
    id: int = 0
    """0 until the object is believed."""
    sightings: int = 1
    missed: int = 0
    """Segmented pairs since the last sighting."""
    drift: Vector = field(default_factory=lambda: np.zeros(2))
    """How far the background has moved at its place since then."""

    @property
    def standing(self) -> float:
        """Of two claims to one region the more recent wins and, when parts rejoin, the older id."""
        return min(self.sightings, MEMORY) ** 0.5 / (1 + self.missed)

    def expected(self, index: int) -> list[NDArray[np.intp]]:
        """Its cells in pair `index`: if it has moved on, if it was partly hidden, and if it has paused."""
        ways = [
            (self.last, self.last.travel(index)),
            (self.fullest, self.fullest.travel(index)),
            (self.last, self.drift),
        ]
        return [sighting.cells + np.rint(shift).astype(int)[:, None] for sighting, shift in ways]

    def see(self, sighting: Sighting) -> None:
        self.full_area = max(sighting.area, RECEDING * self.full_area)
        if sighting.area >= SHRUNK * self.full_area:
            self.fullest = sighting
        self.last = sighting
        self.sightings += 1
        self.missed = 0
        self.drift = np.zeros(2)


class Claim(NamedTuple):
    strength: float
    track: Track
    region: int


class Identities:
    """Remembers where each recent object was seen, so pairs may come with gaps or out of order."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._last_id = 0
        self._index = 0

    def assign(
        self, regions: Labels, velocity: Motion, ground: Motion, index: int, follows_on: bool
    ) -> Labels:
        """Renumber the regions 1.. of pair `index` with lasting ids, and specks with 0.

        `velocity` and the background's, `ground`, are in cells a frame. Only a pair that `follows_on` from
        the previous one can tell that a region is new, and so may be a speck.
        """
        for track in self._tracks:
            x, y = track.last.cells[:, track.last.area // 2]
            track.drift = track.drift + ground[:, y, x] * (index - self._index)
        self._index = index

        sightings = _sightings(regions, velocity, ground, index)
        claims = [claim for track in self._tracks for claim in _claims(track, regions, sightings, index)]
        claims.sort(key=lambda claim: claim.strength, reverse=True)
        parts = _settle(claims, sightings)

        ids = np.zeros(len(sightings) + 1, np.int32)
        for track in self._tracks:
            track.missed += 1
        for track, own in parts:
            track.see(_joined([sightings[region] for region in own]))
            ids[own] = self._believe(track)

        hosts = {claim.region: claim.track.id for claim in reversed(claims) if claim.track.missed == 0}
        for region, sighting in sightings.items():
            if ids[region]:
                continue
            track = Track(sighting, sighting, sighting.area)
            self._tracks.append(track)
            if follows_on and region in hosts:
                ids[region] = hosts[region]  # for now, it is a limb of the object that it came from
            elif not follows_on or sighting.area >= SPECK * regions.size:
                ids[region] = self._believe(track)

        self._tracks = [track for track in self._tracks if track.missed < (MEMORY if track.id else 1)]
        return ids.take(regions)

    def _believe(self, track: Track) -> int:
        if not track.id:
            self._last_id += 1
            track.id = self._last_id
        return track.id


def _sightings(regions: Labels, velocity: Motion, ground: Motion, index: int) -> dict[int, Sighting]:
    sightings = {}
    places = np.flatnonzero(regions > 0)
    labels = regions.take(places)
    places = places[labels.argsort(kind="stable")]
    ends = np.bincount(labels).cumsum()
    for region, (start, end) in enumerate(pairwise(ends), 1):
        rows, columns = np.divmod(places[start:end], regions.shape[1])
        stride = len(rows) // 1000 + 1
        some = np.s_[:, rows[::stride], columns[::stride]]
        own_velocity, ground_velocity = np.median(velocity[some], axis=1), ground[some].mean(1)
        speed = float(np.median(np.hypot(*(velocity[some] - ground[some]))))
        sightings[region] = Sighting(np.stack([columns, rows]), own_velocity, ground_velocity, speed, index)
    return sightings


def _claims(track: Track, regions: Labels, sightings: dict[int, Sighting], index: int) -> list[Claim]:
    """A claim to each region that lies where the track is expected."""
    height, width = regions.shape
    claims = []
    for x, y in track.expected(index):
        in_view = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        under = regions[y[in_view], x[in_view]]
        shared = np.bincount(under)
        for region in (np.flatnonzero(shared[1:]) + 1).tolist():
            area = sightings[region].area
            if not track.id and area < SPECK * regions.size and sightings[region].speed < STIRRING:
                continue
            if shared[region] >= LEAST_COVER * min(area, len(under)):
                overlap = shared[region] / (area + len(under) - shared[region])
                claims.append(Claim(overlap * track.standing, track, region))
    return claims


def _settle(claims: list[Claim], sightings: dict[int, Sighting]) -> list[tuple[Track, list[int]]]:
    """Give each region to at most one track. The claims come strongest first."""
    parts: dict[Track, list[int]] = {}
    taken = set()

    def match_one_to_one(believed: bool) -> None:
        for _, track, region in claims:
            if bool(track.id) == believed and track not in parts and region not in taken:
                parts[track] = [region]
                taken.add(region)

    match_one_to_one(believed=True)
    # Something in front of an object may cut it into parts, which still move alike.
    for _, track, region in claims:
        if track in parts and region not in taken and _are_one(sightings[parts[track][0]], sightings[region]):
            parts[track].append(region)
            taken.add(region)
    match_one_to_one(believed=False)
    return list(parts.items())


def _are_one(main: Sighting, part: Sighting) -> bool:
    """Whether two regions move alike, and lie no further apart than their lengths together."""
    difference = np.linalg.norm(main.velocity - part.velocity)
    speed = np.linalg.norm(main.velocity - main.ground)
    distance = np.linalg.norm(main.cells.mean(1) - part.cells.mean(1))
    lengths = np.ptp(main.cells, axis=1).max() + np.ptp(part.cells, axis=1).max()
    return bool(difference < ALIKE * speed and distance < 1.5 * lengths)


def _joined(parts: list[Sighting]) -> Sighting:
    return parts[0]._replace(cells=np.concatenate([part.cells for part in parts], axis=1))
