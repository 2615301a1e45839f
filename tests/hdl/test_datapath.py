"""The typed pipeline: formats, timing, casts, `fold` and `carry`, each against exact arithmetic in Python."""

import math
import operator
import re
import sys
from collections import defaultdict
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from amaranth.hdl import Module, Signal, signed, unsigned
from amaranth.sim import Simulator

from seamflow_golden.spec.config import Config
from seamflow_golden.spec.words import Word
from seamflow_hdl import blocks
from seamflow_hdl.engine.cost import cost
from seamflow_hdl.lib import casts
from seamflow_hdl.lib.arithmetic import absolute, logarithm, magnitude, reciprocal, times, total
from seamflow_hdl.lib.line_buffer import carry
from seamflow_hdl.lib.packing import pack, unpack
from seamflow_hdl.lib.pipeline import Pipeline, Timed, mux
from seamflow_hdl.lib.raster import Framing, Raster, raster_of
from seamflow_hdl.lib.records import Pair, Sides, leaves
from seamflow_hdl.lib.sharing import fold, multiplied
from seamflow_hdl.lib.window import rows

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")


class Rig:
    """A pipeline with two inputs: `a` in the format 3.2, and `b` in the format u1.3."""

    def __init__(self, interval=1):
        self.m, self.valid = Module(), Signal()
        self.m.d.sync += Signal(name="clocked").eq(1)
        self.pipeline = Pipeline(self.m, self.valid, interval)
        self.a = self.pipeline.tap(Signal(signed(5), name="a"), fraction=2)
        self.b = self.pipeline.tap(Signal(unsigned(4), name="b"), fraction=3)

    def run(self, result, cases):
        """The result for each (a, b), as exact numbers. Between beats the inputs hold other values."""
        done, got = self.pipeline.valid(result.time), []

        async def drive(context):
            interval = self.pipeline.interval
            for clock in range(len(cases) * interval + result.time + 1):
                beat, phase = divmod(clock, interval)
                a, b = cases[beat % len(cases)]
                context.set(self.valid, phase == 0 and beat < len(cases))
                context.set(self.a.value, int(a * 4) if phase == 0 else 7)
                context.set(self.b.value, int(b * 8) if phase == 0 else 5)
                if context.get(done):
                    got.append(context.get(result.value))
                await context.tick()

        simulate(self.m, drive)
        assert all(result.range.low <= code <= result.range.high for code in got)
        return [code / Fraction(2) ** result.fraction for code in got]


def simulate(m, drive):
    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(drive)
    simulator.run()


EVERY_CASE = [(Fraction(a, 4), Fraction(b, 8)) for a in range(-16, 16) for b in range(16)]


def down(number, fraction):
    return Fraction(math.floor(number * 2**fraction), 2**fraction)


