"""The accumulator machine that runs `program`, row by row, behind the pass engine's ports."""

from amaranth.hdl import Array, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.utils import ceil_log2

from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config
from seamflow_golden.spec.words import Words

from ..engine.ports import engine_signature
from . import program
from .assembler import Lane, Op, Port, Routine, Side, Word


class MicrocodedEngine(wiring.Component):
    """Gives the same results as `Engine`, in about 600 clocks a pixel and a seventh of the cells.

    An instruction takes three clocks, overlapped: it is fetched, its word is read or written, and it acts.
    """

    def __init__(self, config: Config) -> None:
        if not config.chip or config.hardware.median:
            raise InputError("this part has room only for the chip model, without a median")
        self.config, self.words = config, Words.of(config)
        self.phases = program.phases(config.hardware.sweeps)
        self.routines = {phase.routine: Routine(program.SCRATCH) for phase in self.phases}
        for write, code in self.routines.items():
            write(code, self.words)
        super().__init__(engine_signature(config))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        job, phases, inputs = self.job.payload, self.phases, (self.first, self.second, self.prior)
        phase = Signal(range(len(phases)))
        newest = Signal(range(self.config.hardware.max_height + phases[-1].lag + 1))
        pair = Signal(ceil_log2(self.config.hardware.strip // 2))
        y, lane, last_column = Signal(signed(len(newest) + 1)), Signal(), Signal.like(job.columns)
        lanes = {"left": 0, "right": 1, "red": y[0], "black": ~y[0]}
        m.d.sync += [
            y.eq(newest - Array(each.lag for each in phases)[phase]),
            last_column.eq(job.columns - 1),
        ]
        m.d.comb += lane.eq(Array(lanes[each.pixel] for each in phases)[phase])

        # A row of odd width ends in a pixel that is computed like any other, but has no links.
        x = Cat(lane, pair)
        within = {
            Side.WEST: x != 0,
            Side.EAST: x < last_column,
            Side.NORTH: y != 0,
            Side.SOUTH: y + 1 != job.height,
        }
        has = {side: Signal(name=f"has_{side.name.lower()}") for side in within}
        m.d.sync += [has[side].eq(inside & (x <= last_column)) for side, inside in within.items()]
        counter, running, ends = self._processor(m, x, y, has)

        takes, gives = phase == 0, phase == len(phases) - 1
        with m.If(self.result.ready):
            m.d.sync += self.result.valid.eq(0)
        with m.FSM():
            with m.State("idle"), m.If(self.job.valid):
                m.d.sync += newest.eq(0)
                m.next = "find row"
            with m.State("find row"):
                m.next = "start pixel"
            with m.State("start pixel"):
                m.d.sync += counter.eq(Array(self._entry(each) for each in phases)[phase])
                with m.If((y < 0) | (y >= job.height)):
                    m.next = "next phase"
                with m.Elif(Mux(takes, Cat(source.valid for source in inputs).all(), ~self.result.valid)):
                    m.next = "run"
            with m.State("run"):
                m.d.sync += [counter.eq(counter + 1), running.eq(~ends)]
                with m.If(ends):
                    m.d.comb += [source.ready.eq(takes) for source in inputs]
                    m.d.sync += pair.eq(pair + 1)
                    with m.If(gives):
                        m.d.sync += self.result.valid.eq(1)
                    m.next = "start pixel"
                    with m.If(pair == last_column[1:]):
                        m.next = "next phase"
            with m.State("next phase"):
                m.d.sync += [pair.eq(0), phase.eq(Mux(gives, 0, phase + 1)), newest.eq(newest + gives)]
                m.next = "find row"
                with m.If(gives & (y + 1 == job.height)):
                    m.next = "finish"
            with m.State("finish"), m.If(~self.result.valid):
                m.d.comb += self.job.ready.eq(1)
                m.next = "idle"
        return m

    def _entry(self, phase: program.Phase) -> int:
        earlier = list(self.routines.values())[: list(self.routines).index(phase.routine)]
        return sum(len(code.instructions) for code in earlier)

    def _ports(self, has: dict[Side, Signal]) -> dict[str, Value]:
        """The signals that the program names. Those that it writes start with `new_`."""
        controls, prior, result = self.job.payload.controls, self.prior.payload, self.result.payload
        ports = {name: controls[name] for name in controls.shape().members}
        for lane in range(2):
            ports |= {f"first{lane}": self.first.payload[lane], f"second{lane}": self.second.payload[lane]}
            ports |= {f"{part}{lane}": prior.flow[lane][part] for part in "uv"}
            ports |= {f"new_{part}{lane}": result.flow[lane][part] for part in "uv"}
            ports |= {f"new_{part}{lane}": result.marks[lane][part] for part in ("lines", "confidence")}
        for side, present in has.items():
            ports[f"has{side}"] = present
            ports[f"state{side}"] = prior.state.word_select(side, self.words.line_bits).as_signed()
            ports[f"new_state{side}"] = result.state.word_select(side, self.words.line_bits)
        return ports

    def _rom(self) -> tuple[Memory, list[str], int]:
        """The program, the ports in the order of their numbers, and how many words each pixel needs."""
        operands = [operand for code in self.routines.values() for _, operand in code.instructions]
        ports = sorted({operand.name for operand in operands if isinstance(operand, Port)})
        rows = []
        for code in self.routines.values():
            for op, operand in code.instructions:
                if isinstance(operand, Word):
                    row = {"word": 1, "number": operand.index, "side": operand.side, "lane": operand.lane}
                elif isinstance(operand, Port):
                    row = {"port": 1, "number": ports.index(operand.name)}
                else:
                    row = {"number": operand}
                rows.append(row | {"op": op})
            rows[-1]["last"] = 1
        number = signed(1 + max(abs(row["number"]) for row in rows).bit_length())
        fields = {"op": Op, "side": Side, "lane": Lane, "word": 1, "port": 1, "last": 1, "number": number}
        words = 1 + max(operand.index for operand in operands if isinstance(operand, Word))
        return Memory(shape=data.StructLayout(fields), depth=len(rows), init=rows), ports, words

    def _processor(
        self, m: Module, x: Value, y: Value, has: dict[Side, Signal]
    ) -> tuple[Signal, Signal, Value]:
        """Returns the program counter, a flag to set once it has been fetched from, and the routine's end."""
        shape = signed(program.word_bits(self.words))
        rom, names, words = self._rom()
        m.submodules.program = rom
        fetch, running = rom.read_port(), Signal()
        instruction = fetch.data
        stores = running & (instruction.op == Op.STORE)

        def goes(side: Side) -> Value:
            return (instruction.side == side) & has[side]

        # The rows in use form a ring: those that the phases work on, and one above.
        row = (y + goes(Side.SOUTH) - goes(Side.NORTH))[: ceil_log2(self.phases[-1].lag + 2)]
        column = (x + goes(Side.EAST) - goes(Side.WEST))[: len(x)]
        lane = Mux(instruction.lane == Lane.SAME, column[0], instruction.lane[0])
        address = Cat(lane, column[1:], row, instruction.number[: ceil_log2(words)])
        depth = words << len(column) + len(row)
        m.submodules.rows = ram = Memory(shape=shape, depth=depth, init=[], attrs={"ram_style": "huge"})
        write, read = ram.write_port(), ram.read_port()

        # A store takes what the accumulator is about to be, so it can follow straight on.
        accumulator, outcome = Signal(shape, reset_less=True), Signal(shape)
        m.d.comb += [write.addr.eq(address), write.data.eq(outcome), write.en.eq(stores & instruction.word)]
        m.d.comb += [read.addr.eq(address), read.en.eq(~write.en)]
        op, from_ram, literal = Signal(Op), Signal(), Signal(shape, reset_less=True)
        m.d.sync += [op.eq(instruction.op), from_ram.eq(instruction.word), literal.eq(instruction.number)]
        ports = self._ports(has)
        with m.If(running & instruction.port), m.Switch(instruction.number[: ceil_log2(len(names))]):
            for number, name in enumerate(names):
                with m.Case(number):
                    m.d.sync += (
                        ports[name].eq(outcome) if name.startswith("new_") else literal.eq(ports[name])
                    )

        operand = Signal(shape)
        m.d.comb += operand.eq(Mux(from_ram, read.data, literal))
        m.d.comb += outcome.eq(_act(op, accumulator, operand))
        m.d.sync += accumulator.eq(outcome)
        return fetch.addr, running, running & instruction.last


def _act(op: Value, a: Value, x: Value) -> Value:
    bits, difference = len(a), a - x
    under = difference[-1]
    octave = Value.cast(0)
    for place in range(1, bits - 1):
        octave = Mux(a[place], place, octave)
    outcomes = {
        Op.LOAD: x,
        Op.STORE: a,
        Op.ADD: a + x,
        Op.SUBTRACT: difference,
        Op.MULTIPLY: a.as_unsigned() * x.as_unsigned(),
        Op.SHIFT: a >> x[: ceil_log2(bits)],
        Op.LEAST: Mux(under, a, x),
        Op.MOST: Mux(under, x, a),
        Op.EXCEEDS: ~under & (a != x),
        Op.MAGNITUDE: a ^ a[-1].replicate(bits),
        Op.OCTAVE: octave,
        Op.DIVIDE: Cat(~under, Mux(under, a, difference)),
    }
    return Array(outcomes[each][:bits] for each in Op)[op]
