"""seamflow run"""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Annotated

import typer

from seamflow.cli import options
from seamflow_golden.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from seamflow.io.frames import Clip
    from seamflow.io.origin import Origin
    from seamflow.result import Cleaning

WAVES = "waves.vcd"
FINISHING_SECONDS = 1
"""After Ctrl-C, the pairs in hand get this long to finish before they are given up."""


def run(
    inputs: options.Inputs,
    output: options.Output,
    engine: Annotated[str, typer.Option(metavar="NAME", help="fixed, float, rtl or board.")] = "fixed",
    preset: options.Preset = None,
    config_file: options.ConfigFile = None,
    changes: options.Changes = None,
    grid: options.Grid = None,
    clean: Annotated[bool, typer.Option(help="Clean the array's flow on the host.")] = True,
    fast_clean: Annotated[
        bool, typer.Option("--fast-clean", help="Clean at the grid's size, and with fewer steps.")
    ] = False,
    save: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KINDS",
            help="What to write, with commas between: flow (.flo), colour, lines, confidence, segments, "
            "summary and, for a clip, video are the default; kitti, npy, raw and all are the rest.",
        ),
    ] = None,
    colour_limit: Annotated[
        float | None,
        typer.Option(metavar="PX", help="The speed at the colour wheel's rim. By default the clip sets it."),
    ] = None,
    least_area: options.LeastArea = 0,
    size: options.Size = None,
    scale: options.Scale = None,
    frames: options.FrameRange = None,
    black: options.Black = None,
    white: options.White = None,
    waves: Annotated[bool, typer.Option("--waves", help=f"Write the rtl engine's DIR/{WAVES}.")] = False,
    port: Annotated[
        str | None, typer.Option(metavar="DEVICE", help="The board's serial port, or udp://HOST:PORT.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Compute flow, motion boundaries and segments from frames."""
    from seamflow import api, interrupts
    from seamflow.cli.progress import counter
    from seamflow.io import result_files
    from seamflow.io.origin import printable
    from seamflow.io.output import output_folder
    from seamflow.overlap import usual_threads
    from seamflow.segments import Segmenter

    if colour_limit is not None and not 0 < colour_limit < float("inf"):
        raise InputError(f"--colour-limit must be a positive number of pixels, not {colour_limit}")
    if fast_clean and not clean:
        raise InputError("give --fast-clean or --no-clean, not both")
    cleaning: Cleaning = "fast" if fast_clean else clean
    segmenter = Segmenter(least_area)
    config = options.load_config(preset, config_file, changes, grid)
    clip = options.FrameOptions(size, scale, frames, black, white).open(inputs, config)
    feed = _Feed(clip)  # a bad start fails here, before the folder is touched
    pairs = max(clip.count - 1, 1)
    usual = [*result_files.USUAL_KINDS, "video"] if pairs > 1 else result_files.USUAL_KINDS
    kinds = result_files.parse_kinds(",".join(save or usual))

    def writes(name: str) -> bool:
        return waves if name == WAVES else result_files.is_written(name, kinds, pairs)

    with ExitStack() as stack:
        patterns = [*result_files.PATTERNS, WAVES]
        out = stack.enter_context(
            output_folder(output, patterns, overwrite, clip.files, command="run", writes=writes)
        )
        result_files.check_room(out, kinds, pairs, feed.width * feed.height)
        waves_file = stack.enter_context(out.file(WAVES)) if waves else None
        chosen_engine = api.choose_engine(engine, config, waves_file, port)
        if colour_limit is None and pairs > 1 and kinds & {"colour", "video"}:
            colour_limit = _colour_limit_of(clip)

        threads = usual_threads() if pairs > 1 else 0
        needs_confidence = bool(kinds & {"confidence", "summary"})
        results = api.results(feed.images(), chosen_engine, cleaning, threads, needs_confidence, segmenter)
        stack.enter_context(closing(results))
        writer = result_files.ResultWriter(out, kinds, colour_limit, clip.rate)
        try:
            with counter(pairs, "pairs") as advance, interrupts.postponed(FINISHING_SECONDS):
                writer.save(results, feed.origins(), threads, advance)
        except BaseException:
            if writer.count:
                options.log.warning("stopped early; %s kept in %s", _pairs(writer.count), printable(output))
            raise
    print(f"{_pairs(writer.count)} of {feed.width}x{feed.height} frames: results are in {printable(output)}")


class _Feed:
    """Hands a clip's images to the engine, and keeps their origins until the pairs are written."""

    def __init__(self, clip: Clip) -> None:
        self._frames = clip.frames()
        self._first = next(self._frames)
        self.height, self.width = self._first.image.shape
        self._origins = deque([self._first.origin])

    def images(self) -> Iterator[NDArray]:
        from seamflow import interrupts

        yield self._first.image
        for frame in self._frames:
            interrupts.check()
            self._origins.append(frame.origin)
            yield frame.image

    def origins(self) -> Iterator[tuple[Origin, Origin]]:
        """Ask for a pair's only once its result has arrived."""
        while True:
            yield self._origins.popleft(), self._origins[0]


def _colour_limit_of(clip: Clip) -> float:
    """One speed for the wheel's rim, so that a colour means the same in every picture of the clip."""
    from seamflow.cli.progress import progress
    from seamflow.io import pictures, preview
    from seamflow.io.frames import spread

    indices = spread(clip.count - 1, preview.MOST_PAIRS)
    with progress(clip.pairs(indices), len(indices), "colour scale") as pairs:
        return pictures.round_speed(max(preview.top_speeds(pairs)))


def _pairs(count: int) -> str:
    return "1 pair" if count == 1 else f"{count} pairs"
