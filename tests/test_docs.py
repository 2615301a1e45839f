"""The docs' Python and C examples work as they are printed."""

import re
import subprocess
from pathlib import Path

import pytest

from seamflow.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

C_PROGRAM = """
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Plain memory stands in for the core's registers and for its buffer. */
static uint32_t registers[64];
#define CORE_BASE ((uintptr_t)registers)
#define BUFFER 0x20000000u
{definitions}

int main(void) {{
    void *wanted = (void *)(uintptr_t)BUFFER;
    if (mmap(wanted, 1 << 28, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != wanted) return 77;
    registers[SEAMFLOW_RESULT_ADDRESS / 4] = BUFFER;
{statements}
    return 0;
}}
"""
NO_LOW_MEMORY = 77


def examples(language):
    """Each page that has such examples, with their text. A page's examples run in order, as one program.

    An example that follows the comment `<!-- excerpt -->` is a quotation from a larger program, and is left out.
    """
    block = re.compile(rf"(?<!<!-- excerpt -->\n)^```{language}\n(.*?)^```$", re.MULTILINE | re.DOTALL)
    found = {page.name: "\n".join(block.findall(page.read_text())) for page in PAGES}
    assert any(found.values())
    return [pytest.param(code, id=name) for name, code in found.items() if code]


@pytest.mark.parametrize("code", examples("python"))
def test_the_python_examples_run(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(code, "the example", "exec"), {"__name__": "example"})


@pytest.mark.parametrize("code", examples("c"))
def test_the_c_examples_run_with_the_header_that_is_exported(code, tmp_path, monkeypatch):
    from seamflow_hdl import export, tops

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(
        "SEAMFLOW_CACHE", str(tmp_path / "cache")
    )  # the real one must not keep the empty Verilog
    monkeypatch.setattr(export, "verilog", lambda *_, **__: "")  # slow, and of no use to a C compiler
    monkeypatch.setattr(tops, "top", lambda *_: None)
    assert not app(["verilog", "-o", "."], standalone_mode=False)
    lines = code.splitlines()
    definitions = "\n".join(line for line in lines if line.startswith("#"))
    statements = "\n".join(line for line in lines if not line.startswith("#"))
    Path("example.c").write_text(C_PROGRAM.format(definitions=definitions, statements=statements))
    subprocess.run(["cc", "-Werror=implicit-function-declaration", "example.c", "-o", "example"], check=True)
    status = subprocess.run(["./example"]).returncode
    if status == NO_LOW_MEMORY:
        pytest.skip("the example compiles, but this system gives no memory at a 32-bit address")
    assert status == 0
