"""Results as RGB pictures. Small frames are enlarged, so that single links can be seen."""

import math
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from seamflow.segments import MovingObject

Picture = NDArray
"""uint8: (H, W) grey or (H, W, 3) RGB."""

SHORTEST_PICTURE = 256  # pixels along the longer side
LINE_COLOUR = (255, 40, 40)
INK, PAPER = (40, 40, 40), (255, 255, 255)
WHEEL_RADIUS = 127
HUE_STEPS = 4096
DARKEST_SPEED = 3  # times the speed at the rim
# Middlebury's colour wheel, which every flow paper uses: six hues at these steps of 55, clockwise from right.
HUES = {
    0: (1, 0, 0),
    15: (1, 1, 0),
    21: (0, 1, 0),
    25: (0, 1, 1),
    36: (0, 0, 1),
    49: (1, 0, 1),
    55: (1, 0, 0),
}


def zoom(shape: tuple[int, ...]) -> int:
    """Picture pixels along the side of a frame pixel."""
    return math.ceil(SHORTEST_PICTURE / max(shape[:2]))


def enlarge(image: NDArray) -> NDArray:
    factor = zoom(image.shape)
    return image.copy() if factor == 1 else image.repeat(factor, 0).repeat(factor, 1)


def frame_picture(frame: Picture) -> Picture:
    return cv2.cvtColor(enlarge(frame), cv2.COLOR_GRAY2RGB)


def colour_limit(flow: NDArray[np.float32]) -> float:
    """A round speed for the wheel's rim, which holds 99% of the vectors."""
    speeds = np.hypot(flow[::2, ::2, 0], flow[::2, ::2, 1])
    return round_speed(float(np.percentile(np.nan_to_num(speeds), 99)))


def round_speed(speed: float) -> float:
    """The next speed up that reads well in a legend."""
    needed = max(0.1, speed)
    decade = 10.0 ** math.floor(math.log10(needed))
    return next(step * decade for step in (1, 1.5, 2, 3, 5, 7, 10) if step * decade >= needed)


def flow_picture(flow: NDArray[np.float32], limit: float | None = None) -> Picture:
    """Hue is direction. Saturation is speed, full at `limit` pixels, past which the colour darkens.

    Unknown vectors are black.
    """
    u, v = cv2.split(np.asarray(flow, np.float32))
    speed = cv2.magnitude(u, v)
    fastest = np.float32(DARKEST_SPEED * (limit or colour_limit(flow)))
    centre = DARKEST_SPEED * WHEEL_RADIUS
    scale = centre / np.maximum(speed, fastest)
    picture = cv2.remap(_wheel(DARKEST_SPEED), u * scale + centre, v * scale + centre, cv2.INTER_NEAREST)
    picture[np.isnan(speed)] = 0
    return enlarge(picture)


def with_legend(picture: Picture, limit: float) -> Picture:
    """A band below the picture, with the colour wheel and the speed at its rim."""
    band = _legend(max(picture.shape[1], SHORTEST_PICTURE), limit)
    spare = band.shape[1] - picture.shape[1]
    return np.vstack([cv2.copyMakeBorder(picture, 0, 0, 0, spare, cv2.BORDER_CONSTANT, value=PAPER), band])


