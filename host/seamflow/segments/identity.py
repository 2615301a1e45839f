"""Keep an object's id from pair to pair."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seamflow.planes import Motion
from seamflow.segments.cells import Labels

MEMORY = 12
"""How many segmented pairs an object may be missing from, hidden or at rest, and keep its id."""
LEAST_OVERLAP = 0.1
"""Intersection over union, between an object and where an earlier one should be by now."""


@dataclass(frozen=True)
class _Sighting:
    cells: NDArray[np.intp]
    """(2, N): columns and rows."""
    velocity: NDArray[np.floating]
    """Cells a frame."""
    index: int
    """The pair's number in the clip."""
    call: int
    """How many pairs had been segmented before."""
    count: int
    """How often the object has been seen."""

    def standing(self, call: int) -> float:
        """Of two claims to one object, the more recent wins; and when parts rejoin, the older id."""
        return (1 + min(self.count / MEMORY, 1)) / (call - self.call)


class Identities:
    """Remembers only where each recent object was last seen, so pairs may come with gaps or out of order."""

    def __init__(self) -> None:
        self._seen: dict[int, _Sighting] = {}
        self._calls = self._last_id = 0

    def assign(self, labels: Labels, velocity: Motion, index: int) -> Labels:
        """Renumber the objects 1.. of pair `index` with lasting ids. `velocity` is in cells a frame."""
        areas = np.bincount(labels.ravel())
        ids = np.zeros(len(areas), np.int32)
        claims = [
            (overlap * sighting.standing(self._calls), known, label)
            for known, sighting in self._seen.items()
            for label, overlap in _overlaps(sighting, labels, areas, index)
        ]
        for _, known, label in sorted(claims, reverse=True):
            if not ids[label] and known not in ids:
                ids[label] = known

        rows, columns = np.nonzero(labels)
        places = np.stack([columns, rows])[:, labels[rows, columns].argsort()]
        for label, cells in enumerate(np.split(places, areas[1:].cumsum(), axis=1)[:-1], 1):
            if not ids[label]:
                ids[label] = self._last_id = self._last_id + 1
            mean = velocity[:, cells[1], cells[0]].mean(1)
            known = int(ids[label])
            count = self._seen[known].count if known in self._seen else 0
            self._seen[known] = _Sighting(cells.copy(), mean, index, self._calls, count + 1)
        self._seen = {known: seen for known, seen in self._seen.items() if self._calls - seen.call < MEMORY}
        self._calls += 1
        return ids[labels]


def _overlaps(sighting: _Sighting, labels: Labels, areas: np.ndarray, index: int) -> list[tuple[int, float]]:
    """The objects that lie where a sighting would have moved to by pair `index`."""
    x, y = sighting.cells + np.rint(sighting.velocity * (index - sighting.index)).astype(int)[:, None]
    inside = (x >= 0) & (x < labels.shape[1]) & (y >= 0) & (y < labels.shape[0])
    found, shared = np.unique(labels[y[inside], x[inside]], return_counts=True)
    overlaps = shared / (inside.sum() + areas[found] - shared)
    return [
        (label, share)
        for label, share in zip(found, overlaps, strict=True)
        if label and share > LEAST_OVERLAP
    ]
