"""Generated pairs whose frames cannot show their motion, or show several. A method must not be sure and wrong."""

import numpy as np
from numpy.typing import NDArray
from travel import Pair

from seamflow import scenes

HEIGHT, WIDTH = 192, 256


def _filmed(pictures: list[NDArray[np.float64]], truth: NDArray[np.floating], seed: int) -> Pair:
    """Two pictures as a camera with one grey level of noise takes them."""
    noisy = np.random.default_rng(seed).normal(pictures, 1)
    first, second = noisy.round().clip(0, 255).astype(np.uint8)
    return Pair(first, second, np.broadcast_to(truth, (*first.shape, 2)).astype(np.float32))


def _across(degrees: float) -> NDArray[np.float64]:
    """Each pixel's distance from a line through the middle, which leans by this much from the vertical."""
    y, x = np.indices((HEIGHT, WIDTH))
    angle = np.radians(degrees)
    return (x - WIDTH / 2) * np.cos(angle) - (y - HEIGHT / 2) * np.sin(angle)


def painted_line(degrees: float, seed: int = 0) -> Pair:
    """A bright line on bare ground slides 4 px along itself. Only the line and its verges are scored."""
    distance, angle = abs(_across(degrees)), np.radians(degrees)
    picture = np.interp(distance, [3, 6], [200, 50])
    truth = np.where(distance[..., None] < 9, 4 * np.array([np.sin(angle), np.cos(angle)]), np.nan)
    return _filmed([picture, picture], truth, seed)


def striped_sensor(seed: int = 0) -> Pair:
    """Faint texture moves 4 px behind a sensor whose columns each have an offset, which stays still."""
    texture = scenes.pan(WIDTH, HEIGHT, (4, 0), seed=seed)
    offsets = np.random.default_rng([seed, 1]).normal(0, 2, WIDTH)
    return _filmed([frame / 32 + 30 + offsets for frame in texture.frames], texture.flow(), seed)


def mesh(period: float, degrees: float = 0, seed: int = 0) -> Pair:
    """A mesh fills the frame and moves 2 px to the right, which looks the same as that and any whole period."""
    pictures = []
    for shift in (0, 2):
        distances = np.stack(
            [_across(turn) - shift * np.cos(np.radians(turn)) for turn in (degrees, degrees + 90)]
        )
        pictures.append(128 + 45 * np.cos(2 * np.pi * distances / period).sum(axis=0))
    return _filmed(pictures, np.array([2.0, 0.0]), seed)
