"""The time of clean-up, confidence and segments together, as a multiple of DIS medium's."""

import time
from functools import partial

import cv2
from common import dis_medium, samples, seconds
from numpy.typing import NDArray

import seamflow
from seamflow import cleanup, scenes
from seamflow.segments import Segmenter


def host_stage(raw: seamflow.Result) -> None:
    flow = cleanup.clean(raw.first, raw.second, raw.flow)
    Segmenter().step(raw.first, raw.second, flow)
    cleanup.confidence(raw.first, raw.second, flow)


def report(title: str, first: NDArray, second: NDArray) -> None:
    calls = (
        partial(host_stage, seamflow.estimate(first, second, clean=False)),
        partial(dis_medium, first, second),
    )
    ours, peer = (seconds(call, repeats=3) for call in calls)
    our_cpu, peer_cpu = (seconds(call, repeats=3, clock=time.process_time) for call in calls)
    print(
        f"{title:24} {f'{first.shape[1]}x{first.shape[0]}':>9} {ours:8.3f} {our_cpu / first.size * 1e9:15.0f}"
        f" {ours / peer:11.1f} {our_cpu / peer_cpu:12.1f}"
    )


def main() -> None:
    print(f"OpenCV has {cv2.getNumThreads()} threads.")
    print(f"{'pair':24}      size  seconds  CPU ns a pixel  DIS medium  in CPU time")
    for name, first, second, _ in samples("middlebury")[1::3] + samples("mixed")[::2]:
        report(name, first, second)
    for size in ((640, 480), (1280, 720), (1920, 1080), (3840, 2160)):
        report("generated", *scenes.demo(*size).frames[:2])


if __name__ == "__main__":
    main()
