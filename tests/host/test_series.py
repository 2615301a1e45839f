"""Which files of a folder are a clip, and in what order."""

import random

import pytest

from seamflow import Config, InputError, scenes
from seamflow.io.frames import Clip
from seamflow.io.images import encode_png

IMAGE = encode_png(scenes.pan(16, 16).frames[0])


@pytest.fixture
def order(tmp_path):
    """Makes a folder of these names, and gives the names in the order that they are read."""

    def order(names, **options):
        for name in random.Random(0).sample(names.split(), len(names.split())):
            (tmp_path / (name if name.endswith(("jpg", "PNG")) else f"{name}.png")).write_bytes(IMAGE)
        return " ".join(frame.origin.path.stem for frame in Clip(tmp_path, Config(), **options).frames())

    return order


@pytest.mark.parametrize(
    "names",
    [
        "frame8 frame9 frame10",
        "0 5 10 15",
        "0.05 0.1 0.15 0.2",
        "0,05 0,1",
        "t=0.5s t=1s t=1.5s t=2s",
        "shot1.8 shot1.9 shot1.10 shot1.11",
        "-2 -1 0 1",
        "clip-1 clip-2 clip-3",
        "cam2_0009 cam2_0010",
        "f9_t0.30 f10_t0.33 f11_t0.37",
        "1305031102.175304 1305031102.211214 1305031102.243211 1305031102.275326",
        "IMG_20241231_235958 IMG_20241231_235959 IMG_20250101_000000",
        "2024-05-01T10-59-59.50 2024-05-01T10-59-59.75 2024-05-01T11-00-00.00",
        "20240501_105959_9 20240501_105959_10 20240501_105959_11",
        "1_start 2_middle 3_end",
        "before after",
        "site4_Before site4_After",
        "first second",
        "prev next",
        "a b c",
        "piv_001_a piv_001_b",
    ],
)
def test_frames_are_read_in_the_order_meant(order, names):
    assert order(names) == names


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("left0 left1 right0 right1", r"more than one series.*left0\.png and right0\.png"),
        ("0000_left 0000_right 0001_left 0001_right", r"0000_left\.png and 0000_right\.png"),
        ("0_left 1_right 2_left 3_right", r"0_left\.png and 1_right\.png"),
        ("frame_0000 frame_0000_mask frame_0001 frame_0001_mask", r"frame_0000\.png and frame_0000_mask"),
        ("cam0_0000 cam0_0001 cam1_0000 cam1_0001", r"cam0_0000\.png and cam1_0000\.png"),
        ("cam0.0000 cam0.0001 cam1.0000 cam1.0001", r"cam0\.0001\.png and cam1\.0000\.png"),
        ("0000_cam0 0000_cam1 0001_cam0 0001_cam1", "more than one series"),
        ("frame0 frame0.jpg frame1 frame1.jpg", r"frame0\.jpg and frame0\.png"),
        ("frame1 frame01 frame2", "more than one series"),
        ("1 2 3 5 6", r"gap in its numbers, between 3\.png and 5\.png"),
        ("0.05 0.1 0.2", r"between 0\.1\.png and 0\.2\.png"),
        ("0000_left 0000_right", "order is unknown"),
        ("old new", "order is unknown"),
    ],
)
def test_names_that_allow_more_than_one_reading_are_refused(order, names, message):
    with pytest.raises(InputError, match=message):
        order(names)


def test_a_gap_outside_the_frames_asked_for_does_not_matter(order):
    assert order("1 2 3 5 6", span=slice(3)) == "1 2 3"


def test_strays_are_named_and_left_out(order, tmp_path, caplog):
    (tmp_path / "Thumbs.db").write_text("not an image")
    (tmp_path / "été_3.png").mkdir()
    assert order("été_1 Été_2.PNG été_1_mask mask ._été_1") == "été_1 Été_2"
    assert "left out été_1_mask.png, mask.png" in caplog.text
