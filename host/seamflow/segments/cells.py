"""The coarse grid on which segments are found, and the way back from it to pixels."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.planes import Mask, Motion, Plane, compiled, f32

Labels = NDArray[np.int32]


@dataclass(frozen=True)
class Cells:
    """Square cells, each standing for the pixel near its middle."""

    side: int

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> "Cells":
        """Four pixels a side, or fewer in a frame that would then have under 48 cells across."""
        return cls(min(max(min(shape) // 48, 1), 4))

    def sample(self, planes: NDArray) -> NDArray:
        middle = self.side // 2
        return np.ascontiguousarray(planes[..., middle :: self.side, middle :: self.side])

    def mean(self, plane: Plane) -> Plane:
        return self.sample(cv2.blur(plane, (self.side, self.side)))

    def crossing(self, cut: Mask, axis: int) -> Plane:
        """For the link from each cell to the next along `axis`: how many lines cross it, on average."""
        window = (self.side, self.side)
        anchor = (0, -1) if axis == -1 else (-1, 0)
        count = cv2.boxFilter(cut.view(np.uint8), -1, window, anchor=anchor, normalize=False)
        return self.sample(count) / f32(self.side)

    def spread(self, labels: Labels, motion: Motion) -> Labels:
        """Labels for pixels. Between cells that disagree, a pixel joins the one that moves most like it."""
        return _spread(labels, motion, self.side)


@compiled
def _spread(labels: Labels, motion: Motion, side: int) -> Labels:
    u, v = motion[0], motion[1]
    height, width = u.shape
    rows, columns = labels.shape
    middle = side // 2
    pixels = np.empty((height, width), np.int32)
    for row in range(-1, rows):
        top, bottom = max(row, 0), min(row + 1, rows - 1)
        for column in range(-1, columns):
            left, right = max(column, 0), min(column + 1, columns - 1)
            ys = range(max(row * side + middle, 0), min((row + 1) * side + middle, height))
            xs = range(max(column * side + middle, 0), min((column + 1) * side + middle, width))
            if labels[top, left] == labels[top, right] == labels[bottom, left] == labels[bottom, right]:
                for y in ys:
                    for x in xs:
                        pixels[y, x] = labels[top, left]
                continue
            for y in ys:
                for x in xs:
                    least = 1e30
                    for r, c in ((top, left), (top, right), (bottom, left), (bottom, right)):
                        cy, cx = r * side + middle, c * side + middle
                        unlike = abs(u[y, x] - u[cy, cx]) + abs(v[y, x] - v[cy, cx])
                        unlike += 0.01 * (abs(y - cy) + abs(x - cx))  # where all move alike, the nearest
                        if unlike < least:
                            least, pixels[y, x] = unlike, labels[r, c]
    return pixels
