"""`seamflow verilog`: export the design."""

from typing import Annotated

import typer

from seamflow.cli.options import Changes, ConfigFile, Output, Overwrite, Preset, load_config


def verilog(
    output: Output,
    preset: Preset = None,
    config: ConfigFile = None,
    changes: Changes = None,
    top: Annotated[str, typer.Option(metavar="BLOCK", help="core, engine or array.")] = "core",
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="The top module's name, so that two builds can share a design."
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the Verilog, with a FuseSoC file, a C header and a self-checking bench."""
    from seamflow import kit
    from seamflow.io.output import output_folder

    files = kit.files(load_config(preset, config, changes), top, name)
    with output_folder(output, files, overwrite, [config] if config else [], command="verilog") as folder:
        for path, text in files.items():
            folder.write(path, text)
            print(output / path)
