"""How much a bench has compared. The bench runs in the simulator's process, so it reports through a file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

FILE = "evidence.jsonl"


@dataclass
class Evidence:
    exact: int = 0
    """Vectors that equalled the fixed model's. For a line unit, they are states."""
    compared: int = 0
    """Vectors that were compared with floating point."""
    worst: float = 0.0
    """The largest distance among those, in pixels."""

    def add_from(self, folder: Path) -> None:
        """Add all that a bench noted while it ran in this folder."""
        path = folder / FILE
        for line in path.read_text().splitlines() if path.exists() else []:
            noted = Evidence(**json.loads(line))
            self.exact += noted.exact
            self.compared += noted.compared
            self.worst = max(self.worst, noted.worst)


def note_exact(vectors: int) -> None:
    """Inside a bench: this many more vectors equalled the fixed model's."""
    _note(Evidence(exact=vectors))


def note_distances(pixels: ArrayLike) -> None:
    """Inside a bench: vectors were this far from floating point, each."""
    distances = np.asarray(pixels, float)
    _note(Evidence(compared=distances.size, worst=float(distances.max())))


def _note(evidence: Evidence) -> None:
    with Path(FILE).open("a") as file:
        print(json.dumps(asdict(evidence)), file=file)
