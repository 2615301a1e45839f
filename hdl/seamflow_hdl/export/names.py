"""Replaces the numbers that Amaranth gives to nameless wires with names that say what each wire is for.

| Amaranth's name | Becomes        | What it is                                           |
|-----------------|----------------|------------------------------------------------------|
| `$175`          | `excess_next`  | what the register `excess` takes at the next clock   |
| `$174`          | `excess_expr1` | a step of the expression that leads to `excess`      |
| `valid$12`      | `valid_2`      | the second signal of that name in its module         |
"""

import re
from collections import Counter, deque
from dataclasses import dataclass, field

STEP_SUFFIX = r"_(?:expr|next)(?:_?\d+)?"
"""A regular expression for the end of the names that are made for nameless wires."""

_MODULE = re.compile(r"^module (\S+)\n.*?^end\n", re.MULTILINE | re.DOTALL)
_WIRE = re.compile(r"^  wire (.*?) ?(\S+)$", re.MULTILINE)
_BLOCK = re.compile(r"^  (cell|process) (\S+)(.*?)^  end$", re.MULTILINE | re.DOTALL)
_CELL_PORT = re.compile(r"^(    connect )(\S+) (.*)$", re.MULTILINE)
_IDENTIFIER = re.compile(r"(?<!\S)[\\$]\S+")
_NAMELESS = re.compile(r"\$\d+|\\port\$.*|\\\$signal.*")
_OUTPUT_PORTS = {"\\Y", "\\Q"}


@dataclass
class _Module:
    wires: list[str]
    outputs: set[str]
    """The wires that are output ports."""
    sources: dict[str, list[str]] = field(default_factory=dict)
    """For each wire, the wires that its logic reads."""
    register_inputs: set[str] = field(default_factory=set)


def with_telling_names(design: str) -> str:
    """The same RTLIL design, with no dollar sign in any wire's name."""
    texts = {found[1]: found[0] for found in _MODULE.finditer(design)}
    modules = {name: _declared(text) for name, text in texts.items()}
    for name, text in texts.items():
        _trace(modules[name], text, modules)
    names = {name: _new_names(module) for name, module in modules.items()}
    return _MODULE.sub(lambda found: _renamed(found[0], names[found[1]], names), design)


def _declared(text: str) -> _Module:
    declarations = _WIRE.findall(text)
    outputs = {wire for options, wire in declarations if "output" in options}
    return _Module([wire for _, wire in declarations], outputs)


def _trace(module: _Module, text: str, modules: dict[str, _Module]) -> None:
    """Note which wires feed which. The inputs of a memory or a submodule feed a stand-in for that port."""
    for kind, what, body in _BLOCK.findall(text):
        if kind == "process":
            targets = re.findall(r"assign (\S+)", body)
            module.sources |= dict.fromkeys(targets, _IDENTIFIER.findall(body))
            continue
        connected = {port: _IDENTIFIER.findall(wires) for _, port, wires in _CELL_PORT.findall(body)}
        if what in modules or what.startswith("$mem"):
            owner = re.search(r'MEMID "\\\\(.*)"', body) or re.match(r" \\(\S+)", body)
            assert owner is not None
            for port, wires in connected.items():
                stand_in = "input" if _NAMELESS.fullmatch(port) else _plain(port).lower()
                module.sources.setdefault(f"\\{owner[1]}_{stand_in}", []).extend(wires)
            continue
        inputs = [wire for port, wires in connected.items() if port not in _OUTPUT_PORTS for wire in wires]
        for port in _OUTPUT_PORTS & connected.keys():
            module.sources |= dict.fromkeys(connected[port], inputs)
        if what == "$dff":
            module.register_inputs.update(connected["\\D"])
    for target, source in re.findall(r"^  connect (\S+) (.*)$", text, re.MULTILINE):
        module.sources.setdefault(target, []).extend(_IDENTIFIER.findall(source))


def _new_names(module: _Module) -> dict[str, str]:
    """Walk back from each named wire, so that a nameless one is called after the nearest wire that it feeds."""
    nameless = {wire for wire in module.wires if _NAMELESS.fullmatch(wire)}
    feeds = {wire: _plain(wire) for wire in module.sources if wire not in nameless}
    queue = deque(feeds)
    while queue:
        wire = queue.popleft()
        for source in module.sources.get(wire, ()):
            if source in nameless and source not in feeds:
                feeds[source] = feeds[wire]
                queue.append(source)

    taken = {wire[1:] for wire in module.wires if "$" not in wire}
    steps: Counter[str] = Counter()
    names = {}
    for wire in (wire for wire in module.wires if "$" in wire):
        stem = feeds.get(wire, "output" if wire in module.outputs else "unused")
        if wire not in nameless:
            wanted = _plain(wire)
        elif wire in module.register_inputs:
            wanted = f"{stem}_next"
        else:
            steps[stem] += 1
            wanted = f"{stem}_expr{steps[stem]}"
        name, count = wanted, 1
        while name in taken:
            count += 1
            name = f"{wanted}_{count}"
        taken.add(name)
        names[wire] = f"\\{name}"
    return names


def _plain(wire: str) -> str:
    """A wire's name without the marks that Amaranth adds to it."""
    return re.sub(r"\$\d+", "", wire[1:]).replace("$signature", "port").replace("$", "")


def _renamed(text: str, own: dict[str, str], names: dict[str, dict[str, str]]) -> str:
    """One module's text with its wires renamed, and also the ports of its submodules."""
    lines = []
    ports: dict[str, str] = {}
    for line in text.splitlines(keepends=True):
        if line.startswith("  cell "):
            ports = names.get(line.split()[1], {})
        elif connection := _CELL_PORT.match(line):
            start, port, wires = connection.groups()
            line = f"{start}{ports.get(port, port)} {_substituted(wires, own)}\n"
        elif line.lstrip().startswith(("wire", "connect", "assign", "switch")):
            line = _substituted(line, own)
        lines.append(line)
    return "".join(lines)


def _substituted(text: str, names: dict[str, str]) -> str:
    return _IDENTIFIER.sub(lambda found: names.get(found[0], found[0]), text)
