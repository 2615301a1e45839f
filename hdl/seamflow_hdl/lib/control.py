"""Small idioms that keep control logic shallow."""

from amaranth.hdl import Const, Module, Shape, Signal, Value


def delayed(m: Module, name: str, value: Value, bypass: bool = False) -> Value:
    """`value` a clock later, in a register with no reset; or at once, where a lean build bypasses it."""
    if bypass:
        return value
    register = Signal(value.shape(), name=name, reset_less=True)
    m.d.sync += register.eq(value)
    return register


def tally(m: Module, name: str, last_index: Value, step: Value, clear: Value) -> Signal:
    """A registered flag that is high on the last of every `last_index + 1` steps."""
    ahead = Signal(max(len(last_index), 1), name=f"{name}_ahead", reset_less=True)
    last = Signal(name=name, reset_less=True)
    with m.If(clear | step & last):
        m.d.sync += [ahead.eq(1), last.eq(last_index == 0)]
    with m.Elif(step):
        m.d.sync += [ahead.eq(ahead + 1), last.eq(ahead == last_index)]
    return last


class Settling:
    """Arithmetic on values that seldom change, with a register after each step and no handshakes.

    Whoever changes the inputs then waits for `settled`. Steps must be declared outside any `If` or state.
    """

    def __init__(self, m: Module, bypass: bool = False) -> None:
        self._m, self._bypass = m, bypass
        self._steps = 0

    def __call__(self, name: str, value: Value | int, shape: Shape | range | int | None = None) -> Value:
        value = Value.cast(value)
        shape = value.shape() if shape is None else Shape.cast(shape)
        if isinstance(value, Const):
            return Const(value.value, shape)
        self._steps += not self._bypass
        register = Signal(shape, name=name, reset_less=True)
        self._m.d["comb" if self._bypass else "sync"] += register.eq(value)
        return register

    def settled(self, waiting: Value) -> Value:
        """High once `waiting` has been high for a clock for each step, which no chain of steps can exceed."""
        left = Signal(range(-1, self._steps + 1), init=self._steps)
        with self._m.If(~waiting):
            self._m.d.sync += left.eq(left.init)
        with self._m.Elif(~left[-1]):
            self._m.d.sync += left.eq(left - 1)
        return left[-1]
