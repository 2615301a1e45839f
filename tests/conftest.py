import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets; tests that ask for it are skipped without one."""
    if not os.environ.get("SEAMFLOW_DATA"):
        pytest.skip("SEAMFLOW_DATA is not set")
    return Path(os.environ["SEAMFLOW_DATA"])
