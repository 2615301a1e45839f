"""Elaborates a component into Yosys's own format, RTLIL."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from amaranth.back import rtlil as rtlil_backend
from amaranth.hdl import Fragment, Signal, Value
from amaranth.hdl._dsl import FSM
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring


def ports(component: wiring.Component) -> dict[str, tuple[Signal, wiring.Flow]]:
    """The ports by their Verilog names, so `first.valid` is `first_valid`. Clock and reset are not listed."""
    return {
        "_".join(map(str, path)): (signal, member.flow)
        for path, member, value in component.signature.flatten(component)
        if isinstance(signal := Value.cast(value), Signal) and len(signal)
    }


@contextmanager
def garbage_kept() -> Iterator[None]:
    """A design is millions of live objects. Searching them for garbage would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@garbage_kept()
def rtlil(component: wiring.Component, name: str, platform: object = None) -> str:
    """The design, with the top module `name`."""
    directions = {wiring.In: PortDirection.Input, wiring.Out: PortDirection.Output}
    named = {port: (signal, directions[flow]) for port, (signal, flow) in ports(component).items()}
    fragment = Fragment.get(component, platform)
    _list_states(fragment)
    text, _ = rtlil_backend.convert_fragment(fragment, named, name, emit_src=False)
    return text


def _list_states(fragment: Fragment) -> None:
    """Give each state machine's register an attribute that says what its numbers mean."""
    for machine in fragment.generated.values():
        if isinstance(machine, FSM):
            states = (f"{number} {state}" for number, state in machine.decoding.items())
            machine.state.attrs["states"] = ", ".join(states)
    for subfragment, *_ in fragment.subfragments:
        _list_states(subfragment)
