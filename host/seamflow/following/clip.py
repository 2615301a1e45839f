"""Take points through a clip's pairs in turn."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seamflow.api import track
from seamflow.following.template import SIDE, Array, Points, move
from seamflow.io.frames import Source
from seamflow.planes import f32
from seamflow.result import Result
from seamflow.segments.background import find_background
from seamflow.segments.cells import Cells, smoothed
from seamflow_golden.errors import InputError


def follow(frames: Source, points: ArrayLike, **options: Any) -> Array:
    """The places of `points` in each frame, as (frames, N, 2). The options are `track`'s.

    `points` are (N, 2), x then y, in the first frame; one point or a lattice of them keeps its shape too.
    A point is NaN from the frame in which it is out of view or covered, or the scene is cut.
    If the frames are resized, all places are in pixels of the resized frames.
    """
    starts = _checked(points)
    places = starts.reshape(-1, 2).copy()
    templates, surfaces = np.zeros((2, len(places), SIDE, SIDE), f32)
    followed = Points(places, np.zeros((len(places), 2, 2)), templates, surfaces)

    path: list[Array] = []
    for result in track(frames, **options):
        if not path:
            _lose_outside(places, result)
            path.append(places.copy())
        _advance(result, followed)
        path.append(places.copy())
    return np.reshape(path, (len(path), *starts.shape))


def _checked(points: ArrayLike) -> Array:
    try:
        starts = np.asarray(points, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the points must be pairs of numbers, x then y: {error}") from error
    if starts.shape == (0,):
        return starts.reshape(0, 2)
    if starts.shape[-1:] != (2,):
        raise InputError(f"the points must have shape (N, 2), x then y, not {starts.shape}")
    return starts


def _lose_outside(places: Array, result: Result) -> None:
    height, width = result.first.shape
    inside = (places >= -0.5) & (places <= (width - 0.5, height - 0.5))
    places[~inside.all(axis=1)] = np.nan


def _advance(result: Result, points: Points) -> None:
    """Move the points from a pair's first frame to its second."""
    flow, grid = result.working_flow, result.working_grid
    background = find_background(Cells(result.first, result.second, flow, grid))
    if background.scene_cut:
        points.place[:] = np.nan
        return

    first, second = smoothed(result.first), smoothed(result.second)
    visible = (~result.hidden).astype(f32)
    for n in np.flatnonzero(~np.isnan(points.place[:, 0])):
        point = Points(*(part[n] for part in points))
        move(first, second, visible, flow, grid, background.noise, point)
    _lose_outside(points.place, result)
