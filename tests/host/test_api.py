import pickle
import subprocess
import sys
import weakref
from itertools import count, islice

import numpy as np
import pytest

import seamflow
from seamflow import Config, InputError, scenes
from seamflow.datasets import endpoint_error

SCENE = scenes.square(96, 64, side=28, velocity=(2.5, -1), length=4)
PAIR = SCENE.frames[:2]


def test_importing_and_help_load_nothing_heavy():
    code = "import sys, seamflow.cli; print(*{'numpy', 'amaranth', 'pydantic', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_every_public_name_loads():
    assert all(getattr(seamflow, name) is not None for name in seamflow.__all__)


@pytest.mark.parametrize("engine", ["fixed", "float"])
def test_a_result_describes_the_scene(engine):
    result = seamflow.estimate(*PAIR, engine=engine)
    arrays = result.flow, result.raw_flow, result.lines, result.confidence, result.segments
    assert [(array.dtype, array.shape[2:]) for array in arrays] == [
        (np.float32, (2,)),
        (np.float32, (2,)),
        (bool, (2,)),
        (np.float32, ()),
        (np.int32, ()),
    ]
    assert max(endpoint_error(flow, SCENE.flow()) for flow in arrays[:2]) < 0.2
    assert (result.flow != result.raw_flow).any()
    (found,) = result.objects
    assert found.motion == pytest.approx((2.5, -1), abs=0.25)
    assert found.area == (result.segments == found.id).sum()
    assert result.cycles is None


def test_without_cleaning_flow_is_raw_flow():
    result = seamflow.estimate(*PAIR, clean=False)
    assert result.flow is result.raw_flow
    assert result.confidence is result.raw_confidence


def test_track_is_estimate_on_each_pair_and_keeps_ids_in_any_order():
    results = list(seamflow.track(SCENE.frames))
    for t, result in enumerate(results):
        np.testing.assert_array_equal(result.flow, seamflow.estimate(*SCENE.frames[t : t + 2]).flow)
    assert [found.id for t in (2, 0, 1) for found in results[t].objects] == [1, 1, 1]


def test_an_endless_clip_holds_no_old_frames():
    results = seamflow.track(PAIR[t % 2] for t in count())
    frames = [weakref.ref(result.first) for result in islice(results, 8)]
    assert [frame() for frame in frames[2:6]] == [None] * 4


def test_a_result_can_go_to_another_process():
    result = seamflow.estimate(*PAIR)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).segments, result.segments)


@pytest.mark.parametrize("clean", [False, True])
@pytest.mark.parametrize("kind", ["black", "flat", "saturated", "noise"])
def test_frames_with_nothing_to_follow_have_low_confidence(kind, clean):
    if kind == "noise":
        frames = np.random.default_rng(0).integers(0, 256, (2, 64, 96), np.uint8)
    else:
        frames = np.full((2, 64, 96), {"black": 0, "flat": 128, "saturated": 255}[kind], np.uint8)
    result = seamflow.estimate(*frames, clean=clean)
    assert np.isfinite(result.flow).all()
    assert result.confidence.mean() < 0.25
    assert result.objects == []


@pytest.mark.parametrize("shape", [(8, 8), (9, 40), (11, 11), (47, 65)])
def test_identical_frames_give_zero_flow(shape):
    frame = PAIR[0][: shape[0], : shape[1]]
    result = seamflow.estimate(frame, frame)
    assert result.flow.shape == (*shape, 2)
    assert not result.flow.any()
    assert not result.segments.any()


@pytest.mark.parametrize("shape", [(3840, 16), (16, 4096)])
def test_only_the_hardware_has_a_largest_frame(shape):
    frame = np.zeros(shape, np.uint8)
    assert seamflow.estimate(frame, frame, clean=False).flow.shape == (*shape, 2)
    with pytest.raises(InputError, match="limit of 3840x2160"):
        seamflow.estimate(frame, frame, engine="rtl")


def test_a_configuration_may_be_a_preset_an_object_or_a_file(tmp_path):
    (tmp_path / "a.toml").write_text('preset = "quality"')
    ways = {"preset": "quality"}, {"config": Config.preset("quality")}, {"config": tmp_path / "a.toml"}, {}
    *alike, default = (seamflow.estimate(*PAIR, clean=False, **way).flow.tobytes() for way in ways)
    assert len(set(alike)) == 1
    assert default not in alike


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "gpu"}, "choose from fixed"),
        ({"engine": "board"}, "serial port"),
        ({"waves": "a.vcd"}, "only the rtl engine"),
        ({"preset": "fast"}, "choose from default"),
        ({"preset": "chip", "config": Config()}, "not both"),
        ({"clean": "quick"}, 'True, "fast" or False'),
        ({"scale": 0}, "positive"),
    ],
)
def test_bad_options_fail_before_any_frame_is_read(options, message):
    with pytest.raises(InputError, match=message):
        seamflow.track(iter(()), **options)


def test_clean_flow_mends_outliers_and_fills_holes():
    flow = SCENE.flow()
    flow[4:10, 4:10] = 7
    flow[28:34, 44:50] = np.nan
    flow[50, 50] = 1e8
    spoilt = flow != SCENE.flow()
    assert np.abs(seamflow.clean_flow(*PAIR, flow).flow - SCENE.flow())[spoilt].max() < 0.1
    with pytest.raises(InputError, match=r"shape \(64, 96, 2\)"):
        seamflow.clean_flow(*PAIR, flow[1:])


def test_dynamics_takes_the_frames_that_estimate_takes():
    frames = scenes.pan(11, 11, (0.25, 0)).frames
    trajectory = seamflow.dynamics(*(np.dstack([frame] * 3) / 255 for frame in frames), samples=3)
    assert trajectory.flow.shape == (3, 11, 11, 2)
    assert trajectory.flow[-1].mean(axis=(0, 1)) == pytest.approx((0.25, 0), abs=0.08)
