"""Segments against the DAVIS masks and on generated scenes, and what a scene cut gives."""

from itertools import pairwise

import cv2
import numpy as np
from common import data_folder, dis_medium
from numpy.typing import NDArray

import seamflow
from seamflow import scenes

THRESHOLDS = (1, 2, 3, 4, 6)
"""Pixels. The peer is given whichever suits the clips best."""


def overlap(found: NDArray, mask: NDArray) -> float:
    return np.count_nonzero(found & mask) / np.count_nonzero(found | mask)


def off_homography(first: NDArray, second: NDArray) -> NDArray:
    """The peer: how far DIS medium's flow is from a homography fitted to it by RANSAC."""
    y, x = np.indices(first.shape, np.float32)
    start = np.dstack([x, y])
    end = start + dis_medium(first, second)
    homography, _ = cv2.findHomography(
        start[::8, ::8].reshape(-1, 2), end[::8, ::8].reshape(-1, 2), cv2.RANSAC, 1
    )
    return np.linalg.norm(cv2.perspectiveTransform(start, homography) - end, axis=-1)


def davis() -> None:
    print("clip             overlap  ids in the clip")
    ours, peer, stills = [], [], []
    for clip in sorted(data_folder().glob("davis/*/")):
        masks = [
            np.array(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), bool)
            for path in sorted(clip.glob("masks/*"))[:-1]
        ]
        pairs = list(zip(seamflow.track(clip / "frames"), masks, strict=True))
        ours.append(np.mean([overlap(result.segments > 0, mask) for result, mask in pairs]))
        distances = [(off_homography(result.first, result.second), mask) for result, mask in pairs]
        peer += [[overlap(distance > limit, mask) for limit in THRESHOLDS] for distance, mask in distances]
        stills.append(pairs[0][0].first)
        ids = {found.id for result, _ in pairs for found in result.objects}
        print(f"{clip.name:16} {ours[-1]:7.3f}  {len(ids)}")
    print(
        f"{'mean':16} {np.mean(ours):7.3f}  (DIS medium off a homography: {np.mean(peer, axis=0).max():.3f})"
    )

    cuts = [seamflow.estimate(first, second) for first, second in pairwise(stills)]
    print(
        f"\n{len(cuts)} cuts between the clips: mean confidence at most "
        f"{max(cut.confidence.mean() for cut in cuts):.2f}, {sum(len(cut.objects) for cut in cuts)} objects"
    )


def generated() -> None:
    for title, scene in {
        "still": scenes.pan(320, 240, (0, 0), length=11, noise=2),
        "pan": scenes.pan(320, 240, length=11, noise=2),
        "three movers": scenes.movers(length=11, noise=2),
        "three movers and a pan": scenes.movers(ground=(-2, -1), length=11, noise=2),
    }.items():
        results = list(seamflow.track(scene.frames))
        ids = {tuple(found.id for found in result.objects) for result in results}
        confidence = np.mean([result.confidence for result in results])
        print(
            f"{title}: mean confidence {confidence:.2f}; sets of ids in {len(results)} pairs: {sorted(ids)}"
        )


def main() -> None:
    davis()
    generated()


if __name__ == "__main__":
    main()
