"""The options that `compare` and `sweep` share."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from seamflow.cli import options
from seamflow_golden.errors import InputError

if TYPE_CHECKING:
    from seamflow.datasets import Pair
    from seamflow.study.samples import Sample
    from seamflow_golden.spec.config import Config

Inputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="INPUT",
        help="Two or more images, a folder of frames, a video, or data sets as published: "
        "Middlebury, Sintel, KITTI or FlyingChairs.",
    ),
]
Truth = Annotated[
    list[Path] | None,
    typer.Option(
        "--truth",
        metavar="FILE",
        help="The true flow: .flo, .npy or a KITTI .png. For a clip, repeat it or name a folder.",
    ),
]
MaxDistance = Annotated[
    float | None, typer.Option("--max-distance", metavar="PX", help="Bound fixed's mean distance from float.")
]
MaxError = Annotated[
    float | None, typer.Option("--max-error", metavar="PX", help="Bound fixed's endpoint error.")
]
MaxLoss = Annotated[
    float | None, typer.Option("--max-loss", metavar="PX", help="Bound fixed's endpoint error less float's.")
]


class Selection(NamedTuple):
    samples: Iterator[Sample]
    pairs: int


def open_samples(
    inputs: list[Path],
    truth: list[Path] | None,
    config: Config,
    reading: options.FrameOptions,
    most: int | None,
) -> Selection:
    """The pairs of some data sets, or of a clip. If there are more than `most`, they are spread evenly."""
    from seamflow.datasets import find_pairs

    sets = [find_pairs(path) if path.is_dir() else [] for path in inputs]
    if not any(sets):
        return _from_clip(inputs, truth or [], config, reading, most)
    if not all(sets):
        raise InputError(f"{inputs[sets.index([])]} is not a data set, as the other inputs are")
    if truth or (reading.frames, reading.black, reading.white) != (None, None, None):
        raise InputError(
            "--truth, --black, --white and --frames are for frames; --pairs picks from a data set"
        )
    return _from_data_sets([pair for found in sets for pair in found], config, reading, most)


def _from_clip(
    inputs: list[Path], truth: list[Path], config: Config, reading: options.FrameOptions, most: int | None
) -> Selection:
    from seamflow.study import samples

    clip = reading.open(inputs, config)
    total = max(clip.exact_count() - 1, 1)
    files = samples.truth_files(truth, total)
    indices = samples.choose_pairs(clip, total, _limited(total, most))
    resized = reading.size is not None or reading.scale is not None
    return Selection(samples.from_clip(clip, indices, files, resized), len(indices))


def _from_data_sets(
    pairs: list[Pair], config: Config, reading: options.FrameOptions, most: int | None
) -> Selection:
    from seamflow.study.samples import from_pairs

    count = _limited(len(pairs), most)
    picked = [pairs[index * len(pairs) // count] for index in range(count)]
    size = None if reading.size is None else options.parse_size(reading.size)
    return Selection(from_pairs(picked, config, size, reading.scale), count)


def _limited(count: int, most: int | None) -> int:
    if most is None or count <= most:
        return count
    options.log.warning("using %d of the %d pairs, spread evenly; --pairs sets how many", most, count)
    return most
