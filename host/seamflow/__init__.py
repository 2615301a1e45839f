"""Dense optical flow and motion boundaries.

result = seamflow.estimate(first, second)
for result in seamflow.track("clip.mp4"): ...
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seamflow import datasets, scenes, vfc
    from seamflow.api import clean_flow, dynamics, estimate, track
    from seamflow.following import follow
    from seamflow.io.flow_files import read_flow, write_flow
    from seamflow.result import Result
    from seamflow_golden.errors import InputError, SeamflowError
    from seamflow_golden.spec.config import Config

__all__ = [
    "Config",
    "InputError",
    "Result",
    "SeamflowError",
    "clean_flow",
    "datasets",
    "dynamics",
    "estimate",
    "follow",
    "read_flow",
    "scenes",
    "track",
    "vfc",
    "write_flow",
]

# Names load on first use, so that the command line starts without NumPy.
_MODULES = ("datasets", "scenes", "vfc")
_HOMES = {
    "Config": "seamflow_golden.spec.config",
    "InputError": "seamflow_golden.errors",
    "SeamflowError": "seamflow_golden.errors",
    "Result": "seamflow.result",
    "clean_flow": "seamflow.api",
    "dynamics": "seamflow.api",
    "estimate": "seamflow.api",
    "track": "seamflow.api",
    "follow": "seamflow.following",
    "read_flow": "seamflow.io.flow_files",
    "write_flow": "seamflow.io.flow_files",
}


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return import_module(f"seamflow.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'seamflow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
