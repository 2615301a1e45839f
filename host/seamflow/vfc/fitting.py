"""`fit` and `match`: check the input, move it to the units that the settings assume, and run EM."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from math import comb, inf
from numbers import Integral
from typing import TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from seamflow.vfc.bases import BETA, Array, Basis, FullBasis, eigen_basis, sparse_basis
from seamflow.vfc.em import Consensus, Mixture, consensus
from seamflow.vfc.field import VectorField, finite_array
from seamflow.vfc.threads import one_blas_thread
from seamflow.vfc.wild import without_wild
from seamflow_golden.errors import InputError

METHODS = ("fast", "full", "sparse")
VARIANTS = ("reference", "paper")
CONTROL_POINTS = {2: 16, 3: 32}
"""By dimension: enough for every cubic field, and some over because they fall at random."""
VAGUE = 0.5
"""A fit explains next to nothing if its noise is above this share of the data's radius."""
WARY_SHARE = 0.1
"""The share of inliers that a second run assumes after a vague one."""
FEW = 20
"""A smooth field can pass through nearly this many samples by chance."""


class Options(TypedDict, total=False):
    """The settings of `fit` and `match`. They apply to data scaled to unit RMS radius."""

    variant: str
    """`reference` (the default) follows the authors' code, and `paper` their equations."""
    beta: float
    """The kernel is exp(-beta distance^2), so a larger beta lets the field bend more. Default 0.1."""
    lam: float
    """The weight of smoothness. Default 3."""
    gamma: float
    """The share of inliers to start from. Default 0.9."""
    a: float
    """The volume over which outliers spread. Default 10; `fit` takes the vectors' box if that is larger."""
    theta: float
    """The posterior above which a sample is an inlier. Default 0.75."""
    rank: int | None
    """Eigenvectors for `fast` (default sqrt N), or control points for `sparse` (16, or 32 in 3-D)."""
    seed: int
    """Chooses the control points of `sparse`. Default 0."""


def fit(
    positions: ArrayLike, vectors: ArrayLike, method: str = "fast", **options: Unpack[Options]
) -> VectorField:
    """Fit a smooth field to `vectors` at `positions`, both (N, 2) or (N, 3), and find the outliers.

    `method` is "fast" (FastVFC), "full" (VFC) or "sparse" (SparseVFC).
    """
    positions, vectors = _samples(positions=positions, vectors=vectors)
    return without_wild(partial(_fit, method=method, options=options), positions, vectors)


def match(
    points_a: ArrayLike, points_b: ArrayLike, method: str = "fast", **options: Unpack[Options]
) -> VectorField:
    """Find the true ones among putative matches, where row n of `points_a` goes with row n of `points_b`.

    The field is the displacement: a point of the first set lands on `point + field(point)`.
    """
    points_a, points_b = _samples(points_a=points_a, points_b=points_b)
    return without_wild(partial(_match, method=method, options=options), points_a, points_b)


def _fit(positions: Array, vectors: Array, method: str, options: Options) -> VectorField:
    source, target = _Units.of(positions), _Units.of(vectors)
    scaled = target.scaled(vectors)
    defaults = Options(a=max(Mixture.outlier_volume, float(np.ptp(scaled, axis=0).prod())))
    mapping = _Mapping(source, target, matches=False)
    return _solve(source.scaled(positions), scaled, method, mapping, **(defaults | options))


def _match(points_a: Array, points_b: Array, method: str, options: Options) -> VectorField:
    source, target = _Units.of(points_a), _Units.of(points_b)
    start, end = source.scaled(points_a), target.scaled(points_b)
    return _solve(start, end - start, method, _Mapping(source, target, matches=True), **options)


@dataclass(frozen=True)
class _Units:
    """The shift and scale that give a set of points zero mean and unit RMS radius."""

    centre: Array
    radius: float

    @classmethod
    def of(cls, points: Array) -> _Units:
        centre = points.mean(0)
        radius = float(np.sqrt(((points - centre) ** 2).sum(1).mean()))
        # Points that differ only by rounding are one point; scaling them up would make data of it.
        return cls(centre, max(radius, 1e-9 * float(abs(centre).max())) or 1.0)

    def scaled(self, points: Array) -> Array:
        return (points - self.centre) / self.radius


