"""A pipeline with one beat for each job, which works out the job's steady values before its first pixel."""

from dataclasses import replace

from amaranth.hdl import Module, Signal, Value

from .pipeline import FOREVER, Cost, Pipeline, Timed, resize
from .ranges import Range
from .records import each, leaves

INTERVAL = 8
"""Jobs are much further apart than this. It is long enough for `fold` to share a circuit among four uses."""


class Setup(Pipeline):
    """`arrived` is a pulse for each job. Whoever starts the job must wait `clocks` clocks after it."""

    def __init__(self, parent: Module, arrived: Value, cost: Cost) -> None:
        parent.submodules.setup = m = Module()
        super().__init__(m, arrived, INTERVAL, cost)
        self.frugal = False
        self.clocks = 0

    def read[T](self, values: T) -> T:
        """Steady values as this pipeline's own, so that what is made from them can be registered here."""
        return each(lambda value: replace(value, pipeline=self, until=FOREVER - 1, delays=[]), values)

    def kept[T](self, values: T) -> T:
        """Values that this pipeline has just registered, as steady values. They hold until the next job."""
        self.clocks = max(self.clocks, *(value.time for value in leaves(values).values()))
        return each(lambda value: replace(self.steady(value.value), range=value.range), values)

    def memory(self, name: str, holds: Range) -> Timed:
        """A register that outlives a job. It has no reset."""
        register = Signal(holds.shape, name=name, reset_less=True, attrs={"format": str(holds)})
        return self.read(replace(self.steady(register), range=holds))

    def stored[T](self, memories: T, values: T, when: Timed) -> T:
        """Write `values` to `memories`, all on one clock, if `when` holds. Gives the memories after that."""
        time = max(value.time for value in (when, *leaves(values).values()))
        enable = self.valid(time) & when.at(time).value

        def store(memory: Timed, value: Timed) -> Timed:
            assert value.range | memory.range == memory.range and value.fraction == memory.fraction
            code = resize(value.at(time).value, memory.range.shape)
            with self.m.If(enable):
                self.m.d.sync += memory.value.eq(code)
            return replace(memory, time=time + 1, delays=[])

        return each(store, memories, values)
