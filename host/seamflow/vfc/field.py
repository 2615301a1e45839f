"""The result of a fit, and the checks on the points that it is given."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seamflow.vfc.bases import BLOCK, Array
from seamflow.vfc.threads import one_blas_thread
from seamflow_golden.errors import InputError


@dataclass(frozen=True, eq=False)
class VectorField:
    """A smooth field in the caller's units. Call it on points (..., D) to get vectors (..., D)."""

    inliers: NDArray[np.bool_] = field(repr=False)
    """(N,): the samples whose posterior is above theta."""
    posterior: Array = field(repr=False)
    """(N,): the probability that each sample is an inlier."""
    noise: float
    """The standard deviation of each component of an inlier about the field."""
    inlier_share: float
    """The mixture's gamma, which is kept between 0.05 and 0.95."""
    energy: Array = field(repr=False)
    """The energy at each step of the last run of EM."""
    converged: bool
    """The energy settled before the steps ran out."""
    dimensions: int
    _evaluate: Callable[[Array], Array] = field(repr=False)

    @one_blas_thread()
    def __call__(self, points: ArrayLike) -> Array:
        points = finite_array("points", points)
        if points.shape[-1:] != (self.dimensions,):
            raise InputError(f"points must have shape (..., {self.dimensions}), not {points.shape}")
        rows = points.reshape(-1, self.dimensions)
        blocks = np.split(rows, range(BLOCK, len(rows), BLOCK))
        return np.concatenate([self._evaluate(block) for block in blocks]).reshape(points.shape)


def finite_array(name: str, values: ArrayLike) -> Array:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    if bad := np.count_nonzero(~np.isfinite(array)):
        raise InputError(f"{name} must be finite, but {bad} of its values are NaN or infinite")
    return array
