import sys

import pytest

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
