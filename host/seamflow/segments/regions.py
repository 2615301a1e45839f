"""Tell objects that touch apart: split along motion boundaries, and merge what one VFC field explains."""

from itertools import combinations

import cv2
import numpy as np

from seamflow.planes import Mask, Motion
from seamflow.segments.cells import Labels
from seamflow.vfc.bases import BETA, eigen_basis
from seamflow.vfc.em import Mixture, consensus

LEAST_CELLS = 6
"""Anything smaller is a speck."""
LEAST_SHARE = 0.1
"""Of a moving patch: a smaller region is a limb of its neighbour."""
BOUNDARY = 1.0
"""Pixels. The flow varies by more than this around a cell on a motion boundary."""
SAMPLES = 100
"""Of each region, for a fit."""
RANK = 3
"""Nearly affine: one rigid thing. A more pliant field could join any two."""
NOISE = 0.1
"""Pixels."""
MIXTURE = Mixture(smoothness=0.01, outlier_volume=100.0, share_rule="mean", least_variance=NOISE**2, steps=5)


def objects_in(moving: Mask, motion: Motion) -> Labels:
    """Number the objects from 1. Both arguments are in cells."""
    _, patches, stats, _ = cv2.connectedComponentsWithStats(moving.view(np.uint8), connectivity=4)
    labels = np.zeros(moving.shape, np.int32)
    count = 0
    for patch, (x, y, width, height, area) in enumerate(stats[1:], 1):
        if area < LEAST_CELLS:
            continue
        box = np.s_[y : y + height, x : x + width]
        inside, local = patches[box] == patch, motion[:, *box]
        cores = _merged(_cores(inside, local), local)
        labels[box][inside] = count + 1 + _nearest(cores, local)[inside]
        count += max(len(cores), 1)
    return labels


def _cores(inside: Mask, motion: Motion) -> list[Mask]:
    """The large regions that motion boundaries enclose."""
    variation = sum(
        cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) for plane in motion
    )
    count, regions = cv2.connectedComponents((inside & (variation < BOUNDARY)).view(np.uint8), connectivity=4)
    areas = np.bincount(np.asarray(regions, np.int32).ravel())
    least = max(LEAST_CELLS, LEAST_SHARE * inside.sum())
    return [regions == region for region in range(1, count) if areas[region] >= least]


def _merged(cores: list[Mask], motion: Motion) -> list[Mask]:
    for one, other in combinations(range(len(cores)), 2):
        if _one_field_explains(cores[one], cores[other], motion):
            rest = [core for n, core in enumerate(cores) if n not in (one, other)]
            return _merged([cores[one] | cores[other], *rest], motion)
    return cores


def _one_field_explains(one: Mask, other: Mask, motion: Motion) -> bool:
    """Whether a field fitted to both regions is as close to each, near enough, as a field of its own."""
    samples = [points[:: len(points) // SAMPLES + 1] for points in (np.argwhere(one), np.argwhere(other))]
    together = np.split(_misfit(np.concatenate(samples), motion), [len(samples[0])])
    return all(
        np.median(joint) < 2 * np.median(_misfit(points, motion)) + NOISE
        for joint, points in zip(together, samples, strict=True)
    )


def _misfit(points: np.ndarray, motion: Motion) -> np.ndarray:
    """How far the vectors at these cells lie from the field fitted to them, in pixels."""
    vectors = motion[:, *points.T].astype(np.float64)
    vectors -= vectors.mean(1, keepdims=True)
    basis = eigen_basis((points - points.mean(0)) / np.sqrt(points.var(0).sum()), BETA, RANK)
    return np.hypot(*(vectors - consensus(basis, vectors[None], MIXTURE).coefficients[0] @ basis.sampled))


def _nearest(cores: list[Mask], motion: Motion) -> np.ndarray:
    """For each cell, the core that is closest in place (cells) and motion (pixels) together."""
    if len(cores) < 2:
        return np.zeros(motion.shape[1:], np.int32)
    distances = [
        cv2.distanceTransform((~core).view(np.uint8), cv2.DIST_L2, 3)
        + ~core * np.hypot(*(motion - motion[:, core].mean(1)[:, None, None]))
        for core in cores
    ]
    return np.argmin(distances, axis=0)
