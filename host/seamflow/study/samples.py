"""Pairs to study, with their truth, from data sets or from a clip."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, repeat
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from seamflow.api import Engine
from seamflow.datasets import Pair
from seamflow.io.flow_files import Flow, read_flow
from seamflow.io.frames import Clip, natural_order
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


def from_clip(clip: Clip, truths: Sequence[Path] = (), resized: bool = False) -> Iterator[Sample]:
    """`truths` are flow files, or folders of them: one for each pair, or none."""
    files = [file for path in truths for file in _flow_files(path)]
    if files and clip.count and len(files) != clip.count - 1:
        raise InputError(f"--truth needs a flow file for each pair: {clip.count - 1}, not {len(files)}")
    pairs = pairwise(zip(clip, clip.names(), strict=False))
    for ((first, before), (second, after)), file in zip(pairs, files or repeat(None), strict=False):
        truth = None
        if file:
            truth = read_flow(file)
            if not resized and truth.shape[:2] != first.shape:
                sizes = (f"{shape[1]}x{shape[0]}" for shape in (truth.shape, first.shape))
                raise InputError(f"{file} is {next(sizes)}, but the frames are {next(sizes)}")
            truth = _fitted(truth, first, file)
        yield Sample(printable(f"{before} to {after}"), first, second, truth)


def fields(engine: Engine, samples: Iterable[Sample]) -> Iterator[Field]:
    """A field for each sample. Each clip goes through the engine in one run."""

    def frames(run: Iterator[Sample]) -> Iterator[NDArray[np.uint8]]:
        opening = next(run)
        yield from (opening.first, opening.second)
        yield from (sample.second for sample in run)

    for _, run in groupby(samples, lambda sample: sample.clip):
        yield from engine(frames(run))


def printable(name: str | Path) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def _flow_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = [file for file in path.iterdir() if not file.name.startswith(".")]
    for suffix in (".flo", ".npy", ".png"):
        if files := [file for file in visible if file.suffix.lower() == suffix]:
            return natural_order(files)
    raise InputError(f"{path} holds no flow files")


def _fitted(truth: Flow, frame: NDArray[np.uint8], file: Path) -> Flow:
    """The truth on the frame's grid and in its pixels."""
    size = frame.shape[::-1]
    fitted = cv2.resize(truth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if np.isnan(fitted).all():
        raise InputError(f"{file} has no known vector")
    return (fitted * np.divide(size, truth.shape[1::-1])).astype(np.float32)
