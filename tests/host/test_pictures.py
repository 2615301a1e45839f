import numpy as np

from seamflow.io import pictures


def test_the_wheel_is_middleburys():
    flow = np.zeros((1, 256, 2), np.float32)
    flow[0, :6] = [(0, 0), (2, 0), (9, 0), (-2, 0), (0, 2), (np.nan, np.nan)]
    expected = [(255, 255, 255), (255, 0, 0), (112, 0, 0), (0, 197, 255), (255, 234, 0), (0, 0, 0)]
    np.testing.assert_allclose(pictures.flow_picture(flow, 2)[0, :6], expected, atol=1)


def test_the_rim_is_a_round_speed():
    flows = (np.full((4, 4, 2), (speed, 0), np.float32) for speed in (4.2, 6, 0.9))
    assert [pictures.colour_limit(flow) for flow in flows] == [5, 7, 1]


def test_a_cut_link_is_drawn_between_its_pixels():
    lines = np.zeros((32, 32, 2), bool)
    lines[1, 2, 0] = True
    picture = pictures.lines_picture(np.zeros((32, 32), np.uint8), lines)
    assert np.argwhere(picture.any(-1)).tolist() == [[y, x] for y in range(8, 16) for x in (22, 23)]
