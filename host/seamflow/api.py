"""Frames in, results out: an engine, then the clean-up."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seamflow import interrupts
from seamflow.io.flow_files import shorter_than
from seamflow.io.frames import Clip, Picture, Source
from seamflow.overlap import overlapped, usual_threads
from seamflow.result import Cleaning, Result
from seamflow.segments import Segmenter
from seamflow_golden.errors import InputError
from seamflow_golden.field import Field
from seamflow_golden.spec.config import LARGEST_FRAME, Config

if TYPE_CHECKING:
    from seamflow_golden.dynamics import Trajectory

Engine = Callable[[Iterable[NDArray[np.uint8]]], Iterator[Field]]

ENGINES = ("fixed", "float", "rtl", "board")


def estimate(first: Picture, second: Picture, **options: Any) -> Result:
    """The motion from one frame to the next. Frames are arrays or image files; options are `track`'s."""
    (result,) = track([first, second], **options)
    return result


def track(
    frames: Source,
    *,
    engine: str = "fixed",
    preset: str | None = None,
    config: Config | str | PathLike[str] | None = None,
    grid: int | None = None,
    clean: Cleaning = True,
    least_area: float = 0,
    size: tuple[int, int] | None = None,
    scale: float | None = None,
    span: slice | None = None,
    black: float | None = None,
    white: float | None = None,
    waves: str | PathLike[str] | None = None,
    port: str | None = None,
) -> Iterator[Result]:
    """A result for each pair of consecutive frames.

    A few pairs are worked on ahead, on other threads. An iterator of frames may be a live camera, so it is
    read only as results are asked for.

    Args:
        frames: arrays (grey, RGB or RGBA) or image files in order, or a folder, TIFF stack or video.
        engine: "fixed" is the bit-exact model, "float" its unrounded twin, "rtl" a simulation of the
            Verilog, and "board" an FPGA at `port`: a serial port, or "udp://HOST:PORT".
        preset: "default", "quality", "small" or "chip".
        config: a `Config` in place of the preset, or a TOML file of changes to it.
        grid: 1, 2 or 4 pixels between the engine's vectors, in place of the configuration's `settings.grid`.
        clean: True cleans `flow` at the frame's size, "fast" at the grid's size, and False leaves it raw.
        least_area: pixels. A smaller object is left in the background.
        size: (width, height) to resize the frames to. Flow is in pixels of the resized frames.
        scale: a factor to resize them by.
        span: the frames to use, as in `slice(100, 200, 2)`.
        black, white: the sample values at the ends of the grey scale, in place of those found from the frames.
        waves: a VCD file for the rtl engine's waveforms.
    """
    if clean not in (True, "fast", False):
        raise InputError(f'clean must be True, "fast" or False, not {clean!r}')
    config = choose_config(preset, config)
    if grid is not None:
        config = config.replace({"settings.grid": grid})
    clip = Clip(frames, config, size=size, scale=scale, span=span, black=black, white=white)
    threads = usual_threads() if clip.rereadable and clip.count > 2 else 0
    return results(
        clip, choose_engine(engine, config, waves, port), clean, threads, segmenter=Segmenter(least_area)
    )


def clean_flow(
    first: Picture,
    second: Picture,
    flow: ArrayLike,
    *,
    black: float | None = None,
    white: float | None = None,
    least_area: float = 0,
) -> Result:
    """Clean flow from any source. Vectors that are NaN, or longer than any frame, are filled in."""
    before, after = Clip([first, second], Config(), black=black, white=white)
    given, (height, width) = np.array(flow, np.float32, order="C"), before.shape
    if given.shape != (height, width, 2):
        raise InputError(
            f"{width}x{height} frames need flow of shape {(height, width, 2)}, not {given.shape}"
        )
    known = shorter_than(given, LARGEST_FRAME)
    if not known.any():
        raise InputError("the flow has no known vector")
    if not known.all():
        from scipy.ndimage import distance_transform_edt

        given = given[tuple(distance_transform_edt(~known, return_distances=False, return_indices=True))]
    field = Field(given, np.zeros(given.shape, bool), known.astype(np.float32))
    return Result(before, after, field, True, Segmenter(least_area), 0, foreign=True)