CIRCUITS = {
    "sum": (operator.add, operator.add),
    "difference": (lambda a, b: b - a / 4, lambda a, b: b - a / 4),
    "constants": (lambda a, b: 1.5 - 4 * a + b, lambda a, b: 1.5 - 4 * a + b),
    "comparison": (lambda a, b: (a < b) & (a >= -1) | (b > 1.5), lambda a, b: -1 <= a < b or b > 1.5),
    "mux": (lambda a, b: mux(a < 0, b, a), lambda a, b: b if a < 0 else a),
    "times": (lambda a, b: times(a, 11, "eleven"), lambda a, b: 11 * a),
    "total": (lambda a, b: total([a, b, b], "sum"), lambda a, b: a + 2 * b),
    "products": (lambda a, b: multiplied(a * b + b * b - a * a, "sum"), lambda a, b: a * b + b * b - a * a),
    "magnitude": (lambda a, b: magnitude(a), lambda a, b: abs(a) - Fraction(a < 0, 4)),
    "absolute": (lambda a, b: absolute(a - b), lambda a, b: abs(a - b)),
    "floored": (lambda a, b: casts.floored(a + b, 1), lambda a, b: down(a + b, 1)),
    "ceiled": (lambda a, b: casts.ceiled(a + b, 1), lambda a, b: -down(-a - b, 1)),
    "towards_zero": (lambda a, b: casts.towards_zero(a - b, 0), lambda a, b: int(a - b)),
    "nearest": (lambda a, b: casts.rounded(a + b, 1, 1), lambda a, b: down(a + b + Fraction(1, 4), 1)),
    "truncated": (lambda a, b: casts.rounded(a + b, 1, 0), lambda a, b: down(a + b, 1)),
    "halved": (
        lambda a, b: casts.halved(a, casts.floored(2 * b, 0)),
        lambda a, b: down(a / 2 ** int(2 * b), 2),
    ),
    "saturated": (lambda a, b: casts.saturated(a - b, Word(3, 5)), lambda a, b: min(max(a - b, -2), 1.875)),
    "clamped": (lambda a, b: casts.clamped(a + b, -1.25, 2.5), lambda a, b: min(max(a + b, -1.25), 2.5)),
    "clamped_at_zero": (lambda a, b: casts.clamped(a, 0, 1.75), lambda a, b: min(max(a, 0), 1.75)),
    "fraction_part": (lambda a, b: casts.fraction_part(a), lambda a, b: a % 1),
    "reciprocal": (
        lambda a, b: reciprocal(b + 1, 6, "inverse"),
        lambda a, b: Fraction(math.ceil(64 / (b + 1)) - 1, 64),
    ),
    "logarithm": (
        lambda a, b: logarithm(b + 0.125, 2, "log"),
        lambda a, b: (octave := math.frexp(b + 0.125)[1] - 1) + down((b + Fraction(1, 8)) / 2**octave - 1, 2),
    ),
}


@pytest.mark.parametrize("name", CIRCUITS)
def test_a_circuit_gives_the_exact_number_within_its_derived_range(name):
    circuit, exact = CIRCUITS[name]
    rig = Rig()
    with casts.claims_checked():
        result = circuit(rig.a, rig.b)
    assert rig.run(result, EVERY_CASE) == [exact(a, b) for a, b in EVERY_CASE]


def test_a_result_is_just_wide_enough():
    rig = Rig()
    a, b = rig.a, rig.b
    results = a + b, b + b, a / 8, multiplied(a * b, "product"), casts.clamped(a, low=0)
    assert [str(result.range) for result in results] == ["4.3", "u2.3", "0.5", "4.5", "u2.2"]


def test_nothing_is_lost_without_a_cast():
    rig = Rig()
    with pytest.raises(TypeError, match="power of two"):
        rig.a * 3
    with pytest.raises(TypeError, match="flags"):
        rig.a & rig.b
    with pytest.raises(AssertionError, match="does not round"):
        casts.saturated(rig.b, Word(2, 4))


def test_a_false_claim_fails_in_simulation():
    rig = Rig()
    with casts.claims_checked():
        claim = casts.claimed(rig.a + rig.b, high=5)
    with pytest.raises(AssertionError, match="claim about a is broken"):
        rig.run(claim, EVERY_CASE)


@pytest.mark.parametrize("interval", [1, 2, 4])
@pytest.mark.parametrize("clocks", [1, 4, 5, 17, 18, 40])
def test_an_earlier_operand_waits_for_a_later_one(interval, clocks):
    rig = Rig(interval)
    late = rig.b.at(clocks)
    result = (rig.a - late).reg("difference")
    assert result.time == clocks + (interval < 4)  # A frugal pipeline needs no register after one adder.
    assert rig.run(result, EVERY_CASE[::7]) == [a - b for a, b in EVERY_CASE[::7]]


