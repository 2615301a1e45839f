"""What `seamflow verilog` writes, in the tools that its users have."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from seamflow import kit
from seamflow_golden.spec.config import Config
from seamflow_sim import tools
from seamflow_sim.fpga.programs import Program

SMALL = Config.preset("small")


def shell(*command, folder):
    search = os.pathsep.join([str(tools.find("iverilog").path.parent), os.environ["PATH"]])
    return subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": search}, capture_output=True, text=True
    )


def lint(file):
    tools.run([tools.find("verilator").path, "--lint-only", file.name], file.parent, "lint.log")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "kit"
    subprocess.run(
        [sys.executable, "-m", "seamflow", "verilog", "-o", folder, "--preset", "small"], check=True
    )
    return folder


def test_another_process_writes_the_same_files_with_no_local_path(exported):
    files = kit.files(SMALL)
    assert {name: (exported / name).read_text() for name in files} == files
    assert not re.search(r"\.py\b|site-packages|/(home|root|tmp|work\w*)/", files["seamflow_core.v"])
    assert Config.load(exported / "seamflow_core.toml") == SMALL


def test_the_ports_have_conventional_names(exported):
    ports = re.search(r"module seamflow_core\((.*?)\);", (exported / "seamflow_core.v").read_text(), re.S)[1]
    names = set(re.split(r"\s*,\s*", ports))
    assert {"clk", "rst", "irq", "s_axis_tdata", "s_axil_awaddr", "m_axi_arvalid"} <= names
    assert all(re.fullmatch(r"[a-z]+(_[a-z]+)*", name) for name in names)


def test_the_core_passes_lint(exported):
    lint(exported / "seamflow_core.v")


@pytest.mark.parametrize("top", ["engine", "array"])
def test_a_block_alone_passes_lint_and_lists_its_fields(top, tmp_path):
    file = tmp_path / f"seamflow_{top}.v"
    file.write_text(kit.files(Config.preset("chip"), top)[file.name])
    lint(file)
    assert re.search(r"// \w+_payload\n//   \[\d+:0\] +\w", file.read_text())


def test_the_bench_passes_through_fusesoc_and_fails_on_a_wrong_vector(exported, tmp_path):
    run = ["run", "--target", "sim", "--work-root", "work", "seamflow:ip:seamflow_core"]
    passed = shell(sys.executable, "-m", "fusesoc.main", "--cores-root", exported, *run, folder=tmp_path)
    assert passed.returncode == 0 and "PASS" in passed.stdout, passed.stdout + passed.stderr

    expected = tmp_path / "work" / "expected.hex"
    first, rest = expected.read_text().split("\n", 1)
    expected.write_text(f"{int(first, 16) ^ 1:04x}\n{rest}")
    failed = shell("make", "run", folder=expected.parent)
    assert failed.returncode and "FAIL: byte 0" in failed.stdout


def test_the_header_compiles_without_a_warning(exported, tmp_path):
    (tmp_path / "main.c").write_text('#include "seamflow_core.h"\nint main(void) { return 0; }\n')
    compiled = shell("cc", "-Wall", "-Wextra", "-Werror", "-I", exported, "-c", "main.c", folder=tmp_path)
    assert compiled.returncode == 0, compiled.stderr


def hard_blocks(exported, synthesis, folder):
    """The cells once multipliers and memories are mapped. Only constant tables may be left over for logic."""
    shutil.copy(exported / "seamflow_core.v", folder)
    script = [
        f"{synthesis} -top seamflow_core -run :map_ffram",
        "select -assert-none t:$mem_v2 r:WR_PORTS>0 %i",
        "tee -o cells.json stat -json",
    ]
    Program("yosys").run(folder, "-p", "; ".join(script), "seamflow_core.v")
    return json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]


def test_small_takes_a_pinned_share_of_a_25fs_multipliers_and_block_rams(exported, tmp_path):
    cells = hard_blocks(exported, "synth_lattice -family ecp5", tmp_path)
    assert (cells["MULT18X18D"], cells["DP16KD"]) == (25, 50)  # of 28 and 56


def test_xilinx_gets_its_buffers_in_block_ram(exported, tmp_path):
    cells = hard_blocks(exported, "synth_xilinx -flatten", tmp_path)
    assert cells.get("RAMB18E1", 0) + 2 * cells.get("RAMB36E1", 0) >= 30
