"""A clip's results as files."""

import csv
import io
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from rich.filesize import decimal

from seamflow import interrupts
from seamflow.io import pictures
from seamflow.io.flow_files import encode_flow
from seamflow.io.images import encode_png
from seamflow.io.origin import Origin, printable
from seamflow.io.output import OutputFolder
from seamflow.overlap import overlapped
from seamflow.result import Result
from seamflow_golden.errors import InputError, SeamflowError

if TYPE_CHECKING:
    from seamflow.io.video_writer import VideoEncoder

Origins = tuple[Origin, Origin]


class Series(NamedTuple):
    """A folder with a numbered file for each pair."""

    kind: str
    """Its name for `--save`."""
    folder: str
    suffix: str
    bytes_per_pixel: float
    """A typical figure, for the PNG files."""
    encode: Callable[[Result, float], bytes]
    """Takes a result, and the speed at the colour wheel's rim."""


def _colour(result: Result, limit: float) -> bytes:
    return encode_png(pictures.with_legend(pictures.flow_picture(result.flow, limit), limit))


def _lines(result: Result, _: float) -> bytes:
    return encode_png(pictures.lines_picture(result.first, result.lines))


def _confidence(result: Result, _: float) -> bytes:
    return encode_png(pictures.confidence_picture(result.confidence))


def _objects(result: Result, _: float) -> bytes:
    return encode_png(pictures.segments_picture(result.first, result.segments, result.objects))


def _labels(result: Result, _: float) -> bytes:
    if result.segments.max() >= 2**16:
        raise SeamflowError("object ids have outgrown 16-bit label images; split the clip with --frames")
    return encode_png(result.segments.astype(np.uint16))


SERIES = (
    Series("flow", "flow", ".flo", 8, lambda result, _: encode_flow(result.flow, ".flo")),
    Series("kitti", "kitti", ".png", 1.5, lambda result, _: encode_flow(result.flow, ".png")),
    Series("npy", "npy", ".npy", 8, lambda result, _: encode_flow(result.flow, ".npy")),
    Series("raw", "raw", ".flo", 8, lambda result, _: encode_flow(result.raw_flow, ".flo")),
    Series("colour", "colour", ".png", 0.7, _colour),
    Series("lines", "lines", ".png", 2, _lines),
    Series("confidence", "confidence", ".png", 0.6, _confidence),
    Series("segments", "segments", ".png", 0.02, _labels),
    Series("segments", "objects", ".png", 2, _objects),
)
VIDEO, OBJECTS, SUMMARY = "overlay.mp4", "objects.csv", "summary.csv"
KIND_OF_FILE = {VIDEO: "video", OBJECTS: "segments", SUMMARY: "summary"}
VIDEO_BYTES_PER_PIXEL = 0.1
STILLS_RATE = 10.0
"""Frames a second, for the video of a clip that has no rate of its own."""
COLUMNS = {
    OBJECTS: ("pair", "id", "area", "x", "y", "width", "height", "u", "v"),
    SUMMARY: (
        *("pair", "mean_speed", "mean_confidence", "cut_share", "cycles"),
        *("first_file", "second_file", "first_frame", "second_frame", "first_time", "second_time"),
    ),
}

KINDS = (*dict.fromkeys(series.kind for series in SERIES), "video", "summary")
USUAL_KINDS = ("flow", "colour", "lines", "confidence", "segments", "summary")
PATTERNS = (*(f"{series.folder}/{'[0-9]' * 6}{series.suffix}" for series in SERIES), *KIND_OF_FILE)
"""Every file that a `ResultWriter` can write."""


def parse_kinds(text: str, allowed: Collection[str] = KINDS) -> set[str]:
    """From a list such as "flow,colour"."""
    spellings = {"color": "colour", "flo": "flow"}
    kinds = {spellings.get(word, word) for word in text.lower().replace(",", " ").split()}
    if unknown := (kinds or {""}) - {*allowed, "all"}:
        raise InputError(f"cannot save {min(unknown)!r}; choose from {', '.join(allowed)} or all")
    return set(allowed) if "all" in kinds else kinds


def is_written(name: str, kinds: Collection[str], pairs: int) -> bool:
    """Whether saving these kinds for so many pairs writes the file of this name."""
    path = Path(name)
    for series in SERIES:
        if path.parent.name == series.folder:
            return series.kind in kinds and int(path.stem) < pairs
    return KIND_OF_FILE.get(name) in kinds


