"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from seamflow_golden.config import Config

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


def load_config(preset: str | None, file: Path | None) -> "Config":
    """The configuration that `--preset` and `--config` ask for."""
    from seamflow_golden.config import Config

    return Config.load(file, preset) if file else Config.preset(preset or "default")
