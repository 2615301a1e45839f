"""Compiles Verilog and its C++ glue with Verilator."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from . import cache, tools


def build(folder: Path, top: str, sources: Sequence[str | Path], options: Sequence[str], fast: bool) -> Path:
    """Build `sources` in `folder`, with the model's class called `Vtop`, and return the program.

    A `fast` program simulates several times faster, and takes several times longer to compile.
    """
    verilator = tools.find("verilator")
    command: list[str | Path] = [verilator.path, "--cc", "--exe", "--Mdir", ".", "--prefix", "Vtop"]
    command += ["--top-module", top, "-o", "model", "-Wno-fatal", "-O3", "--x-assign", "fast", "--no-assert"]
    tools.run([*command, *options, *sources], folder, "verilator.log")

    make = ["make", "-f", "Vtop.mk", f"-j{os.cpu_count()}", "OPT_GLOBAL=-O1"]
    # Vectorising a long run of registers gains nothing, and can take the compiler many minutes.
    # In one file, the headers are read once, which is most of an unoptimised build.
    make += ["OPT_FAST=-O2 -fno-tree-vectorize"] if fast else ["OPT_FAST=-O0", "VM_PARALLEL_BUILDS=0"]

    def compile_runtime(runtime: Path) -> None:
        tools.run(
            [*make, "--eval=.SECONDEXPANSION:\nruntime: $$(VK_GLOBAL_OBJS)", "runtime"], folder, "make.log"
        )
        for library in folder.glob("verilated*.o"):
            shutil.copy(library, runtime)

    # Verilator's own library takes longer to compile than a small design, and is the same for all.
    for library in cache.folder("runtime", cache.key(verilator, *options), compile_runtime).glob("*.o"):
        shutil.copy(library, folder)
    tools.run(make, folder, "make.log")
    for pattern in ("*.o", "*.a", "*.gch", "Vtop*.cpp"):
        for leftover in folder.glob(pattern):
            leftover.unlink()
    return folder / "model"
