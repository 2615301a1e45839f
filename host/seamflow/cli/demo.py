"""seamflow demo"""

import json
from typing import Annotated

import typer

from seamflow.cli import options
from seamflow_golden.errors import SeamflowError

OVERVIEW, FIGURES = "overview.png", "figures.json"


def demo(
    output: options.Output,
    engine: Annotated[str, typer.Option(metavar="NAME", help="rtl, fixed or float.")] = "rtl",
    preset: options.Preset = None,
    config_file: options.ConfigFile = None,
    changes: options.Changes = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Run the RTL on a built-in scene; write pictures and figures."""
    import numpy as np

    from seamflow import estimate, scenes
    from seamflow.datasets import endpoint_error
    from seamflow.io import pictures, result_files
    from seamflow.io.images import encode_png
    from seamflow.io.output import output_folder

    config = options.load_config(preset, config_file, changes)
    scene = scenes.square() if config.chip else scenes.demo()
    (first, second), truth = scene.frames, scene.flow()
    with output_folder(
        output, [*result_files.PATTERNS, OVERVIEW, FIGURES, "frames/[01].png"], overwrite, command="demo"
    ) as out:
        print(
            f"Running a {scene.width}x{scene.height} pair through the {engine} engine; a first run compiles."
        )
        result = estimate(first, second, engine=engine, config=config)
        figures: dict[str, object] = {
            "error_of_the_array_px": round(endpoint_error(result.raw_flow, truth), 3),
            "error_after_cleaning_px": round(endpoint_error(result.flow, truth), 3),
            "objects_found": len(result.objects),
            "objects_in_the_scene": len(scene.layers) - 1,
        }
        if engine == "rtl":
            model = estimate(first, second, config=config, clean=False)
            names = "raw_flow", "lines", "raw_confidence"
            differing = sum(np.count_nonzero(getattr(result, name) != getattr(model, name)) for name in names)
            if differing:
                raise SeamflowError(f"the RTL and the fixed model differ in {differing:,} values")
            figures |= {"values_unlike_the_fixed_model": int(differing), "clock_cycles": result.cycles}
        limit = pictures.colour_limit(truth)
        panels = {
            "first frame": pictures.frame_picture(first),
            "flow from the array": pictures.flow_picture(result.raw_flow, limit),
            "lines from the array": pictures.lines_picture(first, result.lines),
            "true flow": pictures.flow_picture(truth, limit),
            "flow after cleaning": pictures.flow_picture(result.flow, limit),
            "moving objects": pictures.segments_picture(first, result.segments, result.objects),
        }
        out.write(OVERVIEW, encode_png(pictures.with_legend(pictures.sheet(panels, columns=3), limit)))
        out.write(FIGURES, json.dumps(figures, indent=2) + "\n")
        for number, frame in enumerate(scene.frames):
            out.write(f"frames/{number}.png", encode_png(frame))
        result_files.ResultWriter(out, result_files.USUAL_KINDS).save([result])
    for name, value in figures.items():
        print(f"  {name.replace('_', ' '):32}{value:,}")
    print(f"Open {output / OVERVIEW}")
