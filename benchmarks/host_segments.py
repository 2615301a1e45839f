"""Segments against the DAVIS masks, how far that score can be trusted, and points followed through clips."""

from collections.abc import Callable
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import cv2
import numpy as np
from common import data_folder, dis_medium, samples
from numpy.typing import NDArray

import seamflow
from seamflow import scenes
from seamflow.segments import Segmenter, evidence, foreground, parallax

SETS = ("davis", "davis_hard")
THRESHOLDS = (1, 2, 3, 4, 6)
"""Pixels. The peer is given whichever suits the clips best."""
CONSTANTS = {
    evidence: ("ABOVE_UNREST", "GOOD_MATCH", "FAILING", "HIDDEN_HANDICAP", "MOST_EVIDENCE", "AT_REST"),
    foreground: ("PERSISTENCE", "LOOKS", "PRICE", "GREY_STEP", "MOTION_STEP", "FAINT_GAIN", "FAINT_SHARE"),
    parallax: ("LEAST_SHARE", "LEAST_FOLLOWED", "LINE_NOISE", "LINE_SLANT", "OFF_LINE", "DEPTH_MARGIN"),
}
"""The weights and thresholds that cross-validation draws afresh, each from half to twice its value."""
DRAWS = 12

Pictures = list[NDArray[np.uint8]]


class Clip(NamedTuple):
    frames: Pictures
    masks: Pictures


class Pair(NamedTuple):
    first: NDArray[np.uint8]
    second: NDArray[np.uint8]
    flow: NDArray[np.float32]
    grid: int
    mask: NDArray[np.bool_]


def read_clip(folder: Path) -> Clip:
    def greys(pattern: str) -> Pictures:
        colour = (np.asarray(cv2.imread(str(path))) for path in sorted(folder.glob(pattern)))
        return [np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8) for picture in colour]

    return Clip(greys("frames/*"), greys("masks/*"))


def pairs_of(clip: Clip, **options: Any) -> list[Pair]:
    results = zip(seamflow.track(clip.frames, **options), clip.masks, strict=False)
    return [Pair(r.first, r.second, r.working_flow, r.working_grid, mask > 127) for r, mask in results]


def overlap(found: NDArray, mask: NDArray) -> float:
    return int(np.count_nonzero(found & mask)) / max(int(np.count_nonzero(found | mask)), 1)


def score(pairs: list[Pair]) -> float:
    """The mean overlap of `segments > 0` with the masks."""
    segmenter = Segmenter()
    labels = (segmenter.step(pair.first, pair.second, pair.flow, pair.grid)[0] for pair in pairs)
    return float(np.mean([overlap(found > 0, pair.mask) for found, pair in zip(labels, pairs, strict=True)]))


def peer_scores(pairs: list[Pair]) -> NDArray:
    """For each threshold on the distance of DIS medium's flow from a homography fitted to it by RANSAC."""
    overlaps = []
    for pair in pairs:
        y, x = np.indices(pair.first.shape, np.float32)
        start = np.dstack([x, y])
        end = start + dis_medium(pair.first, pair.second)
        some_starts, some_ends = (points[::8, ::8].reshape(-1, 2) for points in (start, end))
        homography, _ = cv2.findHomography(some_starts, some_ends, cv2.RANSAC, 1)
        distance = np.linalg.norm(cv2.perspectiveTransform(start, homography) - end, axis=-1)
        overlaps.append([overlap(distance > limit, pair.mask) for limit in THRESHOLDS])
    return np.mean(overlaps, axis=0)


def halved(pictures: Pictures) -> list[NDArray]:
    return [cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for picture in pictures]


CHANGES: dict[str, Callable[[Pictures], list[NDArray]]] = {
    "backwards, on its side": lambda pictures: [picture.T for picture in pictures[::-1]],
    "middle two thirds": lambda pictures: [picture[80:-80, 142:-142] for picture in pictures],
    "half the size": halved,
    "every second frame": lambda pictures: pictures[::2],
}


def report(title: str, scores: NDArray | list[float]) -> None:
    """A score for each clip, and then each set's mean."""
    means = np.reshape(scores, (len(SETS), -1)).mean(axis=1)
    print(f"{title:26}", *(f"{one:5.2f}" for one in scores), " ", *(f"{m:.3f}" for m in means), flush=True)


