"""Everything that an FPGA project needs in order to use the Verilog without Python."""

import json
import re
from importlib import metadata

import jinja2
import numpy as np

from seamflow import scenes
from seamflow_golden import schedule
from seamflow_golden.spec.config import Config
from seamflow_golden.spec.presets import PRESETS
from seamflow_hdl import export, tops
from seamflow_hdl.core import Layout, c_header
from seamflow_hdl.core.registers import build_checksum
from seamflow_sim import cache

BENCH_SIZES = {"pyramid": (18, 16), "chip": (10, 8)}
"""Small, for Icarus's sake: just enough for two levels, with rows that do not fill their last bus word."""

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def files(config: Config, top: str = "core", name: str | None = None) -> dict[str, str]:
    """The text of each file, by its path. `name` is the top module's. Only the whole core has a header and a bench."""
    default_name = f"seamflow_{top}"
    name = default_name if name is None else name
    export.check_name(name)
    version = metadata.version("seamflow")

    def verilog() -> str:
        return export.verilog(tops.top(top, config), name, notes=_notes(config, top, version))

    kit = {
        f"{name}.v": cache.text("verilog", cache.key(cache.design_key(config), top, name, version), verilog),
        f"{name}.core": _templates.get_template("fusesoc.core.jinja").render(
            name=name, top=top, version=version
        ),
        f"{name}.toml": config.to_toml(),
    }
    if top == "core":
        header = c_header(config)
        kit[f"{name}.h"] = header if name == default_name else _renamed_header(header, name)
        kit |= bench(config, name)
    return kit


def _notes(config: Config, top: str, version: str) -> list[str]:
    """What the top of the Verilog says about its configuration."""
    preset = next((f"the `{name}` preset" for name in PRESETS if Config.preset(name) == config), "its own")
    return [
        "",
        f"This is the {top} of Seamflow {version}. Its configuration is {preset}, listed below.",
        f"The checksum of its hardware and formats, as in the `build` register, is 0x{build_checksum(config):08X}.",
        "The keys under settings and levels are only the values that the core's registers reset to.",
        *(f"  {key} = {json.dumps(value)}" for key, value in config.flat().items()),
        "",
        'A fixed-point signal has a `format` attribute: "8.6" is 8 integer bits with the sign and 6 fraction bits,',
        'and "u0.10" has no sign. A state register has a `states` attribute. Names end like this:',
        "  x_at7    x, delayed to clock 7 after its beat",
        "  x_d2     the flag x, 2 clocks later",
        "  x_next   what the register x takes at the next clock",
        "  x_expr1  a step of the expression that leads to x",
    ]


def _renamed_header(header: str, name: str) -> str:
    """Put `name` in place of the prefix, so that one program can include the headers of two builds."""
    header = re.sub(r"\bseamflow_core\b", name, header)
    return re.sub(r"\bSEAMFLOW_", f"{name.upper()}_", re.sub(rf"\b(?!{name}\b)seamflow_", f"{name}_", header))


def bench(config: Config, name: str = "seamflow_core") -> dict[str, str]:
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
        name=name,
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
        f"bench/{name}_tb.v": text,
        "bench/frames.hex": "".join(f"{beat:04x}\n" for beat in beats),
        "bench/expected.hex": "".join(
            f"{care:02x}{byte:02x}\n" for care, byte in zip(mask, result, strict=True)
        ),
    }
