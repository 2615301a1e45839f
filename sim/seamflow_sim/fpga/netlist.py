"""Changes to a flat netlist in Yosys's JSON, where a net is a number and a constant is a string."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

Module = dict[str, Any]
Cell = dict[str, Any]

_BLOCKS = {"MULT18X18D", "DP16KD", "SB_MAC16", "SB_RAM40_4K", "SB_SPRAM256KA"}
_LARGE_RESET = 3000
_RESET_BRANCH = 64


def name_cells(module: Module) -> None:
    """Name each flip-flop after its register, and logic after the nearest one that it feeds, plus `~N`."""
    registers = {
        net: f"{name}[{index}]"
        for name, wire in module["netnames"].items()
        for index, net in enumerate(wire["bits"])
        if not wire["hide_name"]
    }
    cells = {name: cell for name, cell in module["cells"].items() if cell["type"] != "$scopeinfo"}
    drivers = {net: name for name, cell in cells.items() for net in _nets(cell, "output")}
    names = {
        name: re.sub(r"\$flatten|\\", "", name) for name, cell in cells.items() if cell["type"] in _BLOCKS
    }
    for name, cell in cells.items():
        if "FF" in cell["type"] and (register := registers.get(cell["connections"]["Q"][0])):
            names[name] = register
    queue = list(names)
    for name in queue:
        for net in _nets(cells[name], "input"):
            if (driver := drivers.get(net)) and driver not in names:
                names[driver] = f"{names[name].partition('~')[0]}~{len(names)}"
                queue.append(driver)
    module["cells"] = {}
    for name, cell in cells.items():
        readable = names.get(name, name)
        module["cells"][name if readable in module["cells"] else readable] = cell
    # nextpnr names a clock after its net. Other nets' names would only make the file larger.
    module["netnames"] = {
        name: wire for name, wire in module["netnames"].items() if name in module["ports"] or _is_clock(name)
    }


def _is_clock(name: str) -> bool:
    """LiteX calls the clock of each domain `DOMAIN_clk`."""
    return re.fullmatch(r"\w+_clk", name) is not None


def _nets(cell: Cell, direction: str) -> list[int]:
    pins = [nets for pin, nets in cell["connections"].items() if cell["port_directions"][pin] == direction]
    return [net for nets in pins for net in nets if isinstance(net, int)]


def pack_multiplier_registers(module: Module) -> None:
    """Move the flip-flops on either side of an ECP5 multiplier into the block, which Yosys does not do.

    The long wires to and from a multiplier then do not share a cycle with the multiplication.
    Only flip-flops with no enable or reset move; the operands' only together, for nextpnr to time them.
    """
    cells = module["cells"]
    plain = {cell["connections"]["Q"][0]: name for name, cell in cells.items() if _is_plain_flip_flop(cell)}
    multipliers = [cell for cell in cells.values() if cell["type"] == "MULT18X18D"]
    copied = set()
    for multiplier in multipliers:
        pins = multiplier["connections"]
        operands = {
            pin: net for pin, (net,) in pins.items() if re.fullmatch(r"[AB]\d+", pin) and isinstance(net, int)
        }
        if operands and all(net in plain for net in operands.values()):
            for pin, net in operands.items():
                flip_flop = cells[plain[net]]["connections"]
                pins[pin] = flip_flop["DI"]
                copied.add(net)
            _register(multiplier, flip_flop["CLK"], "INPUTA", "INPUTB")

    loads = _loads(module)
    for net in copied - loads.keys():
        del cells[plain.pop(net)]

    loads = _loads(module)
    movable = set(plain.values())
    for multiplier in multipliers:
        pins = multiplier["connections"]
        product = {pin: loads[net] for pin, (net,) in pins.items() if pin.startswith("P") and net in loads}
        if product and all(len(names) == 1 and names[0] in movable for names in product.values()):
            for pin, (name,) in product.items():
                flip_flop = cells.pop(name)["connections"]
                pins[pin] = flip_flop["Q"]
            _register(multiplier, flip_flop["CLK"], "OUTPUT")

    if clocked := [multiplier for multiplier in multipliers if "CLK0" in multiplier["connections"]]:
        _tie_resets_and_enables(module, clocked)


def drop_unused_carries(module: Module) -> None:
    """Disconnect the carry out of each ECP5 chain if nothing reads it. nextpnr would spend two LUTs on it."""
    loads = _loads(module)
    for cell in module["cells"].values():
        if cell["type"] == "CCU2C" and cell["connections"]["COUT"][0] not in loads:
            cell["connections"]["COUT"] = ["x"]


def branch_large_resets(module: Module) -> None:
    """Drive an ECP5 reset that has thousands of flip-flops through buffers, each for a few neighbours.

    When nextpnr's router needs one wire of a net for another, it routes everything behind that wire again. In a
    nearly full part it never finishes a net this large. Flip-flops whose names are close lie close together.
    """
    cells = module["cells"]
    served = defaultdict(list)
    for name in sorted(cells):
        if cells[name]["type"] == "TRELLIS_FF":
            (reset,) = cells[name]["connections"].get("LSR", ["0"])
            served[reset].append(name)

    fresh = _fresh_nets(module)
    for reset, names in served.items():
        if isinstance(reset, int) and len(names) >= _LARGE_RESET:
            for first in range(0, len(names), _RESET_BRANCH):
                branch = next(fresh)
                cells[f"{names[first]}~reset"] = _lut("10" * 8, reset, branch)
                for name in names[first : first + _RESET_BRANCH]:
                    cells[name]["connections"]["LSR"] = [branch]


def _lut(table: str, source: int | str, result: int) -> Cell:
    """An ECP5 LUT with `source` at its lowest input. The last digit of `table` is for all inputs low."""
    return {
        "type": "LUT4",
        "parameters": {"INIT": table},
        "port_directions": dict.fromkeys("ABCD", "input") | {"Z": "output"},
        "connections": {"A": [source], "B": ["0"], "C": ["0"], "D": ["0"], "Z": [result]},
    }


def _is_plain_flip_flop(cell: Cell) -> bool:
    if cell["type"] != "TRELLIS_FF":
        return False
    modes = [cell["parameters"][name].strip() for name in ("CEMUX", "CLKMUX", "REGSET")]
    return modes == ["1", "CLK", "RESET"] and cell["connections"]["LSR"] == ["0"]


def _loads(module: Module) -> dict[int, list[str | None]]:
    """The cells that read each net, once for each pin. None is a port."""
    loads: dict[int, list[str | None]] = defaultdict(list)
    for name, cell in module["cells"].items():
        for net in _nets(cell, "input"):
            loads[net].append(name)
    for port in module["ports"].values():
        for net in port["bits"]:
            loads[net].append(None)
    return dict(loads)


def _register(multiplier: Cell, clock: list[int], *registers: str) -> None:
    multiplier["parameters"] |= {f"REG_{register}_CLK": "CLK0" for register in registers}
    _connect(multiplier, "CLK0", clock)


def _connect(cell: Cell, input_pin: str, nets: list[int]) -> None:
    cell["connections"][input_pin] = nets
    cell["port_directions"][input_pin] = "input"


def _tie_resets_and_enables(module: Module, multipliers: list[Cell]) -> None:
    """Hold all four resets of these multipliers low, and all four enables high.

    Each register selects one of the four. At some sites nextpnr does not write the selection, which then
    stays at the fourth. It also merges pins that share a net, and leaves the rest open. So a plain constant
    will not do, and each pin has a constant LUT of its own.
    """
    fresh = _fresh_nets(module)
    levels = {f"RST{index}": "0" for index in range(4)} | {f"CE{index}": "1" for index in range(4)}
    for pin, level in levels.items():
        net = next(fresh)
        module["cells"][f"multipliers.{pin}"] = _lut(level * 16, "0", net)
        for multiplier in multipliers:
            _connect(multiplier, pin, [net])


def _fresh_nets(module: Module) -> Iterator[int]:
    used = [net for cell in module["cells"].values() for nets in cell["connections"].values() for net in nets]
    used += [
        net for wire in (*module["ports"].values(), *module["netnames"].values()) for net in wire["bits"]
    ]
    return itertools.count(1 + max(net for net in used if isinstance(net, int)))


def enclose(module: Module) -> None:
    """Put an ECP5 flip-flop behind every port but the clock, so that a core needs no pins to be routed.

    Those at the inputs form a shift register from one pin. As this follows synthesis, and nextpnr removes
    nothing, all of the design's logic stays, and every path through a port is timed.
    """
    ports = module["ports"]
    fresh = _fresh_nets(module)
    clock = ports.pop("clk")
    chain = next(fresh)
    module["ports"] = {"clk": clock, "serial": {"direction": "input", "bits": [chain]}}
    module["netnames"] = {"clk": module["netnames"]["clk"]}
    for name, port in ports.items():
        for index, net in enumerate(port["bits"]):
            if port["direction"] == "input":
                source, sink, chain = chain, net, net
            else:
                source, sink = net, next(fresh)
            module["cells"][f"port.{name}[{index}]"] = {
                "type": "TRELLIS_FF",
                "parameters": {"CEMUX": "1 ", "GSR": "DISABLED"},
                "port_directions": {"CLK": "input", "DI": "input", "Q": "output"},
                "connections": {"CLK": clock["bits"], "DI": [source], "Q": [sink]},
            }
