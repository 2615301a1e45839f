"""The options that several commands share."""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seamflow_golden.errors import InputError

if TYPE_CHECKING:
    from seamflow.io.frames import Clip
    from seamflow_golden.spec.config import Config

log = logging.getLogger(__name__)

Preset = Annotated[
    str | None,
    typer.Option("--preset", metavar="NAME", help="default, quality, small or chip.", show_default=False),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="A TOML file of changes to the preset; see seamflow config."
    ),
]
Output = Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder for the results.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace this command's earlier results in DIR.")
]
Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT", help="Two or more images, a folder of frames or a video.")
]
Size = Annotated[str | None, typer.Option("--size", metavar="WxH", help="Resize the frames, as in 640x480.")]
Scale = Annotated[float | None, typer.Option("--scale", metavar="FACTOR", help="Resize them by a factor.")]
FrameRange = Annotated[
    str | None,
    typer.Option("--frames", metavar="START:STOP[:STEP]", help="The frames to use, as a Python slice."),
]
White = Annotated[
    float | None,
    typer.Option("--white", metavar="VALUE", help="The sample value of white, such as 4095 for 12 bits."),
]


def load_config(preset: str | None, file: Path | None) -> "Config":
    """The configuration that `--preset` and `--config` ask for."""
    from seamflow_golden.spec.config import Config

    return Config.load(file, preset) if file else Config.preset(preset or "default")


def open_clip(
    inputs: list[Path],
    config: "Config",
    size: str | None = None,
    scale: float | None = None,
    frames: str | None = None,
    white: float | None = None,
) -> "Clip":
    """The frames that INPUT, `--size`, `--scale`, `--frames` and `--white` ask for."""
    from seamflow.io.frames import Clip, natural_order

    if len(inputs) > 2 and inputs == sorted(inputs) != natural_order(inputs):
        log.warning("using the images in the order given, which puts 10 before 2; a folder goes by number")
    return Clip(
        inputs[0] if len(inputs) == 1 else inputs,
        config,
        size=None if size is None else parse_size(size),
        scale=scale,
        span=None if frames is None else _parse_span(frames),
        white=white,
    )


def parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[x\u00d7](\d+)", text.lower())):
        raise InputError(f"--size must be WIDTHxHEIGHT, as in 640x480, not {text!r}")
    return int(match[1]), int(match[2])


def _parse_span(text: str) -> slice:
    if not re.fullmatch(r"\d*:\d*(:\d*)?", text):
        raise InputError(f"--frames must be START:STOP or START:STOP:STEP, as in 100:200, not {text!r}")
    return slice(*(int(part) if part else None for part in text.split(":")))