def check_room(out: OutputFolder, kinds: Collection[str], pairs: int, pixels: int) -> None:
    each = sum(series.bytes_per_pixel for series in SERIES if series.kind in kinds)
    needed = pairs * pixels * (each + VIDEO_BYTES_PER_PIXEL * ("video" in kinds))
    free = shutil.disk_usage(out.path).free + sum((out.path / name).stat().st_size for name in out.earlier)
    if needed > free:
        raise SeamflowError(
            f"the results of {pairs:,} pairs need about {decimal(round(needed))}, but {out.path} has "
            f"{decimal(free)} free; save less with --save, --frames or --scale"
        )


@dataclass
class EncodedPair:
    """Everything that one pair adds to the folder."""

    files: dict[str, bytes] = field(default_factory=dict)
    rows: dict[str, bytes] = field(default_factory=dict)
    """The text to add to each table."""
    overlay: pictures.Picture | None = None
    """The video's next picture."""


class ResultWriter:
    """Writes results a pair at a time. However it is stopped, the folder holds whole pairs and a playable video.

    `colour_limit` is the speed at the colour wheel's rim. Without it, each result chooses its own.
    """

    def __init__(
        self,
        out: OutputFolder,
        kinds: Collection[str],
        colour_limit: float | None = None,
        rate: float | None = None,
    ) -> None:
        self.count = 0
        """The pairs written so far."""
        self._out, self._kinds = out, kinds
        self._colour_limit, self._rate = colour_limit, rate or STILLS_RATE
        self._video: VideoEncoder | None = None

    def save(
        self,
        results: Iterable[Result],
        origins: Iterable[Origins | None] = repeat(None),
        threads: int = 0,
        on_pair: Callable[[], None] = lambda: None,
    ) -> None:
        """Write the results, encoding them on `threads` threads. `on_pair` is called as each one is written."""
        if "segments" in self._kinds:
            # Objects depend on the pairs before, so one thread finds them all, in order.
            results = overlapped(_with_segments, results, min(threads, 1))
        labelled = zip(results, origins, strict=False)
        try:
            for pair in overlapped(lambda item: self._encode(*item), labelled, threads):
                with interrupts.postponed():
                    self._write(pair)
                on_pair()
        finally:
            with interrupts.postponed():
                self._finish_video()

    def _encode(self, result: Result, origins: Origins | None) -> EncodedPair:
        pair = EncodedPair()
        limit = 0.0
        if "colour" in self._kinds or "video" in self._kinds:
            limit = self._colour_limit or pictures.colour_limit(result.flow)
        for series in SERIES:
            if series.kind in self._kinds:
                pair.files[f"{series.folder}/{result.index:06}{series.suffix}"] = series.encode(result, limit)
        if "segments" in self._kinds:
            pair.rows[OBJECTS] = _csv(_object_rows(result))
        if "summary" in self._kinds:
            pair.rows[SUMMARY] = _csv([_summary_row(result, origins)])
        if "video" in self._kinds:
            overlay = pictures.overlay_picture(result.first, result.flow, result.lines, limit)
            pair.overlay = pictures.with_legend(overlay, limit)
        return pair

    def _write(self, pair: EncodedPair) -> None:
        rows = pair.rows
        if not self.count:
            rows = {name: _csv([COLUMNS[name]]) + text for name, text in rows.items()}
        self._out.commit(pair.files, rows)
        self.count += 1
        if pair.overlay is not None:
            from seamflow.io.video_writer import VideoEncoder

            height, width = pair.overlay.shape[:2]
            # If this piece cannot be written, no later one may be, so the encoder is set aside meanwhile.
            video, self._video = self._video or VideoEncoder(width, height, self._rate), None
            self._out.commit({}, {VIDEO: video.add(pair.overlay)})
            self._video = video

    def _finish_video(self) -> None:
        if self._video:
            self._out.commit({}, {VIDEO: self._video.finish()})


def _with_segments(result: Result) -> Result:
    _ = result.segments
    return result


def _object_rows(result: Result) -> Iterator[tuple[object, ...]]:
    for found in result.objects:
        u, v = found.motion
        yield result.index, found.id, found.area, *found.box, f"{u:.3f}", f"{v:.3f}"


def _summary_row(result: Result, origins: Origins | None) -> list[object]:
    speed = cv2.magnitude(*cv2.split(result.flow))
    cut_share = np.count_nonzero(result.lines) / result.lines.size
    means = [f"{mean:.4f}" for mean in (speed.mean(), result.confidence.mean(), cut_share)]
    first, second = origins or (Origin(result.index), Origin(result.index + 1))
    files = [_cell(origin.path) for origin in (first, second)]
    times = [None if origin.time is None else f"{origin.time:.6f}" for origin in (first, second)]
    return [result.index, *means, result.cycles, *files, first.number, second.number, *times]


def _cell(path: Path | None) -> str:
    """A file's path, written so that no spreadsheet takes it for a formula."""
    text = printable(path or "")
    return f"./{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