def lines_picture(background: Picture, lines: NDArray[np.bool_]) -> Picture:
    """The cut links, over a grey frame or over a picture made from the same frame."""
    picture = frame_picture(background) if background.ndim == 2 else background.copy()
    factor = zoom(lines.shape)
    right, below = (enlarge(lines[..., k]) for k in (0, 1))
    for offset in range(factor - max(1, factor // 4)):  # leave a stroke along the edge that the link crosses
        right[:, offset::factor] = below[offset::factor] = False
    picture[right | below] = LINE_COLOUR if background.ndim == 2 else 0
    return picture


def confidence_picture(confidence: NDArray[np.float32]) -> Picture:
    """Grey, at the frame's own size: 255 is 1."""
    return cv2.convertScaleAbs(confidence, alpha=255)


def overlay_picture(
    frame: Picture, flow: NDArray[np.float32], lines: NDArray[np.bool_], limit: float
) -> Picture:
    """The frame tinted by its flow, with the cut links in black."""
    pale = frame_picture(cv2.convertScaleAbs(frame, alpha=0.75, beta=64))
    return lines_picture(cv2.multiply(pale, flow_picture(flow, limit), scale=1 / 255), lines)


def segments_picture(frame: Picture, labels: NDArray[np.int32], objects: Iterable[MovingObject]) -> Picture:
    """Each moving object tinted, boxed and numbered. An id keeps its colour."""
    picture, labels, factor = frame_picture(frame), enlarge(labels), zoom(frame.shape)
    size = max(0.5, picture.shape[1] / 1280)
    for found in objects:
        x, y, width, height = (factor * side for side in found.box)
        hsv = np.array([[[found.id * 69 % 180, 220, 255]]], np.uint8)  # steps of the golden angle
        colour = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0]
        box = np.s_[y : y + height, x : x + width]
        tinted = picture[box] // 2 + colour // 2
        np.copyto(picture[box], tinted, where=(labels[box] == found.id)[..., None])
        cv2.rectangle(picture, (x, y, width, height), colour.tolist(), round(2 * size))
        _write(picture, str(found.id), (x + round(8 * size), y + round(30 * size)), size, PAPER)
    return picture


def sheet(panels: Mapping[str, Picture], columns: int) -> Picture:
    """Pictures of one size in a full grid, each under its title."""
    cells = []
    for title, picture in panels.items():
        cells.append(np.pad(picture, ((36, 4), (4, 4), (0, 0)), constant_values=255))
        _write(cells[-1], title, (4, 27), 0.7, INK)
    return np.vstack([np.hstack(cells[start : start + columns]) for start in range(0, len(cells), columns)])


def _write(picture: Picture, text: str, at: tuple[int, int], size: float, colour: tuple[int, ...]) -> None:
    cv2.putText(picture, text, at, cv2.FONT_HERSHEY_SIMPLEX, size, colour, max(1, round(size)), cv2.LINE_AA)


@lru_cache(maxsize=4)
def _legend(width: int, limit: float) -> Picture:
    height = max(48, width // 22)
    band, margin = np.full((height, width, 3), PAPER, np.uint8), height // 12
    y, x = np.indices(_wheel().shape[:2]) - WHEEL_RADIUS
    disc = np.where((np.hypot(x, y) <= WHEEL_RADIUS)[..., None], _wheel(), np.array(PAPER, np.uint8))
    side = height - 2 * margin
    band[margin:-margin, margin : margin + side] = cv2.resize(
        disc, (side, side), interpolation=cv2.INTER_AREA
    )
    _write(band, f"rim: {limit:g} px a frame", (height + margin, height * 5 // 8), height / 96, INK)
    return band


@cache
def _wheel(reach: int = 1) -> Picture:
    """The colour of each vector out to `reach` times the rim, with zero at the centre."""
    places = np.linspace(-reach, reach, 2 * reach * WHEEL_RADIUS + 1, dtype=np.float32)
    speed, angle = cv2.cartToPolar(*np.meshgrid(places, places))
    steps = np.linspace(0, max(HUES), HUE_STEPS + 1)
    hues = [np.interp(steps, list(HUES), channel) for channel in zip(*HUES.values(), strict=True)]
    nearest_step = np.rint(angle * (HUE_STEPS / (2 * math.pi))).astype(int)
    hue = np.array(hues, np.float32).take(nearest_step, axis=1)
    saturation = np.minimum(speed, 1)
    brightness = np.maximum(speed, 1) ** -0.75
    return cv2.merge(list(np.rint(255 * brightness * (1 - saturation * (1 - hue))).astype(np.uint8)))
