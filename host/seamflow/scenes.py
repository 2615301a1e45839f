"""Generated clips with exact flow and masks.

A scene is a stack of textured layers. Each texture is a sum of waves that is evaluated wherever the
layer's motion puts it, so sub-pixel motion is exact and no frame is resampled from another.

    scene = scenes.square(32, 32, side=12, velocity=(0.5, 0), length=5)
    scene.frames, scene.flow(0), scene.mask(0)
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seamflow_golden.errors import InputError

Vector = tuple[float, float]

WAVES = 192
SHORTEST_WAVE = 4.0  # pixels: twice the sampling limit, so that differences can follow it


@dataclass(frozen=True)
class Layer:
    """A rigid, textured surface. Vectors are in pixels, x right then y down."""

    velocity: Vector = (0.0, 0.0)
    """Of the centre, in each frame."""
    turn: float = 0.0
    """Degrees clockwise about the centre, in each frame."""
    centre: Vector | None = None
    """In the first frame. None is the middle of the frame."""
    size: Vector | None = None
    """Width and height. None fills the plane."""
    rounding: float = 0.0
    """Radius of the corners, as a share of the most there is room for: 1 makes a square a disc."""
    grey: float = 128.0
    contrast: float = 36.0
    """Standard deviation of the texture, in grey levels."""
    shading: Vector = (0.0, 0.0)
    """Grey levels gained for each pixel from the centre."""


@dataclass(frozen=True)
class Scene:
    """Layers from back to front, seen by a camera. Pair `t` is frames `t` and `t + 1`."""

    width: int
    height: int
    layers: tuple[Layer, ...]
    length: int = 2
    """Frames."""
    noise: float = 0.0
    """Standard deviation in grey levels, drawn afresh for each frame."""
    exposure: float = 1.0
    """Each frame is this many times as bright as the one before."""
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.width, self.height, self.length) < 1:
            raise InputError("a scene's width, height and length must be positive")
        if not self.layers or self.layers[0].size is not None:
            raise InputError("a scene's first layer must fill the plane: leave its size out")

    @cached_property
    def frames(self) -> list[NDArray[np.uint8]]:
        """Every frame. Use `frame` for a clip too long to hold."""
        return [self.frame(t) for t in range(self.length)]

    def frame(self, t: int) -> NDArray[np.uint8]:
        """(H, W) grey."""
        image = np.zeros((self.height, self.width))
        for index, layer in enumerate(self.layers):
            cover = np.clip(0.5 - self._distance(layer, self._pixels, t), 0, 1)
            image += cover * (self._surface(index, t) - image)
        image *= self.exposure**t
        if self.noise:
            image += np.random.default_rng([self.seed, 1, t]).normal(0, self.noise, image.shape)
        return image.round().clip(0, 255).astype(np.uint8)

    def flow(self, t: int = 0) -> NDArray[np.float32]:
        """(H, W, 2): the exact flow of pair `t`, occluded pixels included."""
        mask, motion = self.mask(t), np.zeros_like(self._pixels)
        for index, layer in enumerate(self.layers):
            (here, _), (_, step) = self._pose(layer, t), self._pose(layer, 1)
            arm = self._pixels[mask == index] - here
            motion[mask == index] = complex(*layer.velocity) + arm * (step - 1)
        return np.dstack([motion.real, motion.imag]).astype(np.float32)

    def mask(self, t: int = 0) -> NDArray[np.int32]:
        """(H, W): the layer that each pixel of frame `t` shows. 0 is the background."""
        return self._top_layer(self._pixels, t)

    def lines(self, t: int = 0) -> NDArray[np.bool_]:
        """(H, W, 2): the link to the right, and the link below, joins two layers in frame `t`."""
        mask = self.mask(t)
        return np.dstack([np.diff(mask, axis=k, append=mask.take([-1], axis=k)) != 0 for k in (1, 0)])

    def occluded(self, t: int = 0) -> NDArray[np.bool_]:
        """(H, W): the pixels of frame `t` that are covered, or out of view, in the next."""
        flow = self.flow(t)
        there = self._pixels + flow[..., 0] + 1j * flow[..., 1]
        outside = (abs(there.real - self._middle.real) > self.width / 2) | (
            abs(there.imag - self._middle.imag) > self.height / 2
        )
        return outside | (self._top_layer(there, t + 1) > self.mask(t))

    # Points are complex numbers x + iy below, which makes a turn a product.

    @cached_property
    def _pixels(self) -> NDArray[np.complex128]:
        return np.arange(self.width) + 1j * np.arange(self.height)[:, None]

    @property
    def _middle(self) -> complex:
        return complex(self.width - 1, self.height - 1) / 2

    def _pose(self, layer: Layer, t: int) -> tuple[complex, complex]:
        """Where the layer's centre is, and how it has turned."""
        start = self._middle if layer.centre is None else complex(*layer.centre)
        return start + t * complex(*layer.velocity), np.exp(1j * np.radians(layer.turn * t))

    def _distance(self, layer: Layer, points: NDArray[np.complex128], t: int) -> NDArray[np.float64]:
        """From the layer's outline, negative inside."""
        if layer.size is None:
            return np.array(-np.inf)
        centre, turned = self._pose(layer, t)
        local, radius = (points - centre) / turned, layer.rounding * min(layer.size) / 2
        x, y = abs(local.real) - layer.size[0] / 2 + radius, abs(local.imag) - layer.size[1] / 2 + radius
        return np.hypot(x.clip(0), y.clip(0)) + np.maximum(x, y).clip(max=0) - radius

    def _top_layer(self, points: NDArray[np.complex128], t: int) -> NDArray[np.int32]:
        top = np.zeros(points.shape, np.int32)
        for index, layer in enumerate(self.layers):
            top[self._distance(layer, points, t) < 0] = index
        return top

    def _surface(self, index: int, t: int) -> NDArray[np.float64]:
        """A layer's grey levels at every pixel, as if it had no outline."""
        layer, random = self.layers[index], np.random.default_rng([self.seed, 0, index])
        centre, turned = self._pose(layer, t)
        # Equal power in each octave, as in photographs, gives every pyramid level something to see.
        longest = max(4 * SHORTEST_WAVE, max(layer.size or (self.width, self.height)) / 2)
        direction, phase = np.exp(2j * np.pi * random.random((2, WAVES)))
        waves = 2 * np.pi * direction * turned / np.geomspace(SHORTEST_WAVE, longest, WAVES)
        x, y = np.arange(self.width) - centre.real, np.arange(self.height)[:, None] - centre.imag
        # A plane wave is a column times a row, so their sum is one matrix product.
        columns, rows = phase * np.exp(1j * y * waves.imag), np.exp(1j * waves.real[:, None] * x)
        texture = (columns.real @ rows.real - columns.imag @ rows.imag) * np.sqrt(2 / WAVES)
        slope = complex(*layer.shading) * turned
        return layer.grey + layer.contrast * texture + slope.real * x + slope.imag * y