def cross_validate(clips: list[list[Pair]]) -> None:
    """Score each set with whichever draw of the constants does best on the other set."""
    random, rows = np.random.default_rng(0), []
    for _ in range(DRAWS):
        with ExitStack() as stack:
            for module, names in CONSTANTS.items():
                for name in names:
                    drawn = getattr(module, name) * 2 ** random.uniform(-1, 1)
                    stack.enter_context(patch.object(module, name, drawn))
            rows.append([score(pairs) for pairs in clips])
    scores = np.reshape(rows, (DRAWS, len(SETS), -1))
    best = scores.mean(axis=2).argmax(axis=0)
    report("chosen on the other set", np.concatenate([scores[best[1], 0], scores[best[0], 1]]))
    report("mean draw", scores.mean(axis=0).ravel())
    report("worst draw", scores[scores.mean(axis=(1, 2)).argmin()].ravel())


def davis() -> None:
    folders = [folder for name in SETS for folder in sorted(data_folder().glob(f"{name}/*/"))]
    clips = [read_clip(folder) for folder in folders]
    print(" " * 26, *(f"{folder.name:5.5}" for folder in folders), " ", *SETS)

    plain = [pairs_of(clip) for clip in clips]
    report("defaults", [score(pairs) for pairs in plain])
    peer = np.array([peer_scores(pairs) for pairs in plain])
    report("DIS off a homography", peer[:, peer.mean(axis=0).argmax()])
    cross_validate(plain)
    for grid in (2, 4):
        report(f"fast, grid {grid}", [score(pairs_of(clip, clean="fast", grid=grid)) for clip in clips])
    for title, change in CHANGES.items():
        report(title, [score(pairs_of(Clip(change(clip.frames), change(clip.masks)))) for clip in clips])

    cuts = [seamflow.estimate(one.frames[0], other.frames[0]) for one, other in pairwise(clips)]
    print(f"\n{len(cuts)} cuts between the clips: {sum(len(cut.objects) for cut in cuts)} objects")


def travel() -> None:
    shares = [(seamflow.estimate(pair.first, pair.second).segments > 0).mean() for pair in samples("travel")]
    print(f"driving and drone pairs: objects cover {np.mean(shares):.1%}, and at most {max(shares):.1%}")


def following() -> None:
    """Points on the ground of generated clips, where it may turn and be covered by things that move."""
    print("\n30 pairs              clean  median px  over 0.5 px  lost in view  kept out of view")
    for title, scene in {
        "slow pan": scenes.pan(320, 240, (0.1, 0.23), length=31, noise=2, seed=7),
        "pan and turn": scenes.pan(320, 240, (1.3, -0.7), 2, length=31, noise=2, seed=8),
        "under three movers": scenes.movers(ground=(-0.6, 0.3), length=31, noise=2, seed=9),
    }.items():
        ground, middle = scene.layers[0], complex(scene.width - 1, scene.height - 1) / 2
        starts = np.argwhere(scene.mask(0) == 0)[::97, ::-1]
        times = np.arange(scene.length)[:, None]
        turned = (starts @ [1, 1j] - middle) * np.exp(1j * np.radians(ground.turn) * times)
        truth = middle + turned + complex(*ground.velocity) * times
        in_view = np.ones(len(starts), bool)
        for t, places in enumerate(truth):
            bare = np.pad(scene.mask(t) == 0, 1)
            x, y = (np.rint(along).astype(int) + 1 for along in (places.real, places.imag))
            in_view &= bare[y.clip(0, scene.height + 1), x.clip(0, scene.width + 1)]

        for clean, grid in (True, 1), ("fast", 2):
            ends = seamflow.follow(scene.frames, starts, clean=clean, grid=grid)[-1] @ [1, 1j]
            kept = np.isfinite(ends)
            errors = abs(ends - truth[-1])[kept & in_view]
            shares = np.mean(errors > 0.5), np.mean(~kept[in_view]), np.mean(kept[~in_view])
            print(f"{title:21} {clean!s:5} {np.median(errors):10.3f}", *(f"{one:13.1%}" for one in shares))


def main() -> None:
    davis()
    travel()
    following()


if __name__ == "__main__":
    main()
