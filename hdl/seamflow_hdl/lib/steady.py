"""Settings, and other values that do not change during a job."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

from .control import delayed
from .pipeline import Pipeline, Timed


class Steady:
    """Steady values as attributes, as in `controls.bias`."""

    def __init__(self, find: Callable[[str], Timed]) -> None:
        self._find = cache(find)

    @classmethod
    def of(cls, values: Mapping[str, Timed]) -> Steady:
        return cls(values.__getitem__)

    def copied_into(self, pipeline: Pipeline) -> Steady:
        """A registered copy, so that no net has to cross the chip in one clock. Only what is read is built."""

        def copy(name: str) -> Timed:
            source = self._find(name)
            register = delayed(pipeline.m, name, source.value)
            register.attrs["format"] = str(source.range)
            return replace(pipeline.steady(register), range=source.range)

        return Steady(copy)

    def __getattr__(self, name: str) -> Timed:
        return self._find(name)
