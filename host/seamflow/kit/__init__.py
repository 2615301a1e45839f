"""Everything that an FPGA project needs in order to use the Verilog without Python."""

from importlib import metadata

import jinja2
import numpy as np

from seamflow import scenes
from seamflow_golden import schedule
from seamflow_golden.spec.config import Config
from seamflow_hdl import export, tops
from seamflow_hdl.core import Layout, c_header

BENCH_SIZES = {"pyramid": (18, 16), "chip": (10, 8)}
"""Small, for Icarus's sake: just enough for two levels, with rows that do not fill their last bus word."""

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def files(config: Config, top: str = "core") -> dict[str, str]:
    """The text of each file, by its name. The header and the bench are for the whole core."""
    name = f"seamflow_{top}"
    description = _templates.get_template("fusesoc.core.jinja")
    return {
        f"{name}.v": export.verilog(tops.top(top, config), name),
        f"{name}.core": description.render(name=name, top=top, version=metadata.version("seamflow")),
        f"{name}.toml": config.to_toml(),
    } | ({f"{name}.h": c_header(config)} | bench(config) if top == "core" else {})


def bench(config: Config) -> dict[str, str]:
    """A self-checking bench, with two frames and the fixed model's result for them."""
    hardware = config.hardware
    width, height = BENCH_SIZES[hardware.model]
    width = min(width, hardware.max_width // 2 * 2)
    frames = scenes.square(width, height, side=height // 2, velocity=(0.75, -0.5), length=2).frames
    (field,) = schedule.track(frames, config, exact=True)
    layout = Layout(config, width, height)
    result, mask = layout.encode(field)
    passes = sum(config.levels.passes[: len(config.level_sizes(width, height))])
    text = _templates.get_template("bench.v.jinja").render(
        width=width,
        height=height,
        bus_bits=hardware.bus_bits,
        memory_bytes=layout.size,
        result_bytes=len(result),
        # Generous: a pass also has to fill and drain the pipeline.
        timeout=(passes + 2) * 10_000 * hardware.clocks_per_pair,
    )
    beats = np.stack(frames).view("<u2").ravel()
    return {
        "bench/seamflow_core_tb.v": text,
        "bench/frames.hex": "".join(f"{beat:04x}\n" for beat in beats),
        "bench/expected.hex": "".join(
            f"{care:02x}{byte:02x}\n" for care, byte in zip(mask, result, strict=True)
        ),
    }
