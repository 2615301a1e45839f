"""The two networks in continuous time: the oracle, which shares no update code with the models.

    C dw/dt = -[ grad E (Ex u + Ey v + Et) + sigma (w - w_ref) + sum over links of rho_link (w - w_neighbour) ]
      dp/dt = line_rate (beta |dw| + gamma |dF| - alpha - p)

C is 2 rho, which makes the unit of time one red-black sweep at omega = 1. A pyramid configuration gives the
network of its finest level, linearised at zero flow, so like the chip it sees motion of about a pixel.
"""

from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.integrate import solve_ivp
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve
from scipy.special import expit

from .errors import InputError, SeamflowError
from .spec.config import Config
from .spec.words import BRIGHTNESS_FLOOR

Image = NDArray[np.uint8]
Values = NDArray[np.float64]

MOST_PIXELS = 160 * 120
SIGMOID_WIDTH = 0.01
"""Of g, as a share of alpha."""
MOST_EXPLICIT_STEPS = 5000
"""A network so stiff that it needs more goes to an implicit solver."""


@dataclass(frozen=True)
class Trajectory:
    times: Values
    """(T,), in sweeps."""
    flow: Values
    """(T, H, W, 2) pixels."""
    state: Values
    """(T, H, W, 2): p of the link to the right, and of the link below. 0 where there is no link."""
    lines: NDArray[np.bool_]
    """(T, H, W, 2): the link is cut."""
    energy: Values
    """(T,): the flow network's H, with the conductances of that moment."""


class Network:
    """The circuit that a pair of grey frames sets up.

    Inside, flow is a vector of every u and then every v, and links are those to the right and then those below.
    """

    def __init__(self, first: Image, second: Image, config: Config) -> None:
        height, width = first.shape
        if first.size > MOST_PIXELS:
            raise InputError(
                f"the dynamics take at most {MOST_PIXELS:,} pixels, such as 160x120, not {width}x{height}; "
                "crop the frames or scale them down"
            )
        self.shape, self.settings, self.cutting = first.shape, config.settings, config.level(0).lines
        self.exists = np.ones((2, height, width), bool)
        self.exists[0, :, -1] = self.exists[1, -1] = False
        pixels = sparse.eye_array(first.size, format="csr")
        axis, here = np.nonzero(self.exists.reshape(2, -1))
        self.across = pixels[here + np.where(axis, width, 1)] - pixels[here]
        """Takes a value at each pixel to its difference across each link."""
        self.steps = sparse.block_diag([self.across] * 2, format="csr")
        """The same for both parts of the flow."""

        constraints = _constraints(first, second, config)
        weights, gx, gy, gt = (
            np.stack(part).reshape(len(part), -1) for part in zip(*constraints, strict=True)
        )
        rows = [[sparse.diags_array(x), sparse.diags_array(y)] for x, y in zip(gx, gy, strict=True)]
        self.slopes, self.changes = sparse.block_array(rows, format="csr"), gt.ravel()
        self.weights = weights.ravel()
        self.reference = np.repeat(self.settings.reference, first.size)
        self.pull = self.settings.bias * self.reference - self.slopes.T @ (self.weights * self.changes)
        edges = abs(self.across @ first.ravel()) > self.settings.image_edge
        self.alpha = self.settings.line_threshold * np.where(edges, 0.5, 1)

    @cached_property
    def grounding(self) -> sparse.csr_array:
        """The part of H's curvature that does not come from the links."""
        data = self.slopes.T @ sparse.diags_array(self.weights) @ self.slopes
        return (data + self.settings.bias * sparse.eye_array(len(self.pull))).tocsr()

    def conductance(self, cut: Values) -> Values:
        """rho_link for line outputs P from 0 to 1, once for u and once for v."""
        return np.tile(self.settings.smoothness * (1 - (1 - self.settings.leak) * cut), 2)

    def curvature(self, cut: Values) -> sparse.csr_array:
        return self.grounding + self.steps.T @ sparse.diags_array(self.conductance(cut)) @ self.steps

    def energy(self, w: Values, cut: Values) -> float:
        data = self.weights @ (self.slopes @ w + self.changes) ** 2
        bias = self.settings.bias * np.sum((w - self.reference) ** 2)
        return float(data + bias + self.conductance(cut) @ (self.steps @ w) ** 2)

    def drive(self, w: Values) -> Values:
        """Where each line unit's state is heading. |dw| is |du| + |dv|, and |dF| compares roots of F."""
        drive = self.settings.flow_drive * abs(self.steps @ w).reshape(2, -1).sum(0) - self.alpha
        if self.settings.violation_drive:
            violation = abs(self.slopes @ w + self.changes)[: self.across.shape[1]]
            drive += self.settings.violation_drive * abs(self.across @ violation)
        return drive

    def output(self, p: Values) -> Values:
        return self.cutting * expit(p / (SIGMOID_WIDTH * self.settings.line_threshold))

    def pack(self, field: ArrayLike, name: str) -> Values:
        values = np.asarray(field, float)
        if values.shape != (*self.shape, 2) or not np.isfinite(values).all():
            raise InputError(f"{name} must be finite, and of shape {(*self.shape, 2)}")
        return np.moveaxis(values, -1, 0).ravel()

    def pack_links(self, field: ArrayLike, name: str) -> Values:
        return self.pack(field, name)[self.exists.ravel()]

    def unpack(self, w: Values) -> Values:
        return np.dstack(tuple(w.reshape(2, *self.shape)))

    def unpack_links(self, values: Values) -> Values:
        planes = np.zeros(self.exists.shape)
        planes[self.exists] = values
        return self.unpack(planes)


