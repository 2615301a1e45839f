"""Pairs of frames with true flow, from public data sets in their published layouts."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seamflow.io.flow_files import Flow, read_flow
from seamflow.io.images import decode_image, to_grey
from seamflow_golden.errors import InputError


@dataclass(frozen=True)
class Pair:
    dataset: str
    name: str
    """Unique within the data set."""
    first: Path
    second: Path
    truth: Path

    def load(self) -> tuple[NDArray[np.uint8], NDArray[np.uint8], Flow]:
        """Both frames in grey, and the true flow, which is NaN where it is unknown."""
        first, second = (to_grey(decode_image(path)) for path in (self.first, self.second))
        truth = read_flow(self.truth)
        if not first.shape == second.shape == truth.shape[:2]:
            raise InputError(f"{self.first}, {self.second} and {self.truth} differ in size")
        return first, second, truth


def find_pairs(folder: str | PathLike[str]) -> list[Pair]:
    """Every pair with truth in Middlebury, Sintel, KITTI, FlyingChairs or a folder of cases; none in any other."""
    pairs = (pair for layout in LAYOUTS for pair in layout(Path(folder)))
    return [pair for pair in pairs if pair.first.is_file() and pair.second.is_file()]


def endpoint_error(flow: Flow, truth: Flow) -> float:
    """The mean distance in pixels between two fields, where the truth is known."""
    distance = np.hypot(*np.moveaxis(flow - truth, -1, 0))
    return float(distance[~np.isnan(truth[..., 0])].mean(dtype=np.float64))


def _first_folder(parent: Path, *names: str) -> Path:
    """The first of these that exists; the parent itself if none does."""
    return next((parent / name for name in names if (parent / name).is_dir()), parent)


def _middlebury(root: Path) -> Iterator[Pair]:
    scenes = _first_folder(root, "other-data", "other-data-gray")
    for truth in sorted(root.glob("other-gt-flow/*/flow10.flo")):
        scene = scenes / truth.parent.name
        yield Pair("Middlebury", scene.name, scene / "frame10.png", scene / "frame11.png", truth)


def _sintel(root: Path) -> Iterator[Pair]:
    """The final pass, or the clean one if it is alone."""
    training = _first_folder(root, "training")
    scenes = _first_folder(training, "final", "clean")
    for truth in sorted(training.glob("flow/*/frame_[0-9][0-9][0-9][0-9].flo")):
        scene, number = scenes / truth.parent.name, int(truth.stem[-4:])
        first, second = (scene / f"frame_{n:04}.png" for n in (number, number + 1))
        yield Pair("Sintel", f"{scene.name}/{number:04}", first, second, truth)


def _kitti(root: Path) -> Iterator[Pair]:
    """2012 and 2015, with the truth that leaves occluded pixels out if it is there."""
    training = _first_folder(root, "training")
    frames = _first_folder(training, "image_0", "colored_0", "image_2")
    for truth in sorted(training.glob("flow_noc/*_10.png")) or sorted(training.glob("flow_occ/*_10.png")):
        name = truth.stem.removesuffix("_10")
        yield Pair("KITTI", name, frames / f"{name}_10.png", frames / f"{name}_11.png", truth)


def _flying_chairs(root: Path) -> Iterator[Pair]:
    """The release's names, and those of the samples that come with FlowNet."""
    for truth in sorted(_first_folder(root, "data").glob("*.flo")):
        if match := re.fullmatch(r"(\d+)(_flow|-gt)", truth.stem):
            ends = ("_img1", "_img2") if match[2] == "_flow" else ("-img0", "-img1")
            first, second = (truth.with_name(f"{match[1]}{end}.ppm") for end in ends)
            yield Pair("FlyingChairs", match[1], first, second, truth)


def _cases(root: Path) -> Iterator[Pair]:
    """For any other pairs: a folder for each, with the frames `a` and `b` and the flow `truth`."""
    for truth in sorted(root.glob("*/truth.*")):
        for first, second in zip(truth.parent.glob("a.*"), truth.parent.glob("b.*"), strict=False):
            yield Pair(root.absolute().name, truth.parent.name, first, second, truth)


LAYOUTS: tuple[Callable[[Path], Iterator[Pair]], ...] = (_middlebury, _sintel, _kitti, _flying_chairs, _cases)
