import numpy as np
import pytest
from scipy import ndimage

import seamflow
from seamflow import Config, InputError, scenes
from seamflow.datasets import endpoint_error, find_pairs
from seamflow.grid import enlarge, enlarge_labels, enlarge_lines
from seamflow_golden import schedule


@pytest.mark.parametrize("engine", ["fixed", "float"])
@pytest.mark.parametrize(("grid", "grid_shape"), [(1, (95, 129)), (2, (48, 65)), (4, (24, 33))])
def test_results_have_the_frames_size_and_pixels_at_any_grid(engine, grid, grid_shape):
    scene = scenes.square(129, 95, side=60, velocity=(3, -2))
    result = seamflow.estimate(*scene.frames, engine=engine, grid=grid)
    assert result.grid_flow.shape == (*grid_shape, 2)
    assert result.flow.shape == result.raw_flow.shape == result.lines.shape == (95, 129, 2)
    assert result.confidence.shape == result.raw_confidence.shape == result.segments.shape == (95, 129)
    np.testing.assert_array_equal(result.raw_flow[::grid, ::grid], result.grid_flow)
    assert endpoint_error(result.flow, scene.flow()) < 0.1

    panned = seamflow.estimate(*scenes.pan(129, 95, (3, -2)).frames, engine=engine, grid=grid, clean=False)
    np.testing.assert_allclose(np.median(panned.flow, axis=(0, 1)), (3, -2), atol=0.15)
    # At grid 4 the square is only 15 vectors wide, and `default` has too few passes there to reach its speed.
    preset = "quality" if grid == 4 else "default"
    raw = seamflow.estimate(*scene.frames, engine=engine, grid=grid, preset=preset, clean=False).flow
    np.testing.assert_allclose(np.median(raw[scene.mask(0) > 0], axis=0), (3, -2), atol=0.4)


@pytest.mark.parametrize("grid", [2, 4])
def test_a_grid_stops_the_same_passes_early(grid):
    frames, config = scenes.movers(160, 120).frames, Config.preset()
    (field,) = schedule.track(frames, config.replace({"settings.grid": grid}))
    *_, last = (done for done in schedule.passes(frames, config) if done.lines.shape == field.lines.shape)
    assert field.grid == grid
    np.testing.assert_array_equal(field.lines, last.lines)
    np.testing.assert_array_equal(field.flow, np.dstack(last.flow) * grid / 2**config.formats.flow.fraction)


@pytest.mark.parametrize("grid", [2, 4])
def test_enlarging_keeps_a_ramp_in_place(grid):
    ramp = np.dstack(np.mgrid[:17, :25]).astype(np.float32)
    np.testing.assert_allclose(enlarge(ramp[::grid, ::grid], grid, (17, 25)), ramp, atol=1e-5)


@pytest.mark.parametrize("grid", [2, 4])
def test_enlarged_lines_are_the_outlines_of_enlarged_labels(grid):
    def outlines(labels):
        return np.dstack([labels != ndimage.shift(labels, to, mode="nearest") for to in ((0, -1), (-1, 0))])

    labels = np.random.default_rng(0).integers(0, 3, (31, 44))[::grid, ::grid]
    enlarged = enlarge_labels(labels, grid, (31, 44))
    np.testing.assert_array_equal(enlarged[::grid, ::grid], labels)
    np.testing.assert_array_equal(enlarge_lines(outlines(labels), grid, (31, 44)), outlines(enlarged))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": 3}, "1, 2 or 4"),
        ({"grid": 2, "preset": "chip"}, "settings.grid must be 1"),
        ({"grid": 4, "config": Config().replace({"levels.passes": (1, 2)})}, "needs 3 pyramid levels"),
        ({"grid": 4}, "each side needs 29 pixels"),
    ],
)
def test_a_grid_that_cannot_work_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        seamflow.estimate(*scenes.pan(64, 28).frames, **options)


def test_the_smallest_frame_for_a_grid_is_taken():
    assert seamflow.estimate(*scenes.pan(29, 29).frames, grid=4).grid_flow.shape == (8, 8, 2)


def test_grid_2_on_middlebury(data):
    errors = []
    for pair in find_pairs(data / "middlebury"):
        first, second, truth = pair.load()
        result = seamflow.estimate(first, second, grid=2)
        errors.append([endpoint_error(flow, truth) for flow in (result.raw_flow, result.flow)])
    raw, cleaned = np.mean(errors, axis=0)
    assert raw <= 0.48
    assert cleaned <= 0.235
