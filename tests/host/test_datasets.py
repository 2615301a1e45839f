import cv2
import numpy as np
import pytest

from seamflow import scenes, write_flow
from seamflow.datasets import endpoint_error, find_pairs

LAYOUTS = {
    "Middlebury": (
        "other-data/Venus/frame10.png",
        "other-data/Venus/frame11.png",
        "other-gt-flow/Venus/flow10.flo",
    ),
    "Sintel": (
        "training/final/cave/frame_0009.png",
        "training/final/cave/frame_0010.png",
        "training/flow/cave/frame_0009.flo",
    ),
    "KITTI 2012": (
        "training/image_0/000001_10.png",
        "training/image_0/000001_11.png",
        "training/flow_noc/000001_10.png",
    ),
    "KITTI 2015": (
        "training/image_2/000001_10.png",
        "training/image_2/000001_11.png",
        "training/flow_occ/000001_10.png",
    ),
    "FlyingChairs release": ("data/00001_img1.ppm", "data/00001_img2.ppm", "data/00001_flow.flo"),
    "FlyingChairs samples": ("0000000-img0.ppm", "0000000-img1.ppm", "0000000-gt.flo"),
    "roads of my own": ("roads/bend/a.png", "roads/bend/b.png", "roads/bend/truth.npy"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_published_layouts(tmp_path, layout):
    scene, paths = scenes.pan(16, 12), [tmp_path / name for name in LAYOUTS[layout]]
    truth = scene.flow()
    truth[0] = np.nan
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, frame in zip(paths, scene.frames, strict=False):
        cv2.imwrite(str(path), cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    root = tmp_path / "roads" if layout.startswith("roads") else tmp_path
    assert find_pairs(root) == []
    write_flow(paths[2], truth)
    (pair,) = find_pairs(root)
    assert pair.dataset == layout.split()[0]
    np.testing.assert_equal(pair.load(), (*scene.frames, truth))


def test_the_error_skips_unknown_truth_but_not_a_missing_answer():
    truth = np.float32([[[3, 4], [np.nan, np.nan]]])
    assert endpoint_error(np.zeros_like(truth), truth) == 5
    assert np.isnan(endpoint_error(np.full_like(truth, np.nan), truth))
