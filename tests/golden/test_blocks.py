"""The models' blocks, against references that share no code with them."""

import numpy as np
import pytest
from scipy import ndimage

from seamflow_golden.blocks.median import median
from seamflow_golden.blocks.pyramid import upsample
from seamflow_golden.blocks.warp import warp
from seamflow_golden.front_ends import pyramid
from seamflow_golden.schedule import track
from seamflow_golden.spec.config import Config
from seamflow_golden.spec.controls import Controls
from seamflow_golden.spec.words import Word, Words

CONFIG = Config.preset()
WORDS = Words.of(CONFIG)


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def noise(rng, *shape):
    return rng.integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-3), (np.int32, 1)])
def test_warp_is_bilinear_with_bent_weights_within_its_reach(rng, dtype, tolerance):
    """The fixed model rounds each of two weights by half of 1/256, across up to 255 grey levels."""
    first, second = noise(rng, 2, 20, 31)
    prior = rng.integers(-6 << WORDS.flow.fraction, 6 << WORDS.flow.fraction, (2, 20, 31)).astype(dtype)
    warped, inside, seen, anchor = warp(first, second, prior, 4, 3, WORDS)
    u, v = anchor / 2**WORDS.flow.fraction
    assert abs(2 * anchor[..., :30:2] - prior[..., :30:2] - prior[..., 1::2]).max() <= 1

    y, x = np.indices(first.shape) + np.stack([v, u])
    assert (inside == (0 <= x) & (x < 30) & (0 <= y) & (y < 19)).all()
    assert (seen == inside & (-4 <= u) & (u < 4) & (-3 <= v) & (v < 3)).all()
    bent = [place + np.interp(place % 1, [0, 0.25, 0.75, 1], [0, 1 / 16, -1 / 16, 0]) for place in (y, x)]
    wanted = np.where(seen, ndimage.map_coordinates(second / 1.0, bent, order=1), first)
    assert abs(warped / 2**WORDS.grey - wanted).max() <= tolerance


@pytest.mark.parametrize("rho", [0.25, 2, 64])
def test_rounded_gains_never_push_the_flow_away(rng, rho):
    first, second = noise(rng, 2, 60, 60) >> rng.integers(0, 8, (60, 1)).astype(np.uint8)
    controls = Controls.of(CONFIG.replace({"settings.smoothness": rho}), 0)
    prepared = pyramid.prepare(
        first, second, np.zeros((2, 60, 60), np.int32), None, controls, CONFIG, final=False
    )
    gxx, gxy, gyy = prepared.cells.terms.swapaxes(0, 1)[:3]
    assert gxy.any() and min(gxx.min(), gyy.min(), (gxx * gyy - gxy * gxy).min()) >= 0


def test_upsampling_doubles_the_interpolated_flow(rng):
    coarse = rng.integers(-500, 500, (2, 5, 6), np.int32)
    places = np.indices((9, 12)) / 2
    wanted = [2 * ndimage.map_coordinates(part / 1.0, places, order=1, mode="nearest") for part in coarse]
    assert abs(upsample(coarse, 9, 12, Word(8, 16)) - wanted).max() <= 0.5
    assert upsample(coarse, 9, 12, Word(4, 8)).max() == 127


def test_median_is_exact_on_the_widest_flow(rng):
    flow = rng.integers(-(2**17), 2**17, (2, 9, 11), np.int32)
    assert (median(flow) == ndimage.median_filter(flow, (1, 3, 3), mode="nearest")).all()


def test_the_float_model_ignores_word_lengths(rng):
    frames = [np.uint8(ndimage.gaussian_filter(frame / 1.0, 1)) for frame in noise(rng, 2, 24, 30)]
    short = CONFIG.replace({"formats": {"flow.fraction": 3, "gain": 4, "slope.fraction": 3, "subpixel": 2}})
    fields = {
        (c, exact): next(track(frames, c, exact)).flow for c in (CONFIG, short) for exact in (True, False)
    }
    assert (fields[CONFIG, False] == fields[short, False]).all()
    assert (fields[CONFIG, True] != fields[short, True]).any()


def test_usage_counts_saturations(rng):
    frames = [np.uint8(ndimage.gaussian_filter(noise(rng, 48, 48) / 1.0, 1.5))]
    frames.append(np.roll(frames[0], 3, axis=1))
    for integer, saturates in ((8, False), (2, True)):
        usage = {}
        next(track(frames, CONFIG.replace({"formats.flow.integer": integer}), usage=usage))
        assert (usage["flow"].saturations > 0) == saturates
        assert (usage["flow"].bits_used == usage["flow"].bits) == saturates


@pytest.mark.parametrize("signal", ["flow", "offset"])
def test_an_unused_integer_bit_changes_nothing(rng, signal):
    frames = [np.uint8(ndimage.gaussian_filter(noise(rng, 48, 64) / 1.0, 1.5))]
    frames.append(ndimage.shift(frames[0], (0.6, 1.3), mode="nearest"))
    narrow, wide = (next(track(frames, CONFIG.replace({f"formats.{signal}.integer": n}))) for n in (8, 10))
    assert (narrow.flow == wide.flow).all()
