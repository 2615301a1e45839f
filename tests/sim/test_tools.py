import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import rattler

from seamflow_sim import tools
from seamflow_sim.fpga.programs import Program


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Make PATH hold only a `verilator` of the given version, with nothing installed."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(tools, "prefix", lambda: tmp_path / "nothing")

    def write(version):
        (tmp_path / "verilator").write_text(
            f"#!/bin/sh\necho 'Verilator {version} 2025-01-01 rev v{version}'\n"
        )
        (tmp_path / "verilator").chmod(0o755)

    return write


def test_a_new_enough_simulator_on_path_is_used(offer, tmp_path):
    offer("5.100")
    assert tools.find("verilator") == tools.Tool(tmp_path / "verilator", "5.100")


def test_an_old_simulator_is_passed_over(offer):
    offer("5.006")
    with pytest.raises(tools.ToolError, match="seamflow tools install"):
        tools.find("verilator")


def test_a_missing_system_tool_is_named(offer, tmp_path):
    with pytest.raises(tools.ToolError, match="ecppack is not on PATH"):
        Program("ecppack", system=True).run(tmp_path)


def test_a_failure_quotes_the_error_and_names_the_log(tmp_path):
    script = "print('ERROR: no room'); print('goodbye'); exit(3)"
    with pytest.raises(tools.ToolError, match=r"placer failed: ERROR: no room .*placer\.log"):
        tools.run([sys.executable, "-c", script], tmp_path, "placer.log")


@pytest.mark.parametrize("platform", ["osx-arm64", "linux-aarch64"])
def test_an_arm_machine_asks_only_for_verilator(platform, offer, monkeypatch):
    monkeypatch.setattr(rattler.Subdir, "current", lambda: rattler.Subdir(platform))
    offer("5.100")
    tools.install()
    assert not tools.prefix().exists()
    with pytest.raises(tools.MissingTool, match="your system's package"):
        tools.find("iverilog")


def test_no_compiler_is_fetched():
    dependencies = {
        "verilator": ["perl", "gxx_impl_linux-64", "python", "libstdcxx >=15", "__glibc >=2.17"],
        "gxx_impl_linux-64": ["sysroot_linux-64", "libstdcxx"],
        "perl": ["libxcrypt >=4"],
        **{name: [] for name in ("sysroot_linux-64", "libstdcxx", "libxcrypt", "python")},
    }
    records = [SimpleNamespace(name=rattler.PackageName(n), depends=d) for n, d in dependencies.items()]
    needed = {record.name.normalized for record in tools.needed_to_run(["verilator"], records)}
    assert needed == {"verilator", "perl", "libxcrypt", "libstdcxx"}


@pytest.mark.parametrize(("forbidden", "status"), [("", 0), ("1", 1)])
def test_missing_data_or_icarus_skips_a_test_except_in_ci(forbidden, status, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_needs.py").write_text(
        "from seamflow_sim.tools import MissingTool\n"
        "def test_data(data): assert False\n"
        "def test_icarus(): raise MissingTool('iverilog')\n"
    )
    environment = os.environ | {"SEAMFLOW_DATA": "", "SEAMFLOW_NO_SKIPS": forbidden}
    run = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, env=environment, capture_output=True)
    assert run.returncode == status and b"2 skipped" in run.stdout
