"""Settings, and other values that do not change during a job."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

from .control import delayed
from .pipeline import Pipeline, Timed
from .records import leaves, with_leaves


def copied[T](values: T, pipeline: Pipeline, name: str) -> T:
    """A steady value or a record of them, in registers beside the logic of `pipeline`."""

    def copy(path: str, source: Timed) -> Timed:
        register = delayed(pipeline.m, path, source.value)
        register.attrs["format"] = str(source.range)
        return replace(pipeline.steady(register), range=source.range)

    return with_leaves(values, (copy(path, source) for path, source in leaves(values, name).items()))


class Steady:
    """Steady values as attributes, as in `controls.bias`."""

    def __init__(self, find: Callable[[str], Timed]) -> None:
        self._find = cache(find)

    @classmethod
    def of(cls, values: Mapping[str, Timed]) -> Steady:
        return cls(values.__getitem__)

    def copied_into(self, pipeline: Pipeline) -> Steady:
        """A registered copy, so that no net has to cross the chip in one clock. Only what is read is built."""
        return Steady(lambda name: copied(self._find(name), pipeline, name))

    def __getattr__(self, name: str) -> Timed:
        return self._find(name)
