"""Builds a component for a simulator, and runs a cocotb bench on it."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cocotb_tools.config as cocotb_paths
from amaranth.lib import wiring
from find_libpython import find_libpython

from seamflow_golden.errors import InputError, SeamflowError
from seamflow_golden.spec.config import Config
from seamflow_hdl import export
from seamflow_hdl.lib.casts import claims_checked

from . import cache, tools, verilator
from .evidence import Evidence

SIMULATORS = ("verilator", "icarus")


class BenchFailure(SeamflowError):
    """A bench ran, and a check in it failed."""


def bench_config() -> Config:
    """Inside a bench: the configuration that `run` was given."""
    return Config.model_validate_json(os.environ["SEAMFLOW_BENCH_CONFIG"])


def bench_parameters() -> dict[str, Any]:
    """Inside a bench: the parameters that `run` was given."""
    return json.loads(os.environ["SEAMFLOW_BENCH_PARAMETERS"])


def run(
    bench: str,
    design: wiring.Component | str,
    config: Config,
    *,
    name: str = "top",
    simulator: str = "verilator",
    seed: int = 1,
    waves: Path | None = None,
    parameters: Mapping[str, Any] | None = None,
    tests: str | None = None,
    initial_values: bool = True,
    evidence: Evidence | None = None,
) -> list[str]:
    """Run the cocotb module `bench` on a component, or on Verilog whose top module is `name`.

    `tests` is a regular expression that picks among the bench's tests, and `waves` a VCD file to write. Under
    Verilator the bench sees the top module's signals only. Returns the names of the tests, which all passed.
    What they compared is added to `evidence`.
    """
    if simulator not in SIMULATORS:
        raise InputError(f"there is no simulator {simulator!r}; choose from {', '.join(SIMULATORS)}")
    # Icarus reads Verilog-2005, which has no assertions.
    with claims_checked() if simulator == "verilator" else nullcontext():
        text = (
            design if isinstance(design, str) else export.verilog(design, name, initial_values=initial_values)
        )
    command = (_verilator if simulator == "verilator" else _icarus)(text, name, waves is not None)
    environment = {
        "COCOTB_TOPLEVEL": name,
        "COCOTB_TEST_MODULES": bench,
        "COCOTB_TEST_FILTER": tests or "",
        "COCOTB_RANDOM_SEED": str(seed),
        "COCOTB_RESULTS_FILE": "results.xml",
        "COCOTB_TRUST_INERTIAL_WRITES": str(int(simulator == "verilator")),
        # Otherwise pytest rewrites every module that the bench imports, NumPy included.
        "COCOTB_REWRITE_ASSERTION_FILES": f"{bench.rpartition('.')[2]}.py",
        "GPI_USERS": f"{find_libpython()};{cocotb_paths.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "SEAMFLOW_BENCH_CONFIG": config.model_dump_json(),
        "SEAMFLOW_BENCH_PARAMETERS": json.dumps(parameters or {}),
    }
    folder = Path(tempfile.mkdtemp(prefix="seamflow-bench-"))
    tools.run(command, folder, "simulation.log", environment)
    if waves and (folder / "dump.vcd").exists():
        waves.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / "dump.vcd", waves)
    passed = _passed(folder, f"{simulator}, seed {seed}")
    if evidence is not None:
        evidence.add_from(folder)
    shutil.rmtree(folder)  # After a failure it stays, for its log.
    return passed


def _passed(folder: Path, circumstances: str) -> list[str]:
    log = folder / "simulation.log"
    results = folder / "results.xml"
    cases = ElementTree.parse(results).findall(".//testcase") if results.exists() else []
    cases = [case for case in cases if case.find("skipped") is None]
    if not cases:
        last = "\n".join(log.read_text(errors="replace").splitlines()[-8:])
        raise BenchFailure(f"the bench ran no test; its log, {log}, ends:\n{last}")
    for case in cases:
        for failure in (*case.iter("failure"), *case.iter("error")):
            reason = failure.get("message") or failure.get("type")
            raise BenchFailure(f"{case.get('name')} failed ({circumstances}): {reason}\nThe log is {log}")
    return [case.attrib["name"] for case in cases]


def _built(tool: object, text: str, variant: object, compile_in: Callable[[Path], object]) -> Path:
    def make(folder: Path) -> None:
        (folder / "design.v").write_text(text)
        compile_in(folder)

    return cache.folder("benches", cache.key(tool, text, variant), make) / "model"


def _verilator(text: str, top: str, waves: bool) -> list[str | Path]:
    libraries = cocotb_paths.libs_dir
    options = ["--assert", "--vpi", "-LDFLAGS", f"-Wl,-rpath,{libraries} -L{libraries} -lcocotbvpi_verilator"]
    trace = ["--trace"] if waves else []

    def compile_in(folder: Path) -> None:
        # Opening every signal to the bench would keep Verilator from optimising any away.
        (folder / "ports.vlt").write_text(f'`verilator_config\npublic_flat_rw -module "{top}" -var "*"\n')
        main = cocotb_paths.share_dir / "lib" / "verilator" / "verilator.cpp"
        verilator.build(folder, top, ["ports.vlt", "design.v", main], options + trace, fast=False)

    return [_built(verilator.version(), text, (top, options, trace), compile_in), *trace]


def _icarus(text: str, top: str, waves: bool) -> list[str | Path]:
    icarus = tools.find("iverilog")
    dump = f'module dump; initial begin $dumpfile("dump.vcd"); $dumpvars(0, {top}); end endmodule\n'
    command: list[str | Path] = [icarus.path, "-g2005", "-s", top, "-s", "dump", "-o", "model", "design.v"]
    model = _built(icarus, text + dump, top, lambda folder: tools.run(command, folder, "iverilog.log"))
    vpi = cocotb_paths.lib_entry("vpi", "icarus")
    return [icarus.path.with_name("vvp"), "-m", vpi, model, "-vcd" if waves else "-none"]
