"""Cuts a level that is too wide for the engine's line buffers into strips."""

from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.lib import data

from ...lib.control import Settling
from ..sizing import Sizing


def choose_strips(
    m: Module,
    settle: Settling,
    sizing: Sizing,
    strip: data.View,
    last_column: Value,
    advance: Value,
    clear: Value,
) -> None:
    """Drive `strip`. `advance` moves it to the right, or from the rightmost strip back to the leftmost.

    The columns that neighbouring strips keep meet on bus words, so no word is written twice or in part.
    """
    if not sizing.strips:
        m.d.comb += [strip.span.eq(last_column), strip.kept_span.eq(last_column)]
        m.d.comb += [strip.leftmost.eq(1), strip.rightmost.eq(1)]
        return

    halo = sizing.config.halo
    kept_by_leftmost, kept_by_inner = sizing.kept_columns
    leftmost = Signal(init=1)
    kept_origin_word = Signal(sizing.column.width - sizing.word_shift)
    kept_origin = kept_origin_word.shift_left(sizing.word_shift)

    origin = settle("origin", Mux(leftmost, 0, kept_origin - halo), sizing.column)
    span_to_edge = settle("span_to_edge", last_column - origin, sizing.column)
    kept_span_to_edge = settle("kept_span_to_edge", last_column - kept_origin, sizing.column)
    rightmost = settle("rightmost", span_to_edge < sizing.config.hardware.strip)
    full_span = Mux(leftmost, kept_by_leftmost + halo - 1, kept_by_inner + 2 * halo - 1)
    full_kept_span = Mux(leftmost, kept_by_leftmost - 1, kept_by_inner - 1)
    m.d.comb += [
        strip.origin.eq(origin),
        strip.span.eq(settle("span", Mux(rightmost, span_to_edge, full_span), sizing.strip_column)),
        strip.kept_origin.eq(kept_origin),
        strip.kept_span.eq(
            settle("kept_span", Mux(rightmost, kept_span_to_edge, full_kept_span), sizing.strip_column)
        ),
        strip.leftmost.eq(leftmost),
        strip.rightmost.eq(rightmost),
    ]

    with m.If(clear | (advance & rightmost)):
        m.d.sync += [leftmost.eq(1), kept_origin_word.eq(0)]
    with m.Elif(advance):
        kept_words = Mux(leftmost, kept_by_leftmost >> sizing.word_shift, kept_by_inner >> sizing.word_shift)
        m.d.sync += [leftmost.eq(0), kept_origin_word.eq(kept_origin_word + kept_words)]
