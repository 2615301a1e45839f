"""Generated pairs from a camera that travels among textured planes, with exact flow.

The camera looks along z, with x to the right and y downwards, and lengths are in metres. Each texture is a sum of
waves on its plane. A wave fades out where the camera could not resolve it, as it would behind a lens.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Values = NDArray[np.float64]
Triple = tuple[float, float, float]

WAVES = 96
WAVELENGTHS = np.geomspace(0.03, 12, WAVES)
LENS_BLUR = 0.8
"""Standard deviation, in pixels."""


class Plane(NamedTuple):
    """The points whose coordinate number `axis` is `offset`."""

    axis: int
    offset: float
    contrast: float
    """Standard deviation of the texture, in grey levels."""


class Pair(NamedTuple):
    first: NDArray[np.uint8]
    second: NDArray[np.uint8]
    truth: NDArray[np.float32]
    """NaN where a pixel leaves the frame."""


@dataclass(frozen=True)
class Journey:
    """The camera is inside the planes, so that none hides another, and every ray must meet one."""

    planes: tuple[Plane, ...]
    step: Triple
    """How far the camera moves between the frames."""
    turn: Triple
    """Degrees that it turns between them, about its own x, y and z."""
    pitch: float
    """Degrees by which it looks down."""
    width: int
    height: int
    seed: int
    noise: float = 1.0

    def pair(self) -> Pair:
        start = Rotation.from_euler("x", -self.pitch, degrees=True)
        end = start * Rotation.from_rotvec(self.turn, degrees=True)
        first, points = self._view(np.zeros(3), start, frame=0)
        second, _ = self._view(np.array(self.step), end, frame=1)

        from_the_end = (points - self.step) @ end.as_matrix()
        there = self._focal_length * from_the_end[..., :2] / from_the_end[..., 2:]
        stays = (abs(there) < (self.width / 2, self.height / 2)).all(axis=-1, keepdims=True)
        return Pair(first, second, np.where(stays, there - self._pixels, np.nan).astype(np.float32))

    @property
    def _focal_length(self) -> float:
        return 0.6 * self.width

    @property
    def _pixels(self) -> Values:
        """(H, W, 2): x and y from the middle of the frame."""
        y, x = np.indices((self.height, self.width))
        return np.dstack([x - (self.width - 1) / 2, y - (self.height - 1) / 2])

    def _view(self, place: Values, pose: Rotation, frame: int) -> tuple[NDArray[np.uint8], Values]:
        """The picture, and the point that each of its pixels shows."""
        ahead = np.full((self.height, self.width), self._focal_length)
        rays = np.dstack([self._pixels, ahead]) @ pose.as_matrix().T
        lengths = np.stack(
            [(plane.offset - place[plane.axis]) / rays[..., plane.axis] for plane in self.planes]
        )
        nearest = np.where(lengths > 0, lengths, np.inf).argmin(axis=0)

        grey = np.random.default_rng([self.seed, 0, frame]).normal(120, self.noise, nearest.shape)
        points = np.empty(rays.shape)
        for index, length in enumerate(lengths):
            hits, shown = place + rays * length[..., None], nearest == index
            points[shown] = hits[shown]
            grey[shown] += self._texture(index, hits, shown)
        return grey.round().clip(0, 255).astype(np.uint8), points

    def _texture(self, index: int, hits: Values, shown: NDArray[np.bool_]) -> Values:
        plane, random = self.planes[index], np.random.default_rng([self.seed, 1, index])
        direction, phase = 2 * np.pi * random.random((2, WAVES))
        waves = 2 * np.pi * np.stack([np.cos(direction), np.sin(direction)]) / WAVELENGTHS
        on_plane = np.delete(hits, plane.axis, axis=-1)
        # How many radians each wave turns through from one pixel to the next.
        down, across = (np.gradient(on_plane, axis=axis)[shown] @ waves for axis in (0, 1))
        passed = np.exp(-(LENS_BLUR**2) / 2 * (down**2 + across**2))
        return (
            plane.contrast
            * np.sqrt(2 / WAVES)
            * (passed * np.cos(on_plane[shown] @ waves + phase)).sum(axis=1)
        )


@cache
def ground_plane(seed: int = 0, width: int = 320, height: int = 240) -> Pair:
    """A drone looks down at a slant, and flies on while it drifts and turns."""
    random = np.random.default_rng(seed)
    step = random.uniform((-0.15, -0.1, 0.2), (0.15, 0.1, 0.5))
    turn = random.uniform(-1, 1, 3) * (1, 1, 3)
    ground = Plane(axis=1, offset=3, contrast=random.uniform(8, 30))
    return Journey((ground,), tuple(step), tuple(turn), random.uniform(40, 60), width, height, seed).pair()


@cache
def street(seed: int = 0, width: int = 480, height: int = 160) -> Pair:
    """A car drives forwards between two walls and towards a third, over a road with little texture."""
    random = np.random.default_rng(seed)
    planes = (
        Plane(axis=1, offset=1.6, contrast=random.uniform(4, 12)),
        Plane(axis=0, offset=-random.uniform(4, 10), contrast=30),
        Plane(axis=0, offset=random.uniform(3, 8), contrast=30),
        Plane(axis=2, offset=60, contrast=30),
    )
    step = (0.0, 0.0, random.uniform(0.5, 1.3))
    turn = random.uniform(-1, 1, 3) * (0.3, 1.5, 0.3)
    return Journey(planes, step, tuple(turn), 0, width, height, seed).pair()
