"""Frames in, results out: an engine, then the clean-up."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seamflow.io.flow_files import shorter_than
from seamflow.io.frames import Clip, Picture, Source
from seamflow.result import Result
from seamflow.segments import Segmenter
from seamflow_golden.errors import InputError
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config

if TYPE_CHECKING:
    from seamflow_golden.dynamics import Trajectory

Engine = Callable[[Iterable[NDArray[np.uint8]]], Iterator[Field]]

ENGINES = ("fixed", "float", "rtl", "board")
LONGEST_SIDE = 8190  # pixels, where no hardware sets a limit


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
    clean: bool = True,
    size: tuple[int, int] | None = None,
    scale: float | None = None,
    span: slice | None = None,
    white: float | None = None,
    waves: str | PathLike[str] | None = None,
    port: str | None = None,
) -> Iterator[Result]:
    """A result for each pair of consecutive frames, computed as it is asked for.

    Args:
        frames: arrays (grey, RGB or RGBA) or image files in order, or a folder, TIFF stack or video.
        engine: "fixed" is the bit-exact model, "float" its unrounded twin, "rtl" a simulation of the
            Verilog, and "board" an FPGA on the serial `port`.
        preset: "default", "quality", "small" or "chip".
        config: a `Config` in place of the preset, or a TOML file of changes to it.
        grid: 1, 2 or 4 pixels between the engine's vectors, in place of the configuration's `settings.grid`.
        clean: whether `flow` is cleaned, or is `raw_flow`.
        size: (width, height) to resize the frames to. Flow is in pixels of the resized frames.
        scale: a factor to resize them by.
        span: the frames to use, as in `slice(100, 200, 2)`.
        white: the sample value that stands for white, where the frames' own range would mislead.
        waves: a VCD file for the rtl engine's waveforms.
    """
    config = choose_config(preset, config)
    if grid is not None:
        config = config.replace({"settings.grid": grid})
    clip = Clip(frames, config, size=size, scale=scale, span=span, white=white)
    return results(clip, choose_engine(engine, config, waves, port), clean)


def clean_flow(first: Picture, second: Picture, flow: ArrayLike, *, white: float | None = None) -> Result:
    """Clean flow from any source. Vectors that are NaN, or longer than any frame, are filled in."""
    limits = Config().replace({"hardware.max_width": LONGEST_SIDE, "hardware.max_height": LONGEST_SIDE})
    before, after = Clip([first, second], limits, white=white)
    given, (height, width) = np.array(flow, np.float32, order="C"), before.shape
    if given.shape != (height, width, 2):
        raise InputError(
            f"{width}x{height} frames need flow of shape {(height, width, 2)}, not {given.shape}"
        )
    known = shorter_than(given, LONGEST_SIDE)
    if not known.any():
        raise InputError("the flow has no known vector")
    if not known.all():
        from scipy.ndimage import distance_transform_edt

        given = given[tuple(distance_transform_edt(~known, return_distances=False, return_indices=True))]
    field = Field(given, np.zeros(given.shape, bool), known.astype(np.float32))
    return Result(before, after, field, True, Segmenter(), 0)


def dynamics(first: Picture, second: Picture, config: Config | None = None, **options: Any) -> "Trajectory":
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
        raise InputError("the board engine needs a serial port, and no other engine takes one")
    if name == "rtl":
        from seamflow_sim import rtl

        return partial(rtl.track, config=config, waves=None if waves is None else Path(waves))
    if port is not None:
        from seamflow_sim import board

        return partial(board.track, config=config, port=port)
    from seamflow_golden import schedule

    return partial(schedule.track, config=config, exact=name == "fixed")


def results(frames: Iterable[NDArray[np.uint8]], engine: Engine, clean: bool) -> Iterator[Result]:
    held: deque[NDArray[np.uint8]] = deque()  # frames that the engine has taken, and that are still needed

    def feed() -> Iterator[NDArray[np.uint8]]:
        for frame in frames:
            held.append(frame)
            yield frame

    segmenter = Segmenter()
    for index, field in enumerate(engine(feed())):
        yield Result(held.popleft(), held[0], field, clean, segmenter, index)