# Each ready-made scene passes `length`, `noise`, `exposure` and `seed` on to `Scene`.


def pan(
    width: int = 160, height: int = 120, velocity: Vector = (3.25, -1.5), turn: float = 0.0, **camera: Any
) -> Scene:
    """One textured surface that fills the view. With no velocity, it is a still scene."""
    return Scene(width, height, (Layer(velocity, turn),), **camera)


def square(
    width: int = 32, height: int = 32, side: float = 12, velocity: Vector = (0.5, 0.0), **camera: Any
) -> Scene:
    """A textured square that starts in the middle of still ground, with its edges between pixels."""
    centre = ((width - side) // 2 + (side - 1) / 2, (height - side) // 2 + (side - 1) / 2)
    return Scene(width, height, (Layer(), Layer(velocity, centre=centre, size=(side, side))), **camera)


def movers(width: int = 320, height: int = 240, ground: Vector = (0.0, 0.0), **camera: Any) -> Scene:
    """A box, a disc and a turning bar, which stay apart for a dozen frames, over ground that may pan."""
    unit = min(width / 320, height / 240)
    layers = (
        Layer(ground),
        Layer((3 * unit, unit), 0, (0.2 * width, 0.25 * height), (64 * unit, 52 * unit), grey=150),
        Layer((-2 * unit, 2.5 * unit), 0, (0.8 * width, 0.25 * height), (60 * unit, 60 * unit), 1, grey=105),
        Layer((-2.5 * unit, -unit), 1, (0.5 * width, 0.8 * height), (96 * unit, 40 * unit), 0.5, grey=140),
    )
    return Scene(width, height, layers, **camera)


def wall(width: int = 320, height: int = 240, **camera: Any) -> Scene:
    """A still, bare wall lit from one side: what `noise` or `exposure` changes here is not motion."""
    return Scene(width, height, (Layer(contrast=0, shading=(100 / width, 30 / height)),), **camera)


def demo(width: int = 480, height: int = 320, **camera: Any) -> Scene:
    """A panning, noisy camera that grows brighter, and three objects, one passing in front of another."""
    unit = min(width / 480, height / 320)

    def scaled(x: float, y: float) -> Vector:
        return x * unit, y * unit

    layers = (
        Layer(scaled(-1.5, 0.5), grey=110, contrast=28),
        Layer(scaled(6, 2), 0, (0.25 * width, 0.32 * height), scaled(140, 110), 0.2, grey=160, contrast=28),
        Layer(scaled(-1, -6), 0, (0.42 * width, 0.6 * height), scaled(120, 120), 1, grey=80, contrast=24),
        Layer(scaled(-3, 5), 2, (0.76 * width, 0.5 * height), scaled(90, 180), 0.6, grey=150, contrast=30),
    )
    return replace(Scene(width, height, layers, noise=1.0, exposure=1.02), **camera)