def dynamics(
    first: Image,
    second: Image,
    config: Config,
    *,
    duration: float = 400,
    samples: int = 101,
    flow: ArrayLike | None = None,
    state: ArrayLike | None = None,
    lines: ArrayLike | None = None,
) -> Trajectory:
    """Integrate both networks for `duration` sweeps, from `flow` and line `state`, or else from zero.

    `lines` (H, W, 2) freezes the links in that pattern: the line units still integrate, but cut nothing else.
    """
    if not 0 < duration < inf or samples < 2:
        raise InputError("the dynamics need a positive duration, and two samples or more")
    network, rest = Network(first, second, config), np.zeros((*first.shape, 2))
    w0 = network.pack(rest if flow is None else flow, "flow")
    p0 = network.pack_links(rest if state is None else state, "state")
    frozen = None if lines is None else network.pack_links(lines, "lines")
    capacitance, line_rate = 2 * config.settings.smoothness, config.settings.line_rate
    gather = network.steps.T.tocsr()

    def cut(p: Values) -> Values:
        return network.output(p) if frozen is None else frozen

    def slope(_: float, y: Values) -> Values:
        w, p = y[: len(w0)], y[len(w0) :]
        outflow = network.grounding @ w + gather @ (network.conductance(cut(p)) * (network.steps @ w))
        return np.concatenate([(network.pull - outflow) / capacitance, line_rate * (network.drive(w) - p)])

    def jacobian(_: float, y: Values) -> sparse.csc_array:
        """Without the coupling of the two networks, which is not where the stiffness lies."""
        blocks = network.curvature(cut(y[len(w0) :])) / capacitance, line_rate * sparse.eye_array(len(p0))
        return -sparse.block_diag(blocks, format="csc")

    fastest = abs(network.curvature(0 * p0)).sum(1).max() / capacitance
    stiff = fastest * duration / 3 > MOST_EXPLICIT_STEPS  # RK45 is stable up to a step of about 3 / fastest
    times = np.linspace(0, duration, samples)
    solver = {"method": "BDF", "jac": jacobian} if stiff else {"method": "RK45"}
    run = solve_ivp(
        slope, (0, duration), np.concatenate([w0, p0]), t_eval=times, rtol=1e-6, atol=1e-8, **solver
    )
    if not run.success:
        raise SeamflowError(f"the integration failed: {run.message}")
    ws, ps = run.y[: len(w0)].T, run.y[len(w0) :].T
    return Trajectory(
        times,
        np.stack([network.unpack(w) for w in ws]),
        np.stack([network.unpack_links(p) for p in ps]),
        np.stack([network.unpack_links(cut(p)) > 0.5 for p in ps]),
        np.array([network.energy(w, cut(p)) for w, p in zip(ws, ps, strict=True)]),
    )


def steady_state(first: Image, second: Image, config: Config, lines: ArrayLike) -> Values:
    """(H, W, 2): the flow of least energy with these links cut, by one sparse solve."""
    network = Network(first, second, config)
    cut = network.pack_links(lines, "lines")
    if not config.settings.bias:
        _check_unique(network, cut)
    return network.unpack(spsolve(network.curvature(cut).tocsc(), network.pull))


def energy(first: Image, second: Image, config: Config, flow: ArrayLike, lines: ArrayLike) -> float:
    """H = sum of (F + sigma |w - w_ref|^2) over pixels + sum of rho_link |w_a - w_b|^2 over links."""
    network = Network(first, second, config)
    return network.energy(network.pack(flow, "flow"), network.pack_links(lines, "lines"))


def line_drive(first: Image, second: Image, config: Config, flow: ArrayLike) -> Values:
    """(H, W, 2): beta |dw| + gamma |dF| - alpha. A line unit at rest cuts its link where this is positive."""
    network = Network(first, second, config)
    return network.unpack_links(network.drive(network.pack(flow, "flow")))


def _check_unique(network: Network, cut: Values) -> None:
    """Without a bias, each connected region needs gradients in two directions."""
    whole = network.across[np.flatnonzero(network.conductance(cut)[: len(cut)])]
    _, region = connected_components(whole.T @ whole)
    xx, yy = (np.bincount(region, part) for part in network.grounding.diagonal().reshape(2, -1))
    xy = np.bincount(region, network.grounding.diagonal(len(region)))
    if np.any(xx * yy - xy**2 <= 1e-12 * xx * yy):
        raise InputError("a region has too little texture to fix its flow: set settings.bias above 0")


def _differences(image: Values) -> tuple[Values, Values, Values, Values]:
    """Central differences in x and y, and half the second differences, with the edges repeated."""
    padded = np.pad(image, 1, "edge")
    west, east, north, south = padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]
    return (east - west) / 2, (south - north) / 2, (east + west) / 2 - image, (south + north) / 2 - image


def _constraints(first: Image, second: Image, config: Config) -> list[tuple[Values, Values, Values, Values]]:
    """(weight, gx, gy, gt) of each constraint gx u + gy v + gt = 0, with brightness first."""
    level, et = config.level(0), second.astype(float) - first
    ex, ey, exx, eyy = _differences(first + et / 2)
    if config.chip:
        return [(np.full(first.shape, float(level.brightness)), ex, ey, et)]
    exy, (etx, ety, _, _) = _differences(ex)[1], _differences(et)
    seen = np.ones(first.shape)
    seen[-2:] = seen[:, -2:] = (
        0  # the warp cannot read past the last pixel, and the derivatives span one more
    )
    return [
        (seen * 2 * weight / (abs(gx) + abs(gy) + abs(gt) + floor) ** 2, gx, gy, gt)
        for weight, floor, gx, gy, gt in (
            (level.brightness, BRIGHTNESS_FLOOR, ex, ey, et),
            (level.gradient, level.gradient_floor, exx, exy, etx),
            (level.gradient, level.gradient_floor, exy, eyy, ety),
        )
    ]
