"""A clip's results as files."""

import csv
import shutil
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, closing
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from rich.filesize import decimal

from seamflow.io import pictures
from seamflow.io.flow_files import encode_flow
from seamflow.io.images import encode_png
from seamflow.io.output import OutputFolder
from seamflow.io.video import VideoWriter
from seamflow.result import Result
from seamflow_golden.errors import InputError, SeamflowError


class Series(NamedTuple):
    """A folder with a numbered file for each pair."""

    kind: str
    folder: str
    suffix: str
    bytes_per_pixel: float  # typical, for the PNG files
    encode: Callable[[Result, float], bytes]  # given the speed at the colour wheel's rim


def _colour(result: Result, limit: float) -> bytes:
    return encode_png(pictures.with_legend(pictures.flow_picture(result.flow, limit), limit))


def _objects(result: Result, _: float) -> bytes:
    return encode_png(pictures.segments_picture(result.first, result.segments, result.objects))


def _labels(result: Result, _: float) -> bytes:
    if result.segments.max() >= 2**16:
        raise SeamflowError("object ids have outgrown 16-bit label images; split the clip with --frames")
    return encode_png(result.segments.astype(np.uint16))


SERIES = (
    Series("flow", "flow", ".flo", 8, lambda r, _: encode_flow(r.flow, ".flo")),
    Series("kitti", "kitti", ".png", 1.5, lambda r, _: encode_flow(r.flow, ".png")),
    Series("npy", "npy", ".npy", 8, lambda r, _: encode_flow(r.flow, ".npy")),
    Series("raw", "raw", ".flo", 8, lambda r, _: encode_flow(r.raw_flow, ".flo")),
    Series("colour", "colour", ".png", 0.7, _colour),
    Series("lines", "lines", ".png", 2, lambda r, _: encode_png(pictures.lines_picture(r.first, r.lines))),
    Series(
        "confidence",
        "confidence",
        ".png",
        0.6,
        lambda r, _: encode_png(pictures.confidence_picture(r.confidence)),
    ),
    Series("segments", "segments", ".png", 0.02, _labels),
    Series("segments", "objects", ".png", 2, _objects),
)
VIDEO, VIDEO_BYTES_PER_PIXEL, VIDEO_RATE = "overlay.mp4", 0.1, 10.0  # frames a second, for stills
OBJECTS, OBJECT_COLUMNS = "objects.csv", ("pair", "id", "area", "x", "y", "width", "height", "u", "v")
SUMMARY, SUMMARY_COLUMNS = "summary.csv", ("pair", "mean_speed", "mean_confidence", "cut_share", "cycles")

KINDS = (*dict.fromkeys(series.kind for series in SERIES), "video", "summary")
USUAL_KINDS = ("flow", "colour", "lines", "confidence", "segments", "summary")
PATTERNS = (*(f"{series.folder}/{'[0-9]' * 6}{series.suffix}" for series in SERIES), VIDEO, OBJECTS, SUMMARY)
"""Every file that `save` can write."""


def parse_kinds(text: str, allowed: Collection[str] = KINDS) -> set[str]:
    """From a list such as "flow,colour"."""
    spellings = {"color": "colour", "flo": "flow"}
    kinds = {spellings.get(word, word) for word in text.lower().replace(",", " ").split()}
    if unknown := (kinds or {""}) - {*allowed, "all"}:
        raise InputError(f"cannot save {min(unknown)!r}; choose from {', '.join(allowed)} or all")
    return set(allowed) if "all" in kinds else kinds


def check_room(out: OutputFolder, kinds: Collection[str], pairs: int, pixels: int) -> None:
    each = sum(series.bytes_per_pixel for series in SERIES if series.kind in kinds)
    needed = pairs * pixels * (each + VIDEO_BYTES_PER_PIXEL * ("video" in kinds))
    free = shutil.disk_usage(out.path).free + sum(file.stat().st_size for file in out.earlier)
    if needed > free:
        raise SeamflowError(
            f"the results of {pairs:,} pairs need about {decimal(round(needed))}, but {out.path} has "
            f"{decimal(free)} free; save less with --save, --frames or --scale"
        )


def save(
    results: Iterable[Result], out: OutputFolder, kinds: Collection[str], rate: float | None = None
) -> int:
    """Write each result as it comes, and count them. Stopped early, it keeps what it has, in whole files."""
    writer = _Writer(out, kinds, rate or VIDEO_RATE)
    stopped = None
    with writer.open_files:
        try:
            for result in results:
                writer.write(result)
        except (KeyboardInterrupt, SystemExit, InputError) as error:
            if not writer.count:
                raise
            stopped = error
    if stopped:
        raise stopped
    return writer.count


class _Writer:
    def __init__(self, out: OutputFolder, kinds: Collection[str], rate: float) -> None:
        self.count = 0
        self.open_files = ExitStack()
        self._out, self._kinds, self._rate = out, kinds, rate
        self._limit: float | None = None

    def write(self, result: Result) -> None:
        limit = self._limit = pictures.colour_limit(result.flow, self._limit)
        for series in SERIES:
            if series.kind in self._kinds:
                self._out.write(
                    f"{series.folder}/{self.count:06}{series.suffix}", series.encode(result, limit)
                )
        if "segments" in self._kinds:
            self._objects.writerows(
                (self.count, found.id, found.area, *found.box, *(f"{part:.3f}" for part in found.motion))
                for found in result.objects
            )
        if "summary" in self._kinds:
            figures = np.hypot(result.flow[..., 0], result.flow[..., 1]), result.confidence, result.lines
            self._summary.writerow((self.count, *(f"{part.mean():.4f}" for part in figures), result.cycles))
        if "video" in self._kinds:
            overlay = pictures.overlay_picture(result.first, result.flow, result.lines, limit)
            self._video.write(pictures.with_legend(overlay, limit))
        self.count += 1

    @cached_property
    def _objects(self) -> Any:
        return self._table(OBJECTS, OBJECT_COLUMNS)

    @cached_property
    def _summary(self) -> Any:
        return self._table(SUMMARY, SUMMARY_COLUMNS)

    @cached_property
    def _video(self) -> VideoWriter:
        path = self.open_files.enter_context(self._out.file(VIDEO))
        return self.open_files.enter_context(closing(VideoWriter(path, self._rate)))

    def _table(self, name: str, columns: Iterable[str]) -> Any:
        path = self.open_files.enter_context(self._out.file(name))
        table = csv.writer(self.open_files.enter_context(path.open("w", newline="")))
        table.writerow(columns)
        return table
