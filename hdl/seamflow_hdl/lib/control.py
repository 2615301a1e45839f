"""The delay, the counter, and slow arithmetic: small idioms that keep control logic shallow."""

from contextlib import nullcontext
from typing import Any

from amaranth.hdl import Const, Module, Mux, Shape, Signal, Value


def delayed(m: Module, name: str, value: Any, clocks: int = 1, *, enable: Value | None = None) -> Any:
    """`value` as it was `clocks` clocks ago, in registers with no reset. A record stays a record.

    The last register is called `name`, and those before it `name_1`, `name_2` and so on. With `enable`,
    only the clocks in which it is high count.
    """
    for stage in range(1, clocks + 1):
        register = Signal(value.shape(), name=name if stage == clocks else f"{name}_{stage}", reset_less=True)
        with nullcontext() if enable is None else m.If(enable):
            m.d.sync += register.eq(value)
        value = register
    return value


class Counter:
    """Counts from `first` to `last`, moving on in each clock in which `step` is high, and then starts again.

    `at_last` is a register, high while the count is `last`, so logic that depends on it starts from a
    flip-flop. The counter has no reset: `clear` puts it at `first`, and wins over `step`. `last` must hold
    from the final clock of `clear` until the counting is over.
    """

    def __init__(
        self, m: Module, name: str, *, last: Value | int, step: Value, clear: Value, first: int = 0
    ) -> None:
        last = Value.cast(last)
        self.at_last = Signal(name=f"at_last_{name}", reset_less=True)
        # Holding the count plus one lets the comparison be made a step early.
        upcoming = Signal(max(len(last), 1), name=f"next_{name}", reset_less=True)
        with m.If(clear | (step & self.at_last)):
            m.d.sync += [upcoming.eq(first + 1), self.at_last.eq(last == first)]
        with m.Elif(step):
            m.d.sync += [upcoming.eq(upcoming + 1), self.at_last.eq(upcoming == last)]


def tally(m: Module, count: Signal, *, up: Value, down: Value) -> None:
    """Make `count` follow how many things are inside something, as at most one enters and one leaves a clock."""
    with m.If(up != down):
        m.d.sync += count.eq(count + Mux(up, 1, -1))


class Settling:
    """Arithmetic on values that seldom change, with a register after each step and no handshakes.

    Whoever changes the inputs then waits for `settled`. Steps must be declared outside any `If` or state.
    """

    def __init__(self, m: Module) -> None:
        self._m = m
        self._steps = 0

    def __call__(self, name: str, value: Value | int, shape: Shape | range | int | None = None) -> Value:
        """One step: `value` in a register called `name`, which keeps the low bits that `shape` holds."""
        value = Value.cast(value)
        shape = value.shape() if shape is None else Shape.cast(shape)
        if isinstance(value, Const):
            return Const(value.value, shape)
        self._steps += 1
        register = Signal(shape, name=name, reset_less=True)
        self._m.d.sync += register.eq(value)
        return register

    def settled(self, waiting: Value) -> Value:
        """High once `waiting` has been high for a clock for each step, which no chain of steps can exceed."""
        clocks_to_settle = Signal(range(-1, self._steps + 1), init=self._steps)
        with self._m.If(~waiting):
            self._m.d.sync += clocks_to_settle.eq(self._steps)
        with self._m.Elif(~clocks_to_settle[-1]):
            self._m.d.sync += clocks_to_settle.eq(clocks_to_settle - 1)
        return clocks_to_settle[-1]
