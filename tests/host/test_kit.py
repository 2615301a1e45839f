"""What `seamflow verilog` writes, in the tools that its users have."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

from seamflow import kit
from seamflow_golden.errors import InputError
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


def test_another_process_writes_the_same_files_with_no_local_path(exported, tmp_path, monkeypatch):
    monkeypatch.setenv("SEAMFLOW_CACHE", str(tmp_path))
    files = kit.files(SMALL)
    assert {name: (exported / name).read_text() for name in files} == files
    assert not re.search(r"\.py\b|site-packages|/(home|root|tmp|work\w*)/", files["seamflow_core.v"])
    assert Config.load(exported / "seamflow_core.toml") == SMALL


def test_the_ports_have_conventional_names(exported):
    ports = re.search(r"module seamflow_core\((.*?)\);", (exported / "seamflow_core.v").read_text(), re.S)[1]
    names = set(re.split(r"\s*,\s*", ports))
    assert {"clk", "rst", "irq", "s_axis_tdata", "s_axil_awaddr", "m_axi_arvalid"} <= names
    assert all(re.fullmatch(r"[a-z]+(_[a-z]+)*", name) for name in names)


def test_the_ports_are_grouped_by_bus_and_marked_for_vivado(exported):
    text = (exported / "seamflow_core.v").read_text()
    marked = re.findall(
        r'X_INTERFACE_INFO = "xilinx.com:\S+ (\w+) (\w+)" \*\)\n(?:.*\*\)\n)?  \w+ .*?(\w+);', text
    )
    on_buses = re.findall(r"(?:input|output) .*?\b([sm]_axi\w+);", text.split("endmodule")[0])
    assert [f"{bus}_{signal.lower()}" for bus, signal, _ in marked if "axi" in bus] == on_buses
    buses = [bus for bus, _ in groupby(bus for bus, _, _ in marked)]
    assert len(buses) == len(set(buses)) and {"clk", "rst", "s_axis", "s_axil", "m_axi"} <= set(buses)
    assert "POLARITY ACTIVE_HIGH" in text and "ASSOCIATED_RESET rst" in text


def test_signals_and_states_have_names_and_the_top_gives_the_configuration(exported):
    text = (exported / "seamflow_core.v").read_text()
    declared = re.findall(r"^  (?:wire|reg) (?:signed )?(?:\[\S+ )?(\S+?) ?[;=\[]", text, re.M)
    assert {"wbar_u", "excess_v", "outer_threshold", "phase_state"} <= set(declared)
    assert [name for name in declared if re.search(r"\$|^\\?_?\d|^signal", name)] == []
    assert '(* states = "0 WAIT, 1 START' in text and "3'h2: // RUN" in text
    assert "the `small` preset" in text[:400] and "//   hardware.sweeps = 3\n" in text


def test_two_builds_share_a_design_and_a_program(exported, tmp_path):
    for path, text in kit.files(Config.preset("chip"), name="Left_eye").items():
        (tmp_path / Path(path).name).write_text(text)
    sources = exported / "seamflow_core.v", "Left_eye.v", "Left_eye_tb.v"
    joined = shell(
        "iverilog", "-g2005", "-s", "seamflow_core", "-s", "Left_eye_tb", *sources, folder=tmp_path
    )
    assert joined.returncode == 0, joined.stderr
    (tmp_path / "main.c").write_text(
        '#include "seamflow_core.h"\n#include "Left_eye.h"\n'
        "int main(void) { return SEAMFLOW_FLOW_FRACTION != 6 || LEFT_EYE_FLOW_FRACTION != 10\n"
        "                     || Left_eye_pitch(5) != 8; }\n"
    )
    assert shell("cc", "-I", exported, "main.c", folder=tmp_path).returncode == 0
    assert shell("./a.out", folder=tmp_path).returncode == 0


@pytest.mark.parametrize(
    "name", ["", "9lives", "a b", "a;endmodule", "../up", "café", "x" * 65, "module", "logic"]
)
def test_a_name_that_verilog_cannot_take_is_refused(name):
    with pytest.raises(InputError, match="cannot name a module"):
        kit.files(SMALL, name=name)


def test_a_repeated_export_comes_from_the_cache(exported, monkeypatch):
    monkeypatch.delattr("seamflow_hdl.export.verilog")
    assert kit.files(SMALL)["seamflow_core.v"] == (exported / "seamflow_core.v").read_text()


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
    cells = hard_blocks(exported, "synth_xilinx -flatten -nodsp", tmp_path)
    assert cells.get("RAMB18E1", 0) + 2 * cells.get("RAMB36E1", 0) >= 30