@dataclass(frozen=True)
class _Mapping:
    """Between the caller's units and the fit's."""

    source: _Units
    target: _Units
    matches: bool

    def evaluate(self, functions: Callable[[Array], Array], coefficients: Array, points: Array) -> Array:
        scaled = self.source.scaled(points)
        vectors = (coefficients @ functions(scaled)).T
        if self.matches:
            return (scaled + vectors) * self.target.radius + self.target.centre - points
        return vectors * self.target.radius + self.target.centre


def _samples(**named: ArrayLike) -> tuple[Array, Array]:
    first, second = (finite_array(name, values) for name, values in named.items())
    names = " and ".join(named)
    if first.shape != second.shape or first.shape[1:] not in ((2,), (3,)):
        raise InputError(
            f"{names} must have the same shape, (N, 2) or (N, 3), not {first.shape} and {second.shape}"
        )
    if not len(first):
        raise InputError(f"{names} are empty")
    return first, second


def _solve(
    points: Array,
    vectors: Array,
    method: str,
    mapping: _Mapping,
    *,
    variant: str = "reference",
    beta: float = BETA,
    lam: float = Mixture.smoothness,
    gamma: float = Mixture.share,
    a: float = Mixture.outlier_volume,
    theta: float = Mixture.threshold,
    rank: int | None = None,
    seed: int = 0,
) -> VectorField:
    for name, choice, choices in (("method", method, METHODS), ("variant", variant, VARIANTS)):
        if choice not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}, not {choice!r}")
    limits = {"beta": (beta, inf), "lam": (lam, inf), "a": (a, inf), "gamma": (gamma, 1), "theta": (theta, 1)}
    for name, (value, limit) in limits.items():
        if not 0 < value < limit:
            raise InputError(f"{name} must be above 0 and below {limit}, not {value}")
    if rank is not None and not (isinstance(rank, Integral) and rank >= 1):
        raise InputError(f"rank must be a whole number, 1 or more, not {rank}")

    batch = np.ascontiguousarray(vectors.T)[None]
    mixture = Mixture(lam, gamma, a, theta, share_rule="count" if variant == "reference" else "mean")
    with nullcontext() if method == "full" else one_blas_thread():
        basis = _basis(points, method, beta, rank, seed)
        found = consensus(basis, batch, mixture)
        if variant == "reference" and method == "fast":
            found = consensus(basis, batch, replace(mixture, share=float(found.share[0]), share_rule="held"))
        if found.variance[0] * len(vectors.T) > VAGUE**2 and len(vectors) > FEW:
            found = _second_opinion(basis, batch, mixture, found, mapping.matches)
    return VectorField(
        inliers=found.posterior[0] > theta,
        posterior=found.posterior[0],
        noise=float(np.sqrt(found.variance[0])) * mapping.target.radius,
        inlier_share=float(found.share[0]),
        energy=found.energy[:, 0],
        converged=found.converged,
        dimensions=points.shape[1],
        _evaluate=partial(mapping.evaluate, basis.at, found.coefficients[0]),
    )


def _second_opinion(
    basis: Basis, batch: Array, mixture: Mixture, vague: Consensus, matches: bool
) -> Consensus:
    """Start again from few inliers, after a run that took all of the data for noise.

    That is where EM settles when most samples are outliers. It is the right answer only if no
    consensus hides in the data and they are bell-shaped: a constant field with noise. Matches that
    are off by half the picture are never right.
    """
    _, dimensions, count = batch.shape
    volume = min(mixture.outlier_volume, Mixture.outlier_volume)
    wary = consensus(
        basis, batch, replace(mixture, share=WARY_SHARE, share_rule="held", outlier_volume=volume)
    )
    agreed = np.count_nonzero(wary.posterior > mixture.threshold) > max(WARY_SHARE * count / 2, FEW)
    bell_volume = (2 * np.pi * np.e * vague.variance[0]) ** (dimensions / 2)
    bell_shaped = bell_volume < np.ptp(batch, axis=2).prod()
    return vague if bell_shaped and not (agreed or matches) else wary


def _basis(points: Array, method: str, beta: float, rank: int | None, seed: int) -> Basis:
    count, dimensions = points.shape
    if method == "full":
        return FullBasis(points, beta)
    if method == "sparse":
        return sparse_basis(points, beta, rank or CONTROL_POINTS[dimensions], seed)
    quadratics = comb(dimensions + 2, 2)  # on a handful of points, sqrt N cannot even hold a rotation
    return eigen_basis(points, beta, rank or max(round(count**0.5), quadratics))
