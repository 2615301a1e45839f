"""Compiles Verilog and its C++ glue with Verilator."""

import logging
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import cache, progress, tools

log = logging.getLogger(__name__)

_RUNTIME_OPTIONS = ("--vpi", "--timing")
"""The options that change Verilator's own library. Tracing only adds a file, which make compiles if it is missing."""

# Makefile rules that are read after Verilator's own, and so can use its compiler and flags.
_RUNTIME_RULE = "runtime: $(VK_GLOBAL_OBJS)\n"
_LINK_RULE = """program:
\t$(CXX) $(CXXFLAGS) $(CPPFLAGS) -O2 {inputs} $(LDFLAGS) $(LDLIBS) -o model
"""


def toolchain() -> list[str]:
    """Arguments that make Verilator's makefiles use this machine's compiler, and not the one that built Verilator."""
    compiler = os.environ.get("CXX", "c++")
    return [f"CXX={compiler}", f"LINK={compiler}", "AR=ar", "RANLIB=ranlib", "CFG_LDLIBS_THREADS=-pthread"]


def version() -> object:
    """What a build depends on, besides its sources. It is part of each build's key in the cache."""
    return tools.find("verilator"), toolchain()


@dataclass(frozen=True)
class Model:
    """A compiled design, whose C++ class is `name`. Its headers and its archive are in `folder`."""

    name: str
    folder: Path


def build(folder: Path, top: str, sources: Sequence[str | Path], options: Sequence[str], fast: bool) -> Path:
    """Build `sources` in `folder`, with the model's class called `Vtop`, and return the program.

    A `fast` program simulates several times faster, and takes several times longer to compile.
    """
    _compile(folder, "Vtop", top, ["--exe", "-o", "model", *sources], options, fast)
    _remove(folder, "*.o", "*.a", "*.gch", "Vtop*.cpp")
    return folder / "model"


def model(name: str, top: str, files: Mapping[str, str], options: Sequence[str], fast: bool) -> Model:
    """Compile a design alone, for `link`. `files` gives the text of each file, which names the build."""

    def make(folder: Path) -> None:
        for file, text in files.items():
            (folder / file).write_text(text)
        sources = [file for file in files if file.endswith((".v", ".vlt"))]
        _compile(folder, name, top, sources, options, fast)
        _remove(folder, f"{name}*.o", "lib*.a", "*.gch", f"{name}*.cpp")

    key = cache.key(name, top, files, options, fast, version())
    return Model(name, cache.folder("models", key, make))


def link(glue: Path, models: Sequence[Model], defines: Sequence[str] = ()) -> Path:
    """The program that the C++ file `glue`, with the headers beside it, makes of compiled models.

    It takes seconds. The first model gives the compiler's flags and Verilator's own library.
    """
    first = models[0]

    def make(folder: Path) -> None:
        inputs = [f"-D{define}" for define in defines] + [f"-I{each.folder}" for each in models]
        inputs += [f"'{glue}'", *(f"{each.folder}/{each.name}__ALL.a" for each in models)]
        inputs += map(str, first.folder.glob("verilated*.o"))
        (folder / "link.mk").write_text(_LINK_RULE.format(inputs=" ".join(inputs)))
        makefiles = ["-I", str(first.folder), "-f", str(first.folder / f"{first.name}.mk"), "-f", "link.mk"]
        tools.run(["make", *toolchain(), *makefiles, "program"], folder, "link.log")

    sources = [path.read_text() for path in (glue, *sorted(glue.parent.glob("*.h")))]
    return cache.folder("programs", cache.key(sources, models, defines), make) / "model"


def _compile(
    folder: Path, name: str, top: str, sources: Sequence[str | Path], options: Sequence[str], fast: bool
) -> None:
    verilator = tools.find("verilator")
    command: list[str | Path] = [verilator.path, "--cc", "--Mdir", ".", "--prefix", name, "--top-module", top]
    command += ["-Wno-fatal", "-O3", "--x-assign", "fast", "--no-assert"]
    command += ["--output-split-cfuncs", "1000"]  # longer functions more than double the compiler's time
    log.info("compiling %s with Verilator, which is needed once for each design", top)
    tools.run([*command, *options, *sources], folder, "verilator.log")

    make = ["make", "-f", f"{name}.mk", f"-j{os.process_cpu_count()}", *toolchain()]
    make += [f"PYTHON3={shlex.quote(sys.executable)}", "OPT_GLOBAL=-O1"]
    # Vectorising a long run of registers gains nothing, and can take the compiler many minutes.
    # In one file, the headers are read once, which is most of an unoptimised build.
    make += ["OPT_FAST=-O2 -fno-tree-vectorize"] if fast else ["OPT_FAST=-O0", "VM_PARALLEL_BUILDS=0"]

    def compile_runtime(runtime: Path) -> None:
        (folder / "runtime.mk").write_text(_RUNTIME_RULE)
        tools.run([*make, "-f", "runtime.mk", "runtime"], folder, "make.log")
        for library in folder.glob("verilated*.o"):
            shutil.copy(library, runtime)

    # Verilator's own library takes longer to compile than a small design, and is the same for all.
    variant = [option for option in options if option in _RUNTIME_OPTIONS]
    for library in cache.folder("runtime", cache.key(version(), variant), compile_runtime).glob("*.o"):
        shutil.copy(library, folder)
    with progress.follow(lambda: _share_compiled(folder, name), log.info):
        tools.run(make, folder, "make.log")


def _share_compiled(folder: Path, name: str) -> str:
    """Counts the bytes of the C++ files that have an object file, in steps of a tenth."""
    sizes = {source: source.stat().st_size for source in folder.glob(f"{name}*.cpp")}
    done = sum(size for source, size in sizes.items() if source.with_suffix(".o").exists())
    return f"compiling the C++: {10 * done // sum(sizes.values()) * 10}%"


def _remove(folder: Path, *patterns: str) -> None:
    for pattern in patterns:
        for leftover in folder.glob(pattern):
            leftover.unlink()