@pytest.mark.parametrize(("interval", "copies"), [(1, 4), (2, 2), (4, 1), (8, 1)])
def test_fold_shares_a_circuit_and_keeps_the_results_apart(interval, copies):
    rig = Rig(interval)
    a, b = rig.a, rig.b
    uses = Sides(west=Pair(a, b), east=Pair(b, a), north=Pair(a.at(3), a), south=Pair(b, b / 2))
    results = fold(lambda pair: multiplied(pair.left * (pair.right + 1).reg("more"), "product"), uses)
    assert rig.pipeline.cost.multipliers == copies

    weighted = results.west + 2 * results.east + 4 * results.north + 8 * results.south
    wanted = [
        a * (b + 1) + 2 * b * (a + 1) + 4 * a * (a + 1) + 8 * b * (b / 2 + 1) for a, b in EVERY_CASE[::5]
    ]
    assert rig.run(weighted, EVERY_CASE[::5]) == wanted


def test_a_record_keeps_its_names_and_formats_through_a_word():
    rig = Rig()
    record = Pair(left={"a": rig.a, "none": None}, right=rig.b)
    again = unpack(pack(record).reg("word"), record)
    assert list(leaves(again)) == ["left_a", "right"] and again.left["none"] is None
    assert rig.run(again.left["a"] - again.right, EVERY_CASE[::3]) == [a - b for a, b in EVERY_CASE[::3]]


@pytest.mark.parametrize("interval", [1, 4])
@pytest.mark.parametrize("beats", [4, 9])
def test_carry_brings_a_value_to_its_own_place_two_rows_later(interval, beats):
    m, start, framing = Module(), Signal(), Framing(Signal(), Signal(), Signal())
    raster = Raster(m, "source", start, framing, longest=9, interval=interval)
    pixel = raster.tap(Signal(8, name="pixel"), hold=interval)
    later = rows("second", rows("first", pixel).here)
    carried = carry("copy", Pair(pixel, pixel + 1), raster_of(later), 5)
    outputs = [value.at(5).value for value in (later.here, carried.left, carried.right)]
    done = raster_of(later).valid(5)

    rng = np.random.default_rng(beats)
    picture, got = rng.integers(0, 256, (7, beats)), []

    async def drive(context):
        async def tick(clocks):
            for _ in range(clocks):
                if context.get(done):
                    got.append([context.get(output) for output in outputs])
                await context.tick()

        context.set(start, 1)
        await tick(1)
        context.set(start, 0)
        await tick(interval)
        for (_, x), value in np.ndenumerate(picture):
            context.set(framing.valid, 1)
            context.set(framing.last, x == beats - 1)
            context.set(pixel.value, int(value))
            await tick(1)
            context.set(framing.valid, 0)
            await tick(interval - 1 + rng.choice([0, 0, 3]))
        await tick(20)

    simulate(m, drive)
    assert got == [[value, value, value + 1] for value in picture[:-2].ravel()]


@pytest.mark.parametrize(("preset", "ending", "count"), [("default", "", 40), ("chip", " in chip", 3)])
def test_the_formats_in_the_comments_are_the_derived_ones(preset, ending, count, monkeypatch):
    """A comment such as `# (12) 10.12` gives the format of what its line makes. It is `default`'s unless it says."""
    folder, derived = Path(blocks.__file__).parent, defaultdict(str)

    def record(self):
        frame = sys._getframe()
        while frame and not frame.f_code.co_filename.startswith(str(folder)):
            frame = frame.f_back
        if frame:
            # The last value that a line makes is its result.
            derived[Path(frame.f_code.co_filename).name, frame.f_lineno] = str(self.range)

    make = Timed.__init__
    monkeypatch.setattr(
        Timed, "__init__", lambda self, *args, **fields: make(self, *args, **fields) or record(self)
    )
    cost(Config.preset(preset).replace({"hardware.sweeps": 2}))

    stated = {
        (file.name, number): found[1]
        for file in folder.glob("*.py")
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if (found := re.search(r"# \([\da, ]+\) (u?-?\d+\.\d+)" + ending + "$", line))
    }
    assert len(stated) > count
    assert {place: derived[place] for place in stated if derived[place] != stated[place]} == {}
