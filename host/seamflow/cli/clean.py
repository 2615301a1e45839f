"""seamflow clean"""

from pathlib import Path
from typing import Annotated

import typer

from seamflow.cli import options

KINDS = ("flow", "kitti", "npy", "colour", "confidence", "segments")


def clean(
    first: Annotated[Path, typer.Argument(help="The first frame.")],
    second: Annotated[Path, typer.Argument(help="The second frame.")],
    flow: Annotated[Path, typer.Argument(help="The flow between them: .flo, .npy or a KITTI .png.")],
    output: options.Output,
    save: Annotated[
        str, typer.Option(metavar="KINDS", help=f"Any of {', '.join(KINDS)}, or all.")
    ] = "flow,colour",
    least_area: options.LeastArea = 0,
    black: options.Black = None,
    white: options.White = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Clean a flow field from any source."""
    from seamflow import api
    from seamflow.io import result_files
    from seamflow.io.flow_files import read_flow
    from seamflow.io.origin import printable
    from seamflow.io.output import output_folder

    kinds = result_files.parse_kinds(save, KINDS)

    def writes(name: str) -> bool:
        return result_files.is_written(name, kinds, pairs=1)

    inputs = [first, second, flow]
    with output_folder(
        output, result_files.PATTERNS, overwrite, inputs, command="clean", writes=writes
    ) as out:
        result = api.clean_flow(
            first, second, read_flow(flow), black=black, white=white, least_area=least_area
        )
        result_files.ResultWriter(out, kinds).save([result])
    print(f"results are in {printable(output)}")
