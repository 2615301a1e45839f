import struct

import cv2
import numpy as np
import pytest

from seamflow import InputError, read_flow, write_flow

FLOW = (np.random.default_rng(0).integers(-6400, 6400, (5, 7, 2)) / 64).astype(np.float32)


@pytest.mark.parametrize("name", ["a.flo", "a.png", "a.npy", "é.FLO"])
def test_round_trip_keeps_values_and_unknowns(tmp_path, name):
    flow = FLOW.copy()
    flow[1, 2] = np.nan
    write_flow(tmp_path / name, flow)
    np.testing.assert_array_equal(read_flow(tmp_path / name), flow)


def test_flo_is_what_opencv_reads(tmp_path):
    write_flow(tmp_path / "a.flo", FLOW)
    np.testing.assert_array_equal(cv2.readOpticalFlow(str(tmp_path / "a.flo")), FLOW)


def test_kitti_channels_are_u_v_and_valid(tmp_path):
    write_flow(tmp_path / "a.png", np.float32([[[1, -2], [600, 0]]]))
    rgb = cv2.imread(str(tmp_path / "a.png"), cv2.IMREAD_UNCHANGED)[..., ::-1]
    assert rgb.tolist() == [[[32768 + 64, 32768 - 128, 1], [0, 0, 0]]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.flo", b"", "not a .flo"),
        ("a.flo", struct.pack("<4sii", b"PIEH", 10**5, 10**5) + bytes(64), "header says 100000x100000"),
        ("a.flo", struct.pack("<4sii", b"PIEH", 2, 2) + bytes(64), "header says 2x2"),
        ("a.flo", struct.pack("<4sii", b"PIEH", -2, -4) + bytes(64), "header says -2x-4"),
        ("a.npy", b"", "damaged"),
        ("a.png", cv2.imencode(".png", np.zeros((4, 4, 3), np.uint8))[1].tobytes(), "a picture, not flow"),
        ("a.txt", b"", "must be .flo"),
    ],
)
def test_bad_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_flow(tmp_path / name)


@pytest.mark.parametrize("stored", [FLOW.transpose(2, 0, 1), FLOW.transpose(2, 0, 1)[None], FLOW[None]])
def test_npy_may_have_its_components_first(tmp_path, stored):
    np.save(tmp_path / "a.npy", stored)
    np.testing.assert_array_equal(read_flow(tmp_path / "a.npy"), FLOW)


def test_npy_must_be_whole_and_have_two_components(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, FLOW.transpose(0, 2, 1))
    with pytest.raises(InputError, match=r"\(5, 2, 7\)"):
        read_flow(path)
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(InputError, match="damaged"):
        read_flow(path)
