"""Keep gross outliers from setting a fit's units.

A fit scales its data to unit radius. One wild value shrinks all the others to a dot, in which the ordinary
outliers can no longer be told from the field. So such samples are set aside, and the rest are fitted again.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from seamflow.vfc.bases import Array
from seamflow.vfc.em import SHARE_RANGE
from seamflow.vfc.field import VectorField

WILD = 2.5
"""An outlier is wild if it lies this many times as far out as every inlier, and as most of the samples."""
STRAY, BULK = 30.0, 0.9
"""A position is a stray if it lies STRAY times as far out as the share BULK of them."""
LARGEST = 1e100
"""A larger value is wild in any company, and its square might overflow."""
MOST_FITS = 8


def without_wild(fit: Callable[[Array, Array], VectorField], positions: Array, values: Array) -> VectorField:
    """`fit(positions, values)`, without the wild samples. Those count as outliers in the result."""
    positions, values = positions.clip(-LARGEST, LARGEST), values.clip(-LARGEST, LARGEST)
    remoteness = _distances_from_middle(positions)
    bulk = np.quantile(remoteness, BULK, method="lower")
    kept = np.flatnonzero((remoteness <= STRAY * bulk) | (bulk == 0))

    field = fit(positions[kept], values[kept])
    for _ in range(1, MOST_FITS):
        distances = _distances_from_middle(values[kept])
        usual = distances[field.inliers].max(initial=np.median(distances))
        tame = distances <= WILD * usual
        if tame.all():
            break
        kept = kept[tame]
        field = fit(positions[kept], values[kept])

    inliers, posterior = np.zeros(len(values), bool), np.zeros(len(values))
    inliers[kept], posterior[kept] = field.inliers, field.posterior
    share = max(field.inlier_share * (len(kept) / len(values)), SHARE_RANGE[0])
    return replace(field, inliers=inliers, posterior=posterior, inlier_share=share)


def _distances_from_middle(points: Array) -> Array:
    distances: Array = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    return distances
