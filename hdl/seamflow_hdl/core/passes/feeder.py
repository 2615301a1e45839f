"""Reads the engine's three inputs from memory."""

from dataclasses import replace

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...engine.ports import engine_signature, prior_layout, second_pixels
from ...lib.control import Settling
from ...lib.streams import Skid, link
from ..bus.reader import Reader, read_signature
from ..sizing import BUFFER_WORDS, Sizing
from .rectangle import Rectangle
from .task import task_layout
from .upsample import Upsample

INPUTS = ("second", "first", "prior")
"""In the order of their turns on the bus. The engine needs rows of the second image before anything else."""


class Feeder(wiring.Component):
    """Streams a task's strip of both images, and the flow that the pass starts from.

    Once `task` is steady, `waiting` must be high until `settled`, with `clear` high throughout. Then `start`.
    """

    def __init__(self, sizing: Sizing) -> None:
        self.sizing = sizing
        engine = engine_signature(sizing.config).members
        super().__init__(
            {
                "task": In(task_layout(sizing)),
                "waiting": In(1),
                "settled": Out(1),
                "clear": In(1),
                "start": In(1),
                "readers": Out(read_signature(sizing)).array(len(INPUTS)),
                # The columns of the second image that it brings, as the engine's job describes them.
                "second_origin": Out(sizing.column),
                "second_beats": Out(sizing.column),
            }
            | {name: engine[name].flip() for name in INPUTS}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizing, task = self.sizing, self.task
        settle = Settling(m)
        pitch = settle("pitch", task.last_column[sizing.word_shift :] + 1)
        first = Rectangle(task.first, pitch, task.strip.origin[1:], task.strip.span[1:], task.last_row)
        second = replace(first, plane=task.second)
        if not sizing.config.chip:
            second = self._widen_by_reach(settle, second)
        prior = replace(first, plane=task.prior, pixel_bytes=sizing.record.size)

        sources = {
            "first": self._read(m, settle, "first", first),
            "second": self._read(m, settle, "second", second),
            "prior": self._read_prior(m, settle, prior),
        }
        for name, source in sources.items():
            m.submodules[f"{name}_skid"] = skid = Skid(len(source.payload), sizing.skid_places)
            link(m, source, skid.i)
            link(m, skid.o, getattr(self, name))
        m.d.comb += [
            self.second_origin.eq(second.first.shift_left(exact_log2(second.item_pixels))),
            self.second_beats.eq(settle("second_beat_count", second.span + 1)),
        ]
        m.d.comb += self.settled.eq(settle.settled(self.waiting))
        return m

    def _widen_by_reach(self, settle: Settling, image: Rectangle) -> Rectangle:
        """The beats of the second image that cover the strip, and as far to each side as the warp can look."""
        sizing, task, strip = self.sizing, self.task, self.task.strip
        beat_pixels = second_pixels(sizing.config)
        shift = exact_log2(beat_pixels)
        if not sizing.strips:
            return replace(image, first=Const(0), span=task.last_column[shift:], item_pixels=beat_pixels)

        reach, beat_bits = sizing.config.hardware.reach_x, sizing.column.width - shift
        left = settle("left_reach", strip.origin - reach)
        first = settle("second_first_beat", Mux(left < 0, 0, left[shift:]), beat_bits)
        right = settle("right_reach", settle("strip_end", strip.origin + strip.span) + reach)
        past_edge = settle("reaches_past_edge", right > task.last_column)
        last_column = settle("second_last_column", Mux(past_edge, task.last_column, right), sizing.column)
        span = settle("second_span", last_column[shift:] - first, beat_bits)
        return replace(image, first=first, span=span, item_pixels=beat_pixels)

    def _read(self, m: Module, settle: Settling, name: str, rectangle: Rectangle) -> stream.Interface:
        # The images take a quarter as many words as the flow, so half the buffer is plenty.
        depth = BUFFER_WORDS // 2 if rectangle.pixel_bytes == 1 else BUFFER_WORDS
        reader = Reader(self.sizing, rectangle.pixel_bytes, rectangle.item_pixels, depth)
        m.submodules[f"{name}_reader"] = reader
        wiring.connect(m, reader.bus, wiring.flipped(self.readers[INPUTS.index(name)]))
        m.d.comb += [
            reader.skip.eq(rectangle.place(m, settle, self.sizing, name, reader.region)),
            reader.last_item.eq(rectangle.span),
            reader.clear.eq(self.clear),
            reader.start.eq(self.start),
        ]
        return reader.o

    def _read_prior(self, m: Module, settle: Settling, prior: Rectangle) -> stream.Interface:
        """The flow that the pass starts from: zero, or the last pass's, which may be a level coarser."""
        sizing, task = self.sizing, self.task
        if sizing.levels > 1:
            prior = self._at_coarser_level_if_asked(settle, prior)
        stored = self._read(m, settle, "prior", prior)

        records = data.ArrayLayout(sizing.record_layout, 2)(stored.payload)
        unpacked = Signal(prior_layout(sizing.config))
        for vector, record in zip(unpacked.flow, records, strict=True):
            m.d.comb += [vector.u.eq(record.u), vector.v.eq(record.v)]
        m.d.comb += unpacked.state.eq(Cat(record.state for record in records))

        bits = unpacked.shape().size
        chosen = stream.Signature(bits).create(path=("chosen_prior",))
        if sizing.levels == 1:
            link(m, stored, chosen, Mux(task.from_rest, 0, unpacked))
            return chosen

        m.submodules.stored_skid = skid = Skid(bits, sizing.skid_places)
        link(m, stored, skid.i, unpacked)
        m.submodules.upsample = upsample = Upsample(sizing)
        m.d.comb += [
            upsample.last_pair.eq(task.strip.span[1:]),
            upsample.last_row.eq(task.last_row),
            upsample.skip.eq(task.strip.origin[1]),
            upsample.at_edge.eq(task.strip.rightmost),
            upsample.clear.eq(self.clear),
            upsample.start.eq(self.start & task.from_coarser),
            upsample.i.valid.eq(skid.o.valid),
            upsample.i.payload.eq(skid.o.payload),
            upsample.o.ready.eq(chosen.ready),
        ]
        with m.If(task.from_coarser):
            m.d.comb += [chosen.valid.eq(upsample.o.valid), chosen.payload.eq(upsample.o.payload)]
            m.d.comb += skid.o.ready.eq(upsample.i.ready)
        with m.Else():
            link(m, skid.o, chosen, Mux(task.from_rest, 0, skid.o.payload))
        return chosen

    def _at_coarser_level_if_asked(self, settle: Settling, fine: Rectangle) -> Rectangle:
        """The pairs of coarse vectors that `Upsample` needs for the strip, if the task is `from_coarser`."""
        task, strip = self.task, self.task.strip
        # Each fine pair has a coarse vector, and needs the next one too unless the level ends there.
        last_vector = settle("coarse_last_vector", strip.span[1:] + ~strip.rightmost)
        coarse: dict[str, Value] = {
            "image_pitch": settle("coarse_pitch", task.last_column[self.sizing.word_shift + 1 :] + 1),
            "first": strip.origin[2:],
            "span": settle("coarse_span", (last_vector + strip.origin[1])[1:]),
            "last_row": task.last_row[1:],
        }
        chosen = {
            name: settle(f"prior_{name}", Mux(task.from_coarser, value, getattr(fine, name)))
            for name, value in coarse.items()
        }
        return replace(fine, **chosen)
