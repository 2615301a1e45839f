"""Where a frame came from, for messages and for summary.csv."""

import os
from pathlib import Path
from typing import NamedTuple

from numpy.typing import NDArray


class Origin(NamedTuple):
    number: int
    """The frame's place in its source, counted from 0 as `--frames` counts."""
    path: Path | None = None
    """None for an array."""
    shares_file: bool = False
    """Whether the file is a video or a stack, which holds other frames too."""
    time: float | None = None
    """Seconds from the file's first frame, if the file says."""

    def __str__(self) -> str:
        if self.path is None:
            return f"frame {self.number}"
        return f"frame {self.number} of {self.path}" if self.shares_file else str(self.path)

    @property
    def short_name(self) -> str:
        if self.path is None or self.shares_file:
            return f"frame {self.number}"
        return printable(self.path.name)


class Frame(NamedTuple):
    image: NDArray
    origin: Origin


def printable(name: str | Path) -> str:
    """A file's name may hold bytes that are not UTF-8. They become replacement characters."""
    return os.fsencode(name).decode(errors="replace")
