import os
from pathlib import Path

import pytest

from seamflow_sim.tools import MissingTool


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets; tests that ask for it are skipped without one."""
    if not os.environ.get("SEAMFLOW_DATA"):
        pytest.skip("SEAMFLOW_DATA is not set")
    return Path(os.environ["SEAMFLOW_DATA"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Icarus is not built for every machine, so a test that misses it is skipped."""
    try:
        return (yield)
    except MissingTool as missing:
        if missing.name == "iverilog":
            pytest.skip(str(missing))
        raise


def pytest_sessionfinish(session):
    """With SEAMFLOW_NO_SKIPS set, as in CI, a skipped test fails the run."""
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("SEAMFLOW_NO_SKIPS") and terminal and terminal.stats.get("skipped"):
        terminal.write_line("\nTests were skipped, which SEAMFLOW_NO_SKIPS forbids.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