def dynamics(first: Picture, second: Picture, config: Config | None = None, **options: Any) -> Trajectory:
    """Integrate the two networks as an ODE, by default the `chip` preset's.

    Gives times, flow, line state and energy along the way. The options are those of
    `seamflow_golden.dynamics.dynamics`.
    """
    from seamflow_golden.dynamics import dynamics

    config = choose_config(None if config else "chip", config)
    before, after = Clip([first, second], config)
    return dynamics(before, after, config, **options)


def choose_config(preset: str | None, config: Config | str | PathLike[str] | None) -> Config:
    if config is None:
        return Config.preset("default" if preset is None else preset)
    if isinstance(config, str | PathLike):
        return Config.load(config, preset)
    if not isinstance(config, Config):
        raise InputError(f"config must be a seamflow.Config or a TOML file, not {type(config).__name__}")
    if preset not in (None, "default") and config != Config.preset(preset):
        raise InputError("give a preset or a Config, not both")
    return config


def choose_engine(
    name: str, config: Config, waves: str | PathLike[str] | None = None, port: str | None = None
) -> Engine:
    if name not in ENGINES:
        raise InputError(f"there is no engine {name!r}; choose from {', '.join(ENGINES)}")
    if waves is not None and name != "rtl":
        raise InputError("only the rtl engine has waveforms")
    if (port is not None) != (name == "board"):
        raise InputError(
            "the board engine needs a serial port or a udp:// address, and no other engine takes one"
        )
    if name == "rtl":
        from seamflow_sim import rtl

        return partial(rtl.track, config=config, waves=None if waves is None else Path(waves))
    if port is not None and port.lower().startswith("udp:"):
        from seamflow_sim import udp

        return partial(udp.track, config=config, url=port)
    if port is not None:
        from seamflow_sim import board

        return partial(board.track, config=config, port=port)
    return Model(config, exact=name == "fixed")


@dataclass(frozen=True)
class Model:
    """The fixed or the float model, as an engine."""

    config: Config
    exact: bool

    def __call__(self, frames: Iterable[NDArray[np.uint8]]) -> Iterator[Field]:
        from seamflow_golden import schedule

        return schedule.track(frames, self.config, self.exact)


class _Job(NamedTuple):
    number: int
    first: NDArray[np.uint8]
    second: NDArray[np.uint8]
    field: Field | None = None
    """None if the engine has yet to run."""


def results(
    frames: Iterable[NDArray[np.uint8]],
    engine: Engine,
    clean: Cleaning,
    threads: int = 0,
    with_confidence: bool = False,
    segmenter: Segmenter | None = None,
) -> Generator[Result]:
    """The results in order, made on `threads` threads, which also work out the confidence if that is wanted."""
    clip_segmenter = segmenter or Segmenter()

    def finish(job: _Job) -> Result:
        field = job.field or next(engine([job.first, job.second]))
        result = Result(job.first, job.second, field, clean, clip_segmenter, job.number)
        if with_confidence:
            _ = result.confidence
        return result

    # A model that keeps nothing from one pair to the next can run on several pairs at once.
    if threads and isinstance(engine, Model) and not engine.config.settings.keep_state:
        jobs = (_Job(number, *pair) for number, pair in enumerate(pairwise(frames)))
    else:
        jobs = _through_engine(frames, engine)
    with interrupts.unwrapped(), closing(jobs):
        yield from overlapped(finish, jobs, threads)


def _through_engine(frames: Iterable[NDArray[np.uint8]], engine: Engine) -> Generator[_Job]:
    held: deque[NDArray[np.uint8]] = deque()  # frames that the engine has taken, and that are still needed

    def feed() -> Iterator[NDArray[np.uint8]]:
        for frame in frames:
            held.append(frame)
            yield frame

    for number, field in enumerate(engine(feed())):
        yield _Job(number, held.popleft(), held[0], field)
