"""The report's pictures: flow, lines and error maps for the pairs where fixed is furthest from float."""

from base64 import b64encode
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.io import pictures
from seamflow.io.pictures import Picture
from seamflow.study.samples import Sample
from seamflow.study.scores import Estimate, distance

MOST_PAIRS = 12
WIDEST = 720
DECADES = range(-3, 2)
"""Every map has one logarithmic scale, from 0.001 to 10 pixels."""
UNKNOWN = (128, 128, 128)
LINE_COLOURS = {"both": (255, 255, 255), "fixed only": (255, 150, 0), "float only": (0, 190, 255)}


@dataclass(frozen=True)
class Exhibit:
    rank: float
    limit: float
    """The speed at the colour wheel's rim."""
    rows: dict[str, dict[str, str]]
    """Heading, then caption, to a data URI."""


class Gallery:
    def __init__(self) -> None:
        self.exhibits: dict[int, Exhibit] = {}
        """By the pair's number."""

    def offer(self, number: int, rank: float, sample: Sample, estimates: dict[str, Estimate]) -> None:
        """Keep this pair's pictures if it ranks among the highest."""
        if len(self.exhibits) == MOST_PAIRS:
            lowest = min(self.exhibits, key=lambda other: self.exhibits[other].rank)
            if rank <= self.exhibits[lowest].rank:
                return
            del self.exhibits[lowest]
        truth = sample.truth
        flows = {name: estimate.flow for name, estimate in estimates.items()}
        fixed_lines, float_lines = estimates["fixed"].lines, estimates["float"].lines
        assert fixed_lines is not None and float_lines is not None
        limit = pictures.colour_limit(flows["float"] if truth is None else truth)
        shown = {name: flow for name, flow in flows.items() if name not in ("rtl", "float, cleaned")}
        rows = {
            "Fixed against float": {
                "first frame": pictures.frame_picture(sample.first),
                "distance between them": heat_map(distance(flows["fixed"], flows["float"])),
                "lines": _lines(sample.first, fixed_lines, float_lines),
            },
            "Flow": {name: pictures.flow_picture(flow, limit) for name, flow in shown.items()},
        }
        if truth is not None:
            rows["Flow"]["truth"] = pictures.flow_picture(truth, limit)
            rows["Endpoint error"] = {name: heat_map(distance(flow, truth)) for name, flow in shown.items()}
        encoded = {
            heading: {caption: data_uri(picture) for caption, picture in row.items()}
            for heading, row in rows.items()
        }
        self.exhibits[number] = Exhibit(rank, limit, encoded)


def heat_map(sizes: NDArray[np.floating]) -> Picture:
    decades = np.log10(np.nan_to_num(sizes).clip(10.0 ** DECADES[0], 10.0 ** DECADES[-1]))
    shade = np.rint(255 * (decades - DECADES[0]) / (DECADES[-1] - DECADES[0])).astype(np.uint8)
    picture = cv2.cvtColor(cv2.applyColorMap(shade, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    picture[np.isnan(sizes)] = UNKNOWN
    return pictures.enlarge(picture)


def scale_bar() -> str:
    return data_uri(heat_map(np.tile(np.logspace(DECADES[0], DECADES[-1], 256), (8, 1))))


def wheel() -> str:
    y, x = np.mgrid[-1:1:256j, -1:1:256j]
    return data_uri(pictures.flow_picture(np.dstack([x, y]).astype(np.float32), 1))


def data_uri(picture: Picture) -> str:
    if (factor := WIDEST / max(picture.shape)) < 1:
        size = [max(1, round(side * factor)) for side in picture.shape[1::-1]]
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    options = [
        cv2.IMWRITE_JPEG_QUALITY,
        82,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
    ]
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)
    return "data:image/jpeg;base64," + b64encode(encoded.tobytes()).decode()


def _lines(frame: Picture, fixed: NDArray[np.bool_], floating: NDArray[np.bool_]) -> Picture:
    picture = pictures.frame_picture(frame // 3)
    blank = np.full_like(picture, 255)
    kinds = fixed & floating, fixed & ~floating, floating & ~fixed
    for colour, links in zip(LINE_COLOURS.values(), kinds, strict=True):
        picture[pictures.lines_picture(blank, links)[..., 0] == 0] = colour
    return picture
