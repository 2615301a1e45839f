"""What each step of the clean-up earns, what it does for other flow, and how far its confidence holds."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
from common import SETS, Sample, data_folder, dis_medium, samples, score
from numpy.typing import NDArray

import seamflow
from seamflow import cleanup, scenes
from seamflow.cleanup import pipeline, recipes
from seamflow.datasets import endpoint_error
from seamflow.grid import enlarge
from seamflow.io.images import decode_image, to_grey
from seamflow.study.scores import confidence_counts


def with_efforts(**changes: Any) -> AbstractContextManager:
    """Change both recipes at every level."""
    full, fast = (
        tuple(replace(effort, **changes) for effort in recipe) for recipe in (recipes.FULL, recipes.FAST)
    )
    return patch.multiple(pipeline, FULL=full, FAST=fast)


OMISSIONS: dict[str, Callable[[], AbstractContextManager]] = {
    "all steps": nullcontext,
    "no search": lambda: with_efforts(search=0),
    "no trend": lambda: patch.object(pipeline, "trend_of", lambda motion, *_: np.zeros_like(motion)),
    "no FastVFC fields": lambda: patch.object(pipeline, "tile_fields", lambda motion, *_: motion),
    "no neighbours": lambda: with_efforts(reaches=()),
    "no median": lambda: with_efforts(median_steps=()),
    "no polish": lambda: patch.object(pipeline, "polish", lambda _, trend, detail, *__: trend + detail),
}


@cache
def raw_flows(set_name: str, grid: int) -> list[NDArray]:
    pairs = samples(set_name)
    return [seamflow.estimate(pair.first, pair.second, grid=grid, clean=False).grid_flow for pair in pairs]


def set_error(set_name: str, grid: int, method: Callable[[Sample, NDArray], NDArray]) -> float:
    """`method` takes a pair and its raw flow, and gives flow at the frame's size."""
    pairs = zip(samples(set_name), raw_flows(set_name, grid), strict=True)
    return score([endpoint_error(method(pair, raw), pair.truth) for pair, raw in pairs], set_name)


def full(pair: Sample, raw: NDArray) -> NDArray:
    return cleanup.clean(pair.first, pair.second, raw)


def fast(pair: Sample, raw: NDArray) -> NDArray:
    return enlarge(cleanup.clean_fast(pair.first, pair.second, raw, 2), 2, pair.first.shape)


def print_row(title: str, cells: list[str]) -> None:
    print(f"{title:30}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def steps() -> None:
    for title, grid, method in (("full, grid 1", 1, full), ("fast, grid 2", 2, fast)):
        print_row(title, list(SETS))
        for omission, context in OMISSIONS.items():
            with context():
                print_row(omission, [f"{set_error(name, grid, method):.3f}" for name in SETS])
        print()


def other_flow() -> None:
    cells = []
    for name in SETS:
        before, after = [], []
        for _, first, second, truth in samples(name):
            result = seamflow.clean_flow(first, second, dis_medium(first, second))
            before.append(endpoint_error(result.raw_flow, truth))
            after.append(endpoint_error(result.flow, truth))
        cells.append(f"{score(before, name):.3f} > {score(after, name):.3f}")
    print_row("DIS medium, and cleaned", cells)


def error_of_confident(flow: NDArray, confidence: NDArray, truth: NDArray) -> float:
    """The mean error without the least confident fifth of the vectors that have a truth."""
    errors = np.linalg.norm(flow - truth, axis=-1)
    known = np.isfinite(errors)
    ranked = errors[known][np.argsort(-confidence[known], kind="stable")]
    return float(ranked[: len(ranked) * 4 // 5].mean())


def verdicts(set_name: str, **options: Any) -> dict[str, str]:
    """The worst pair's change of error, and how well the confidence picks out the errors that remain."""
    errors, counts = [], []
    for _, first, second, truth in samples(set_name):
        result = seamflow.estimate(first, second, **options)
        confident = error_of_confident(result.flow, result.confidence, truth)
        errors.append((endpoint_error(result.raw_flow, truth), endpoint_error(result.flow, truth), confident))
        counts.append(list(confidence_counts(result.flow, result.confidence, truth).values()))
    before, after, of_confident = np.transpose(errors)
    (outliers, sure), (passed, right) = np.sum(counts, axis=0)
    return {
        "worst pair": f"{(after / before).max() - 1:+.1%}",
        "sure that are outliers": f"{outliers / sure:.1%}",
        "right that are sure": f"{passed / right:.0%}",
        "without the least sure fifth": f"{score(of_confident, set_name) / score(after, set_name) - 1:+.0%}",
    }


def hidden_overlaps(**options: Any) -> str:
    """The intersection over union of `hidden` with the truth, in two generated scenes and in Sintel."""
    cases: list[tuple[Any, ...]] = [
        (*scene.frames, scene.occluded(0)) for scene in (scenes.demo(), scenes.movers(noise=2))
    ]
    sintel = data_folder() / "sintel" / "training"
    for mask in sorted(sintel.glob("occlusions/*/frame_*.png")):
        frames, number = sintel / "final" / mask.parent.name, int(mask.stem[-4:])
        cases.append(
            (frames / mask.name, frames / f"frame_{number + 1:04}.png", to_grey(decode_image(mask)) > 0)
        )
    overlaps = []
    for first, second, truth in cases:
        hidden = seamflow.estimate(first, second, **options).hidden
        overlaps.append(f"{(hidden & truth).sum() / (hidden | truth).sum():.2f}")
    return f"hidden pixels: generated {', '.join(overlaps[:2])}; Sintel {', '.join(overlaps[2:])}"


def main() -> None:
    steps()
    other_flow()
    for clean, grid in ((True, 1), (True, 2), ("fast", 2), ("fast", 4)):
        print(f"\nclean={clean!r}, grid={grid}")
        columns = [verdicts(name, clean=clean, grid=grid) for name in SETS]
        for title in columns[0]:
            print_row(title, [column[title] for column in columns])
        print(hidden_overlaps(clean=clean, grid=grid))


if __name__ == "__main__":
    main()
