"""Pairs to study, with their truth, from data sets or from a clip."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.datasets import Pair
from seamflow.grid import enlarge, enlarge_lines
from seamflow.io import preview
from seamflow.io.flow_files import Flow, read_flow
from seamflow.io.frames import Clip, spread
from seamflow.io.origin import printable
from seamflow.io.series import find_series
from seamflow_golden.errors import InputError
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config


@dataclass(frozen=True)
class Sample:
    name: str
    first: NDArray[np.uint8]
    second: NDArray[np.uint8]
    truth: Flow | None = None
    """NaN where it is unknown."""
    clip: int = 0
    """Neighbouring samples with the same number are consecutive pairs, between which an engine keeps state."""


def from_pairs(
    pairs: Iterable[Pair], config: Config, size: tuple[int, int] | None = None, scale: float | None = None
) -> Iterator[Sample]:
    for number, pair in enumerate(pairs):
        *frames, truth = pair.load()
        first, second = Clip(frames, config, size=size, scale=scale)
        name = printable(f"{pair.dataset} {pair.name}")
        yield Sample(name, first, second, _fitted(truth, first, pair.truth), number)


def choose_pairs(clip: Clip, total: int, count: int) -> list[int]:
    """The indices of `count` of a clip's `total` pairs: evenly spread, and with the fastest among them."""
    indices = spread(total, count)
    if count < total:
        candidates = sorted({*indices, *spread(total, preview.MOST_PAIRS)})
        fastest = candidates[int(np.argmax(preview.top_speeds(clip.pairs(candidates))))]
        indices.remove(min(indices, key=lambda index: abs(index - fastest)))
        indices.append(fastest)
    return sorted(indices)


def truth_files(paths: Sequence[Path], pairs: int) -> list[Path]:
    """One flow file for each of a clip's pairs, or none, from flow files and folders of them."""
    files = [file for path in paths for file in _flow_files(path)]
    if files and len(files) != pairs:
        raise InputError(f"--truth needs a flow file for each pair: {pairs}, not {len(files)}")
    return files


def from_clip(clip: Clip, indices: Sequence[int], truths: Sequence[Path], resized: bool) -> Iterator[Sample]:
    """The clip's pairs at these rising indices. `truths` has a file for every pair of the clip, or is empty."""
    for position, (index, (first, second)) in enumerate(zip(indices, clip.pairs(indices), strict=False)):
        truth = None
        if truths:
            truth = read_flow(truths[index])
            if not resized and truth.shape[:2] != first.image.shape:
                sizes = (f"{shape[1]}x{shape[0]}" for shape in (truth.shape, first.image.shape))
                raise InputError(f"{truths[index]} is {next(sizes)}, but the frames are {next(sizes)}")
            truth = _fitted(truth, first.image, truths[index])
        name = f"{first.origin.short_name} to {second.origin.short_name}"
        pairs_left_out = index - position  # the same for pairs that follow one another
        yield Sample(name, first.image, second.image, truth, clip=pairs_left_out)


def through_engine[Outcome](
    engine: Callable[[Iterable[NDArray[np.uint8]]], Iterator[Outcome]], samples: Iterable[Sample]
) -> Iterator[Outcome]:
    """What the engine gives for each sample. Each clip goes through the engine in one run."""

    def frames(run: Iterator[Sample]) -> Iterator[NDArray[np.uint8]]:
        opening = next(run)
        yield from (opening.first, opening.second)
        yield from (sample.second for sample in run)

    for _, run in groupby(samples, lambda sample: sample.clip):
        yield from engine(frames(run))


def at_every_pixel(field: Field, sample: Sample) -> Field:
    """A field of any grid, enlarged to the frame's size, at which all scores are taken."""
    grid, shape = field.grid, sample.first.shape
    flow, confidence = enlarge(field.flow, grid, shape), enlarge(field.confidence, grid, shape)
    return Field(flow, enlarge_lines(field.lines, grid, shape), confidence, field.cycles)


def _flow_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = [file for file in path.iterdir() if not file.name.startswith(".")]
    for suffix in (".flo", ".npy", ".png"):
        if files := [file for file in visible if file.suffix.lower() == suffix]:
            return [member.path for member in find_series(files)]
    raise InputError(f"{path} holds no flow files")


def _fitted(truth: Flow, frame: NDArray[np.uint8], file: Path) -> Flow:
    """The truth on the frame's grid and in its pixels."""
    size = frame.shape[::-1]
    fitted = cv2.resize(truth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if np.isnan(fitted).all():
        raise InputError(f"{file} has no known vector")
    return (fitted * np.divide(size, truth.shape[1::-1])).astype(np.float32)
