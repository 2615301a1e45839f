"""Scores of flow and lines. Over several pairs, each pair weighs the same, but lines and confidence are pooled."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.io.flow_files import Flow

Lines = NDArray[np.bool_]

BOUNDARY_STEP = 1.0
"""Pixels: a larger step between neighbours in the true flow is a motion boundary."""
BOUNDARY_REACH = 2
"""Pixels between a line and the boundary that it matches."""
OUTLIER_PIXELS, OUTLIER_SHARE = 3, 0.05
"""KITTI's rule: an outlier is off by more than both."""

SURE, RIGHT_PIXELS = 0.5, 0.5
"""A vector is sure if its confidence is over the first, and right if it is within the second of the truth."""

_OFFSETS = np.arange(-BOUNDARY_REACH, BOUNDARY_REACH + 1)
_NEARBY = (np.hypot(_OFFSETS, _OFFSETS[:, None]) <= BOUNDARY_REACH).astype(np.uint8)
_QUANTILES = np.linspace(0, 1, 1001)


class Estimate(NamedTuple):
    """One method's answer for one pair, at every pixel."""

    flow: Flow
    lines: Lines | None = None
    confidence: NDArray[np.float32] | None = None


def distance(flow: Flow, other: Flow) -> NDArray[np.float32]:
    """(H, W) pixels."""
    return np.hypot(flow[..., 0] - other[..., 0], flow[..., 1] - other[..., 1])


def steps(flow: Flow) -> NDArray[np.float32]:
    """(H, W, 2): the step across the link to the right, and the link below. NaN if there is none, or unknown."""
    sizes = np.full(flow.shape, np.nan, np.float32)
    sizes[:, :-1, 0], sizes[:-1, :, 1] = distance(flow[:, 1:], flow[:, :-1]), distance(flow[1:], flow[:-1])
    return sizes


def errors(flow: Flow, truth: Flow) -> dict[str, float]:
    """Endpoint error in pixels, angular error in degrees and the share of outliers, where the truth is known."""
    known = ~np.isnan(truth[..., 0])
    (u, v), (true_u, true_v) = ([part[..., k][known].astype(float) for k in (0, 1)] for part in (flow, truth))
    error = np.hypot(u - true_u, v - true_v)
    # The angle between (u, v, 1) and its truth, by their cross and dot products, which stays exact near 0.
    angle = np.arctan2(np.hypot(error, u * true_v - v * true_u), 1 + u * true_u + v * true_v)
    outliers = _is_outlier(error, np.hypot(true_u, true_v))
    return {
        "endpoint_error": float(error.mean()),
        "angular_error": float(np.degrees(angle.mean())),
        "outlier_share": float(outliers.mean()),
    }


def confidence_counts(
    flow: Flow, confidence: NDArray[np.float32], truth: Flow
) -> dict[str, NDArray[np.int64]]:
    """A part and its whole, for each of the two shares that say whether confidence can be relied on."""
    error = distance(flow, truth)
    sure = (confidence > SURE) & ~np.isnan(error)
    right = error <= RIGHT_PIXELS
    outliers = _is_outlier(error, np.hypot(truth[..., 0], truth[..., 1]))
    return {
        "outliers_among_sure": _counts(sure & outliers, sure),
        "sure_among_right": _counts(sure & right, right),
    }


def _is_outlier(error: NDArray[np.floating], true_speed: NDArray[np.floating]) -> NDArray[np.bool_]:
    return error > np.maximum(OUTLIER_PIXELS, OUTLIER_SHARE * true_speed)


def boundary_matches(lines: Lines, truth: Flow) -> NDArray[np.int64]:
    """Line pixels near a boundary, all line pixels, boundary pixels near a line, and all boundary pixels."""
    true_steps = steps(truth)
    found, wanted = (
        links[..., 0] | links[..., 1] for links in (lines & ~np.isnan(true_steps), true_steps > BOUNDARY_STEP)
    )
    near_found, near_wanted = (cv2.dilate(mask.view(np.uint8), _NEARBY) > 0 for mask in (found, wanted))
    return _counts(found & near_wanted, found, wanted & near_found, wanted)


def link_matches(lines: Lines, other: Lines) -> NDArray[np.int64]:
    """The same counts link for link, with no tolerance."""
    both = lines & other
    return _counts(both, lines, both, other)


def f_measure(matches: NDArray[np.int64]) -> float | None:
    """The harmonic mean of precision and recall. None if there was nothing to find, and nothing was found."""
    right, found, recalled, wanted = matches.tolist()
    if not found and not wanted:
        return None
    return 2 / (found / right + wanted / recalled) if right else 0.0


def _counts(*masks: Lines) -> NDArray[np.int64]:
    return np.array([np.count_nonzero(mask) for mask in masks])


@dataclass
class Tally:
    """One method's scores, over one pair or several."""

    means: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    matches: dict[str, list[NDArray[np.int64]]] = field(default_factory=lambda: defaultdict(list))
    shares: dict[str, list[NDArray[np.int64]]] = field(default_factory=lambda: defaultdict(list))
    quantiles: list[NDArray[np.float64]] = field(default_factory=list)

    def against_truth(self, flow: Flow, lines: Lines | None, truth: Flow) -> None:
        for name, value in errors(flow, truth).items():
            self.means[name].append(value)
        if lines is not None:
            self.matches["boundary_f_measure"].append(boundary_matches(lines, truth))

    def confidence_against_truth(self, flow: Flow, confidence: NDArray[np.float32], truth: Flow) -> None:
        for name, counts in confidence_counts(flow, confidence, truth).items():
            self.shares[name].append(counts)

    def against_float(self, flow: Flow, float_flow: Flow) -> None:
        apart = np.sort(distance(flow, float_flow), axis=None)
        self.means["mean_distance"].append(float(apart.mean(dtype=float)))
        self.quantiles.append(np.interp(_QUANTILES * (len(apart) - 1), np.arange(len(apart)), apart))

    def against_float_lines(self, lines: Lines, float_lines: Lines) -> None:
        self.matches["line_f_measure"].append(link_matches(lines, float_lines))

    def absorb(self, other: Tally) -> None:
        for name, values in other.means.items():
            self.means[name] += values
        for name, counts in other.matches.items():
            self.matches[name] += counts
        for name, counts in other.shares.items():
            self.shares[name] += counts
        self.quantiles += other.quantiles

    def scores(self) -> dict[str, float]:
        """Those that could be measured."""
        scores = {name: float(np.mean(values)) for name, values in self.means.items()}
        if self.quantiles:
            scores["p99_distance"] = float(np.percentile(self.quantiles, 99))
            scores["max_distance"] = float(np.max(self.quantiles))
        for name, counts in self.shares.items():
            part, whole = np.sum(counts, axis=0).tolist()
            if whole:
                scores[name] = part / whole
        measures = {name: f_measure(np.sum(counts, axis=0)) for name, counts in self.matches.items()}
        return scores | {name: value for name, value in measures.items() if value is not None}
