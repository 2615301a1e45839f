"""Vector field consensus: accuracy on public matches and synthetic fields, then speed and memory."""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from common import data_folder, seconds
from literal_vfc import literal_fast_vfc
from numpy.typing import NDArray
from scipy.io import loadmat

from seamflow import vfc


def swirl(points: NDArray) -> NDArray:
    return np.sin(1.5 * np.roll(points, 1, axis=1)) + 0.5 * points


def synthetic(count: int, outliers: float, dimensions: int = 2, seed: int = 0) -> tuple[NDArray, ...]:
    """Positions, vectors, and which of them follow the field."""
    random = np.random.default_rng(seed)
    points = random.uniform(-1, 1, (count, dimensions))
    true = np.arange(count) >= outliers * count
    noise, junk = random.normal(0, 0.02, points.shape), random.uniform(-2.5, 2.5, points.shape)
    return points, np.where(true[:, None], swirl(points) + noise, junk), true


def precision_recall(kept: NDArray, true: NDArray) -> tuple[float, float]:
    return true[kept].mean(), kept[true].mean()


def public_matches() -> None:
    def by_vfc(method: str, variant: str = "reference") -> Callable[[NDArray, NDArray], NDArray]:
        return lambda a, b: vfc.match(a, b, method, variant=variant).inliers

    def magsac(a: NDArray, b: NDArray) -> NDArray:
        return cv2.findFundamentalMat(a.astype(float), b.astype(float), cv2.USAC_MAGSAC)[1].ravel() > 0

    files = {path.stem: loadmat(path) for path in sorted(data_folder().glob("matches/*.mat"))}
    true = {name: np.isin(np.arange(len(mat["X"])) + 1, mat["CorrectIndex"]) for name, mat in files.items()}
    methods = {name: by_vfc(name) for name in ("fast", "full", "sparse")}
    print(f"{f'{len(files)} files of matches':24} precision  recall  church: true of kept")
    for title, method in (
        methods | {"fast, paper variant": by_vfc("fast", "paper"), "MAGSAC": magsac}
    ).items():
        kept = {name: method(mat["X"], mat["Y"]) for name, mat in files.items()}
        precision, recall = np.mean([precision_recall(kept[name], true[name]) for name in files], axis=0)
        church = true["church"][kept["church"]]
        print(f"{title:24} {precision:9.3f} {recall:7.3f}  {church.sum()} of {len(church)}")


def synthetic_fields() -> None:
    print("\n1,000 vectors, 80% outliers, noise 0.02; the worst of 10 seeds")
    for dimensions in (2, 3):
        scores = []
        for seed in range(10):
            points, vectors, true = synthetic(1000, 0.8, dimensions, seed)
            field = vfc.fit(points, vectors)
            error = np.linalg.norm(field(points) - swirl(points), axis=1).mean()
            scores.append((*precision_recall(field.inliers, true), error))
        (precision, recall, _), error = np.min(scores, axis=0), np.max(scores, axis=0)[2]
        print(
            f"{dimensions}-D: precision {precision:.3f}, recall {recall:.3f}, error of the field {error:.3f}"
        )


def speed() -> None:
    print("\n      N  seconds  CPU seconds  bytes a point")
    for count in (4_000, 25_000, 100_000, 400_000):
        points, vectors, _ = synthetic(count, 0.5)
        fit = partial(vfc.fit, points, vectors)
        took, cpu = seconds(fit, repeats=3), seconds(fit, repeats=3, clock=time.process_time)
        tracemalloc.start()
        fit()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{count:7,} {took:8.3f} {cpu:12.3f} {peak / count:14.0f}")

    points, vectors, _ = synthetic(4000, 0.5)
    a, b = ((p - p.mean(0)) / np.sqrt(p.var(0).sum()) for p in (points, points + vectors / 2))
    field, took = vfc.match(a, b, variant="paper"), seconds(lambda: vfc.match(a, b))
    start = time.perf_counter()
    posterior = literal_fast_vfc(a, b - a, len(field.energy))[1]
    literal = time.perf_counter() - start
    print(f"4,000 matches: {took:.3f} s, and {literal:.1f} s in the literal form: {literal / took:.0f} times")
    print(f"The two disagree on {np.count_nonzero(field.inliers != (posterior > 0.75))} matches.")


def main() -> None:
    public_matches()
    synthetic_fields()
    speed()


if __name__ == "__main__":
    main()
