"""The EM loop of vector field consensus: a smooth field with Gaussian noise, among uniform outliers."""

from dataclasses import dataclass

import numpy as np

from seamflow.vfc.bases import Array, Basis

SHARE_RANGE = (0.05, 0.95)
LEAST_POSTERIOR = 1e-5


@dataclass(frozen=True)
class Mixture:
    """The model's settings, in the units of the vectors. The defaults are the authors'."""

    smoothness: float = 3.0
    """lambda."""
    share: float = 0.9
    """gamma at the start: the share of the samples that are inliers."""
    outlier_volume: float = 10.0
    """a: outliers have density 1 / a."""
    threshold: float = 0.75
    """theta: an inlier's posterior is above it."""
    share_rule: str = "count"
    """How gamma is updated: to the `count` of inliers or the `mean` posterior; or it is `held`."""
    least_variance: float = 1e-8
    """A floor under s2. Without it a noise-free field would shed every sample that it fits imperfectly."""
    tolerance: float = 1e-5
    """The relative change of the energy at which to stop."""
    steps: int = 500


@dataclass(frozen=True)
class Consensus:
    """Where the loop ended, for each of T fields."""

    coefficients: Array
    """(T, D, M)."""
    posterior: Array
    """(T, N)."""
    variance: Array
    """(T,): s2."""
    share: Array
    """(T,): gamma."""
    energy: Array
    """(steps, T)."""
    converged: bool


def consensus(
    basis: Basis, vectors: Array, mixture: Mixture, trust: Array | None = None, variance: float | None = None
) -> Consensus:
    """Fit T fields to `vectors` (T, D, N), starting from zero.

    `trust` (T, N) says how much each sample counts, from 0 to 1. The first s2 is `variance`, or else
    wide enough to take in all the samples.
    """
    fields, dimensions, count = vectors.shape
    trust = np.ones((fields, count), vectors.dtype) if trust is None else trust + LEAST_POSTERIOR
    total = trust.sum(1)
    squared = _squared_length(vectors)
    s2 = (
        np.vecdot(trust, squared) / (dimensions * total)
        if variance is None
        else np.full_like(total, variance)
    )
    s2 = np.maximum(s2, mixture.least_variance)
    share = np.full_like(total, mixture.share)
    norm = np.zeros_like(total)
    energy: list[Array] = []
    converged = False
    while not converged and len(energy) < mixture.steps:
        # E step. The exponent is capped where the posterior is zero anyway, as denormals are slow.
        inlier = np.exp(np.maximum(squared * (-0.5 / s2)[:, None], -60))
        outlier = (1 - share) / share * (2 * np.pi * s2) ** (dimensions / 2) / mixture.outlier_volume
        posterior = inlier / (inlier + outlier[:, None])
        weights = posterior * trust
        misfit = np.vecdot(weights, squared) / s2 + dimensions * weights.sum(1) * np.log(s2)
        energy.append((misfit + mixture.smoothness * norm) / 2)
        if len(energy) > 1:
            converged = bool((abs(energy[-1] - energy[-2]) <= mixture.tolerance * abs(energy[-1])).all())

        # M step.
        weights = np.maximum(posterior, LEAST_POSTERIOR) * trust
        coefficients, values, norm = basis.solve(weights, vectors, mixture.smoothness * s2)
        squared = _squared_length(vectors - values)
        s2 = np.maximum(np.vecdot(weights, squared) / (dimensions * weights.sum(1)), mixture.least_variance)
        if mixture.share_rule != "held":
            votes = posterior > mixture.threshold if mixture.share_rule == "count" else posterior
            share = np.clip(np.vecdot(trust, votes) / total, *SHARE_RANGE)
    return Consensus(coefficients, posterior, s2, share, np.array(energy), converged)


def _squared_length(vectors: Array) -> Array:
    return np.einsum("tdn,tdn->tn", vectors, vectors)
