"""The top module's ports: grouped by bus, with the attributes from which Vivado infers each bus."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from amaranth.hdl import Shape, ShapeLike
from amaranth.lib import data, wiring

from .design import ports


@dataclass(frozen=True)
class _Bus:
    title: str
    interface: str
    """Its name in Vivado's catalogue."""
    parameters: str = ""


_STREAM, _MAPPED = "xilinx.com:interface:axis:1.0", "xilinx.com:interface:aximm:1.0"
_BUSES = {
    "s_axis": _Bus("AXI4-Stream: video in", _STREAM),
    "m_axis": _Bus("AXI4-Stream: results out", _STREAM),
    "s_axil": _Bus("AXI4-Lite: registers", _MAPPED, "PROTOCOL AXI4LITE"),
    "m_axi": _Bus("AXI4: memory", _MAPPED, "PROTOCOL AXI4"),
}
_CLOCK_AND_RESET = "clock and reset"


def with_grouped_ports(text: str, component: wiring.Component, name: str) -> str:
    """Rewrite the head of the module `name`, whose ports Yosys leaves in no useful order."""
    head = re.search(rf"^module {name}\((.*?)\);\n", text, re.MULTILINE | re.DOTALL)
    assert head is not None
    end = text.index("endmodule\n", head.end())
    body = text[head.end() : end]

    present = re.findall(r"\w+", head[1])
    groups = {_CLOCK_AND_RESET: [port for port in ("clk", "rst") if port in present]}
    for port in (port for port in ports(component) if port not in groups[_CLOCK_AND_RESET]):
        member = max((each for each in component.signature.members if port.startswith(each)), key=len)
        groups.setdefault(member if member != port else "other ports", []).append(port)

    declarations = []
    for group, members in groups.items():
        declarations.append(f"\n  // {_BUSES[group].title if group in _BUSES else group}\n")
        for port in members:
            declared = re.search(
                rf"^  (?:input|output) .*\b{port};\n(?:  (?:wire|reg) .*\b{port}\b.*\n)?", body, re.M
            )
            assert declared is not None
            body = body.replace(declared[0], "", 1)
            declarations += [f"  (* {attribute} *)\n" for attribute in _attributes(port, group, groups)]
            declarations.append(declared[0])

    listed = ",\n".join(f"  {port}" for members in groups.values() for port in members)
    return f"{text[: head.start()]}module {name}({listed.lstrip()});\n{''.join(declarations)}\n{body}{text[end:]}"


def _attributes(port: str, group: str, groups: dict[str, list[str]]) -> Iterator[str]:
    if group in _BUSES:
        bus = _BUSES[group]
        info = f"{bus.interface} {group} {port.removeprefix(f'{group}_').upper()}"
        parameters = bus.parameters if port == groups[group][0] else ""
    elif port == "clk":
        info = "xilinx.com:signal:clock:1.0 clk CLK"
        buses = ":".join(bus for bus in groups if bus in _BUSES)
        associated = [f"ASSOCIATED_BUSIF {buses}"] if buses else []
        associated += ["ASSOCIATED_RESET rst"] if "rst" in groups[group] else []
        parameters = ", ".join(associated)
    elif port == "rst":
        info, parameters = "xilinx.com:signal:reset:1.0 rst RST", "POLARITY ACTIVE_HIGH"
    elif port == "irq":
        info, parameters = "xilinx.com:signal:interrupt:1.0 irq INTERRUPT", "SENSITIVITY LEVEL_HIGH"
    else:
        return
    yield f'X_INTERFACE_INFO = "{info}"'
    if parameters:
        yield f'X_INTERFACE_PARAMETER = "{parameters}"'


def payload_notes(component: wiring.Component) -> Iterator[str]:
    """Lines that say which bits of a port hold which field."""
    for path, member, _ in component.signature.flatten(component):
        if isinstance(member.shape, data.Layout):
            yield ""
            yield "_".join(map(str, path))
            yield from _field_notes(member.shape, "", 0)


def _field_notes(shape: ShapeLike, name: str, offset: int) -> Iterator[str]:
    if isinstance(shape, data.Layout):
        for key, field in shape:
            part = f"[{key}]" if isinstance(key, int) else f".{key}"
            yield from _field_notes(field.shape, name + part, offset + field.offset)
    elif width := Shape.cast(shape).width:
        bits = f"[{offset + width - 1}:{offset}]"
        sign = ", signed" if Shape.cast(shape).signed else ""
        yield f"  {bits:10} {name.lstrip('.')}{sign}"
