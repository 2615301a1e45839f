"""The options that several commands share."""

import logging
import re
from dataclasses import dataclass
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
Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change one key, as in formats.flow=8.6. It can be repeated."
    ),
]
Grid = Annotated[
    int | None,
    typer.Option("--grid", metavar="1|2|4", help="Compute a vector for every so many pixels each way."),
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
Black = Annotated[
    float | None, typer.Option("--black", metavar="VALUE", help="The sample value of black, for deep frames.")
]
LeastArea = Annotated[
    int, typer.Option("--least-area", metavar="PIXELS", help="Leave smaller objects in the background.")
]
White = Annotated[
    float | None,
    typer.Option("--white", metavar="VALUE", help="The sample value of white, such as 4095 for 12 bits."),
]


def load_config(
    preset: str | None, file: Path | None, changes: list[str] | None = None, grid: int | None = None
) -> Config:
    """The configuration that `--preset`, `--config`, `--set` and `--grid` ask for, each over the one before."""
    from seamflow.config_text import parse_changes
    from seamflow_golden.spec.config import Config

    config = Config.load(file, preset) if file else Config.preset(preset or "default")
    values = parse_changes(changes or (), config)
    if grid is not None:
        values["settings.grid"] = grid
    return config.replace(values) if values else config


@dataclass(frozen=True)
class FrameOptions:
    """`--size`, `--scale`, `--frames`, `--black` and `--white`."""

    size: str | None
    scale: float | None
    frames: str | None
    black: float | None
    white: float | None

    def open(self, inputs: list[Path], config: Config) -> Clip:
        from seamflow.io.frames import Clip
        from seamflow.io.series import natural_order

        if len(inputs) > 2 and inputs == sorted(inputs) != natural_order(inputs):
            log.warning(
                "using the images in the order given, which puts 10 before 2; a folder goes by number"
            )
        return Clip(
            inputs[0] if len(inputs) == 1 else inputs,
            config,
            size=None if self.size is None else parse_size(self.size),
            scale=self.scale,
            span=None if self.frames is None else _parse_span(self.frames),
            black=self.black,
            white=self.white,
        )


def parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[x\u00d7](\d+)", text.lower())):
        raise InputError(f"--size must be WIDTHxHEIGHT, as in 640x480, not {text!r}")
    return int(match[1]), int(match[2])


def _parse_span(text: str) -> slice:
    if not re.fullmatch(r"\d*:\d*(:\d*)?", text):
        raise InputError(f"--frames must be START:STOP or START:STOP:STEP, as in 100:200, not {text!r}")
    return slice(*(int(part) if part else None for part in text.split(":")))
