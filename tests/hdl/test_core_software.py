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
WIDTH, HEIGHT = 37, 19
SIZES = [(8, 8), (15, 14), (17, 19), (640, 480), (1241, 376)]

PROGRAM = """
#include <stdio.h>
#include "seamflow.h"

int main(void)
{
    static const uint32_t sizes[][2] = {SIZES};
    static uint8_t result[1 << 16];
    if (fread(result, 1, sizeof result, stdin) != seamflow_result_bytes(WIDTH, HEIGHT))
        return 1;
    printf("%u %u %u\\n", SEAMFLOW_CONTROL, SEAMFLOW_ERRORS_BUS, SEAMFLOW_LEVEL0_RESET);
    for (size_t index = 0; index < sizeof sizes / sizeof *sizes; index++)
        for (uint32_t passes = 1; passes <= 2; passes++)
            printf("%zu ", seamflow_memory_bytes(sizes[index][0], sizes[index][1], passes));
    for (uint32_t index = 0; index < WIDTH * HEIGHT; index++) {
        struct seamflow_pixel at = seamflow_decode(result, WIDTH, HEIGHT, index % WIDTH, index / WIDTH);
        printf("\\n%.9g %.9g %d %d %.9g", at.u, at.v, at.cut_right, at.cut_below, at.confidence);
    }
    return 0;
}
"""


@pytest.fixture(params=CONFIGS)
def config(request):
    return CONFIGS[request.param]


def random_field(config):
    generator, flow = np.random.default_rng(1), config.formats.flow
    codes = generator.integers(-flow.largest - 1, flow.largest + 1, (HEIGHT, WIDTH, 2))
    codes[0, 0] = -flow.largest - 1, flow.largest
    return Field(
        flow=(codes / 2**flow.fraction).astype(np.float32),
        lines=generator.random((HEIGHT, WIDTH, 2)) < 0.5,
        confidence=generator.integers(0, 64, (HEIGHT, WIDTH)).astype(np.float32) / np.float32(63),
    )


def test_registers_and_fields_do_not_overlap(config):
    table = registers(config).values()
    assert len({register.offset for register in table}) == len(table)
    for register in table:
        assert register.offset < 256
        assert all(field.mask < 1 << 32 for field in register.fields.values())
        assert not any(one.mask & other.mask for one, other in combinations(register.fields.values(), 2))


def test_the_build_checksum_ignores_settings_alone():
    checksums = {name: build_checksum(config) for name, config in CONFIGS.items()}
    assert checksums.pop("quality") == checksums["default"]
    assert len(set(checksums.values())) == len(checksums)


def test_a_result_decodes_whatever_its_padding_holds(config):
    field, layout = random_field(config), Layout(config, WIDTH, HEIGHT)
    result, mask = (np.frombuffer(part, np.uint8) for part in layout.encode(field))
    decoded = layout.decode((result | ~mask).tobytes())
    for name in ("flow", "lines", "confidence"):
        np.testing.assert_array_equal(getattr(decoded, name), getattr(field, name), strict=True)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_c_header_agrees_with_python(config, language, tmp_path):
    sizes = ", ".join(f"{{{width}, {height}}}" for width, height in SIZES)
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
    ]
    subprocess.run(
        [shutil.which("c++"), "-x", language, *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True
    )
    field = random_field(config)
    result, _ = Layout(config, WIDTH, HEIGHT).encode(field)
    output = subprocess.run([tmp_path / "main"], input=result, capture_output=True, check=True).stdout
    constants, needs, *pixels = [line.split() for line in output.decode().splitlines()]

    table = registers(config)
    assert list(map(int, constants)) == [
        table["control"].offset,
        table["errors"].encode(bus=1),
        table["level0"].reset,
    ]
    assert list(map(int, needs)) == [
        Layout(config, *size).size_for(passes) for size in SIZES for passes in (1, 2)
    ]
    expected = np.dstack([field.flow, field.lines, field.confidence]).reshape(-1, 5)
    np.testing.assert_array_equal(np.array(pixels, np.float32), expected)


def test_the_manual_lists_todays_registers():
    """Paste in the output of `markdown_table(Config())` when this fails."""
    assert markdown_table(Config()) in (Path(__file__).parents[2] / "docs" / "integration.md").read_text()
