"""What a configuration's engine costs, counted from the design itself without synthesis."""

import gc
import warnings

from amaranth.hdl import Module, UnusedElaboratable

from seamflow_golden.spec.config import Config

from ..lib.pipeline import Cost
from . import Engine


def cost(config: Config) -> Cost:
    with warnings.catch_warnings(action="ignore", category=UnusedElaboratable):
        built = Engine(config).build(Module())
        gc.collect()  # Amaranth complains of a design that is dropped unused, so drop it here.
    return built
