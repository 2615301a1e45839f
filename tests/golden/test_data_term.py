"""The pyramid's warped, weighted data term, against an oracle that is written from docs/theory.md alone."""

import numpy as np
import pytest
from scipy import ndimage

from seamflow import scenes
from seamflow_golden.engine import run_pass
from seamflow_golden.front_ends import pyramid
from seamflow_golden.spec.config import Config
from seamflow_golden.spec.controls import Controls

LEVEL = 1
CONFIG = Config.preset().replace(
    {
        "settings": {"bias": 0.125, "reference": (1.5, -0.75)},
        "levels.gradient_floor": 0.25,
        "hardware.reach_y": 2,
        "formats.slope.integer": 2,
    }
)


def warped(first, second, prior):
    """The second frame, where it was seen, and w0."""
    w0 = ((prior[..., ::2] + prior[..., 1::2]) / 2).repeat(2, axis=-1)
    y, x = np.indices(first.shape) + w0[::-1]
    height, width = first.shape
    seen = (0 <= x) & (x < width - 1) & (0 <= y) & (y < height - 1) & (-2 <= w0[1]) & (w0[1] < 2)
    places = [place + np.interp(place % 1, [0, 0.25, 0.75, 1], [0, 1 / 16, -1 / 16, 0]) for place in (y, x)]
    return np.where(seen, ndimage.map_coordinates(second / 1.0, places, order=1), first), seen, w0


def constraints(first, second):
    """The weight, floor, gx, gy and gt of each."""

    def filtered(image, taps, axis):
        return ndimage.correlate1d(image, taps, axis, mode="nearest")

    mean, et, slope, bend = (first + second) / 2, second - first, [-0.5, 0, 0.5], [0.5, -1, 0.5]
    ex, ey = filtered(mean, slope, 1), filtered(mean, slope, 0)
    exx, exy, eyy = filtered(mean, bend, 1), filtered(ex, slope, 0), filtered(mean, bend, 0)
    level = CONFIG.level(LEVEL)
    return [
        (level.brightness, 8, ex, ey, et),
        (level.gradient, level.gradient_floor, exx, exy, filtered(et, slope, 1)),
        (level.gradient, level.gradient_floor, exy, eyy, filtered(et, slope, 0)),
    ]


def oracle(first, second, prior, trend):
    """(H, W, 5): Gxx, Gxy, Gyy and c, by a matrix inverse at each pixel."""
    second, seen, w0 = warped(first, second, prior)
    usable = ndimage.binary_erosion(seen, border_value=1)
    w0, trend = np.dstack(w0), np.dstack(trend)
    settings, identity = CONFIG.settings, np.eye(2)
    s = settings.bias / (4 * settings.smoothness)
    j, b = s * identity, s * (w0 - np.array(settings.reference) / 2**LEVEL)
    for weight, floor, gx, gy, gt in constraints(first, second):
        k = usable * weight / (4 * settings.smoothness) * 2 / (abs(gx) + abs(gy) + abs(gt) + floor) ** 2
        g = np.dstack([gx, gy])
        j = j + np.einsum("yx,yxi,yxj->yxij", k, g, g)
        b = b + (k * gt)[..., None] * g
    inverse = np.linalg.inv(identity + j)
    gain = identity - inverse
    c = np.einsum("yxij,yxj->yxi", inverse, np.einsum("yxij,yxj->yxi", j, w0 - trend) - b)
    assert 0.3 < usable.mean() < 0.9, "the pictures must have pixels with and without constraints"
    return np.dstack([gain[..., 0, 0], gain[..., 0, 1], gain[..., 1, 1], c])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("dtype", "gain_bound", "offset_bound"), [(np.float32, 4e-6, 5e-6), (np.int32, 0.02, 0.025)]
)
def test_the_data_term_is_that_of_the_theory(seed, dtype, gain_bound, offset_bound):
    """The oracle clips no slope, so the fixed model has an integer bit more for them here."""
    formats, scene = CONFIG.formats, scenes.pan(48, 40, (1.3, -0.6), turn=4, noise=2, seed=seed)
    unit = 2**formats.flow.fraction
    rough = np.moveaxis(scene.flow(), -1, 0) + np.random.default_rng(seed).normal(0, 0.02, (2, 40, 48))
    # With even codes, the mean of a pair is exact in the fixed model too.
    prior = np.ascontiguousarray(2 * np.round(rough * unit / 2), dtype)

    history = run_pass(*scene.frames, prior, None, CONFIG, LEVEL).history
    controls = Controls.of(CONFIG, LEVEL, exact=dtype == np.int32)
    prepared = pyramid.prepare(*scene.frames, prior, history, controls, CONFIG, final=False)
    assert abs(prepared.trend).max() > unit / 2

    terms = prepared.cells.terms.swapaxes(1, 2) / 2.0 ** np.repeat(
        [formats.gain, formats.offset.fraction], [3, 2]
    )
    distance = abs(terms - oracle(*scene.frames, prior / unit, prepared.trend / unit))
    assert distance[..., :3].max() <= gain_bound
    assert distance[..., 3:].max() <= offset_bound
