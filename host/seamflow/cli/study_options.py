"""The options that `compare` and `sweep` share."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seamflow.cli import options
from seamflow_golden.errors import InputError

if TYPE_CHECKING:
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


def open_samples(
    inputs: list[Path],
    truth: list[Path] | None,
    config: "Config",
    size: str | None,
    scale: float | None,
    frames: str | None,
    white: float | None,
    most: int | None,
) -> tuple[Iterator["Sample"], int]:
    """The pairs, and their number. Past `most`, a data set's are picked evenly and a clip's from its start."""
    from seamflow.datasets import find_pairs
    from seamflow.study.samples import from_clip, from_pairs

    sets = [find_pairs(path) if path.is_dir() else [] for path in inputs]
    if not any(sets):
        clip = options.open_clip(inputs, config, size, scale, frames, white)
        count = (clip.count or 2) - 1
        samples = from_clip(clip, truth or (), resized=size is not None or scale is not None)
        return islice(samples, most), _limited(count, most)
    if not all(sets):
        raise InputError(f"{inputs[sets.index([])]} is not a data set, as the other inputs are")
    if truth or white is not None or frames is not None:
        raise InputError("--truth, --white and --frames are for frames; --pairs picks from a data set")
    pairs = [pair for found in sets for pair in found]
    count = _limited(len(pairs), most)
    picked = [pairs[k * len(pairs) // count] for k in range(count)]
    return from_pairs(picked, config, None if size is None else options.parse_size(size), scale), count


def _limited(count: int, most: int | None) -> int:
    if most is None or count <= most:
        return count
    options.log.warning("using %d of the %d pairs; --pairs sets how many", most, count)
    return most
