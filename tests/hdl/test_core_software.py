"""The register map and memory layout, as Python, the C header and the manual each give them."""

import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_golden.spec.presets import PRESETS
from seamflow_hdl.core import Layout, c_header, registers
from seamflow_hdl.core.registers import build_checksum, markdown_table

CONFIGS = {name: Config.preset(name) for name in PRESETS}
CONFIGS["wide flow"] = Config().replace({"formats.flow.fraction": 10})
CONFIGS["grid 2"] = Config().replace({"settings.grid": 2})
CONFIGS["grid 4"] = Config.preset("small").replace({"settings.grid": 4})
WIDTH, HEIGHT = 37, 31
SIZES = [(8, 8), (15, 14), (17, 19), (29, 57), (64, 48), (640, 480), (1241, 376)]

PROGRAM = """
#include <stdio.h>
#include "seamflow.h"

static void show(struct seamflow_pixel at)
{
    printf("\\n%.9g %.9g %d %d %.9g", at.u, at.v, at.cut_right, at.cut_below, at.confidence);
}

int main(void)
{
    static const uint32_t sizes[][2] = {SIZES};
    static uint8_t result[1 << 16];
    const uint32_t grid = SEAMFLOW_GRID_RESET;
    const size_t result_bytes = seamflow_result_bytes(WIDTH, HEIGHT);
    if (fread(result, 1, sizeof result, stdin) != result_bytes + STREAM_BYTES)
        return 1;
    printf("%u %u %u\\n", SEAMFLOW_CONTROL, SEAMFLOW_ERRORS_BUS, SEAMFLOW_LEVEL0_RESET);
    for (size_t index = 0; index < sizeof sizes / sizeof *sizes; index++)
        for (uint32_t passes = 1; passes <= 2; passes++) {
            uint32_t width = sizes[index][0], height = sizes[index][1];
            printf("%zu ", seamflow_memory_bytes(width, height, passes));
            printf("%zu ", seamflow_grid_memory_bytes(width, height, grid, passes, 0));
        }
    for (uint32_t y = 0; y < HEIGHT; y += grid)
        for (uint32_t x = 0; x < WIDTH; x += grid) {
            show(seamflow_decode(result, WIDTH, HEIGHT, x, y));
            show(seamflow_decode_stream(result + result_bytes, WIDTH, grid, x / grid, y / grid));
        }
    return 0;
}
"""


@pytest.fixture(params=CONFIGS)
def config(request):
    return CONFIGS[request.param]


def random_field(config):
    generator, flow = np.random.default_rng(1), config.formats.flow
    shape, grid = config.grid_size(WIDTH, HEIGHT)[::-1], config.settings.grid
    codes = generator.integers(-flow.largest - 1, flow.largest + 1, (*shape, 2))
    codes[0, 0] = -flow.largest - 1, flow.largest
    return Field(
        flow=(grid * codes / 2**flow.fraction).astype(np.float32),
        lines=generator.random((*shape, 2)) < 0.5,
        confidence=generator.integers(0, 64, shape).astype(np.float32) / np.float32(63),
        grid=grid,
    )


def as_streamed(field, config):
    """The bytes of the result stream, put together vector by vector as the manual describes them."""
    size, scale = (2 if config.formats.flow.bits <= 16 else 3), 2**config.formats.flow.fraction / field.grid
    stream = b""
    for row in zip(field.flow, field.lines, field.confidence, strict=True):
        for vector, (right, below), confidence in zip(*row, strict=True):
            stream += b"".join(int(part * scale).to_bytes(size, "little", signed=True) for part in vector)
            stream += bytes([round(confidence * 63) << 2 | int(below) << 1 | int(right)])
        stream += bytes(len(row[0]) % 2 * (2 * size + 1))
    return stream


def test_registers_and_fields_do_not_overlap(config):
    table = registers(config).values()
    assert len({register.offset for register in table}) == len(table)
    for register in table:
        assert register.offset < 256
        assert all(field.mask < 1 << 32 for field in register.fields.values())
        assert not any(one.mask & other.mask for one, other in combinations(register.fields.values(), 2))


def test_the_build_checksum_ignores_settings_alone():
    checksums = {name: build_checksum(config) for name, config in CONFIGS.items()}
    assert checksums.pop("quality") == checksums.pop("grid 2") == checksums["default"]
    assert checksums.pop("grid 4") == checksums["small"]
    assert len(set(checksums.values())) == len(checksums)


def test_a_result_decodes_whatever_its_padding_holds(config):
    field, layout = random_field(config), Layout(config, WIDTH, HEIGHT)
    result, mask = (np.frombuffer(part, np.uint8) for part in layout.encode(field))
    for decoded in (
        layout.decode((result | ~mask).tobytes()),
        layout.decode_stream(as_streamed(field, config)),
    ):
        for name in ("flow", "lines", "confidence", "grid"):
            np.testing.assert_array_equal(getattr(decoded, name), getattr(field, name), strict=True)


def test_the_first_releases_memory_and_registers_still_hold():
    layout, table = Layout(Config(), 1920, 1080), registers(Config())
    assert (layout.least_size, layout.results) == (31_109_120, (0, 5 * 1920 * 1080))
    offsets = {"control": 0x10, "saturations": 0x40, "levels": 0x60, "image_edge": 0x84, "level0": 0xC0}
    assert {name: table[name].offset for name in offsets} == offsets
    assert (table["version"].reset, table["errors"].encode(interrupted=1)) == (1, 0x80)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_c_header_agrees_with_python(config, language, tmp_path):
    possible = [size for size in SIZES if min(config.grid_size(*size)) >= 8]
    sizes = ", ".join(f"{{{width}, {height}}}" for width, height in possible)
    field = random_field(config)
    result, _ = Layout(config, WIDTH, HEIGHT).encode(field)
    stream = as_streamed(field, config)
    (tmp_path / "seamflow.h").write_text(c_header(config))
    (tmp_path / "main.c").write_text(PROGRAM.replace("SIZES", sizes))
    flags = [
        "-Wall",
        "-Wextra",
        "-Wconversion",
        "-Werror",
        "-pedantic",
        f"-DWIDTH={WIDTH}",
        f"-DHEIGHT={HEIGHT}",
        f"-DSTREAM_BYTES={len(stream)}",
    ]
    subprocess.run(
        [shutil.which("c++"), "-x", language, *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True
    )
    output = subprocess.run(
        [tmp_path / "main"], input=result + stream, capture_output=True, check=True
    ).stdout
    constants, needs, *pixels = [line.split() for line in output.decode().splitlines()]

    table = registers(config)
    assert list(map(int, constants)) == [
        table["control"].offset,
        table["errors"].encode(bus=1),
        table["level0"].reset,
    ]
    assert list(map(int, needs)) == [
        size_for(Layout(config, *size), passes)
        for size in possible
        for passes in (1, 2)
        for size_for in (Layout.size_for, Layout.least_size_for)
    ]
    expected = np.dstack([field.flow, field.lines, field.confidence]).reshape(-1, 5)
    np.testing.assert_array_equal(np.array(pixels, np.float32), expected.repeat(2, axis=0))


def test_the_manual_lists_todays_registers():
    """Paste in the output of `markdown_table(Config())` when this fails."""
    assert markdown_table(Config()) in (Path(__file__).parents[2] / "docs" / "integration.md").read_text()
