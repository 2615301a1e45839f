"""Turns records into plain words of bits, for buffers and ports, and back."""

from dataclasses import replace
from typing import Any

from amaranth.hdl import Cat, Shape, ShapeLike, Value
from amaranth.lib import data

from .pipeline import Timed, logic, resize
from .ranges import Range
from .records import leaves, with_leaves


def pack(record: Any) -> Timed:
    """The codes of a record's leaves side by side, the first in the lowest bits."""
    values = leaves(record).values()
    bits = sum(len(value.value) for value in values)
    return logic(Cat, *values, result=Range.of_shape(bits))


def unpack[T](word: Timed, like: T) -> T:
    """The record that `pack` made `word` from, if it had the formats of `like`."""
    parts, start = [], 0
    for model in leaves(like).values():
        part = _field(word, start, model.range)
        parts.append(replace(part, name=model.name))
        start += len(model.value)
    return with_leaves(like, parts)


def _field(word: Timed, start: int, held: Range) -> Timed:
    return logic(lambda bits: bits[start:], word, result=held)


def pack_as(layout: ShapeLike, record: Any) -> Timed:
    """A record as the payload of a port, whose layout has the same field names. Each value must fit its field.

    Where the layout has a plain field and the record has several values, they get an equal part of it each.
    """
    if isinstance(layout, data.Layout):
        used = {key: field.shape for key, field in layout if field.width}
        return pack({str(key): pack_as(shape, record[key]) for key, shape in used.items()})

    values = leaves(record)
    bits = Shape.cast(layout).width // len(values)

    def extended(value: Timed) -> Timed:
        is_signed = Shape.cast(layout).signed if len(values) == 1 else value.range.low < 0
        shape = Shape(bits, is_signed)
        room = Range.of_shape(shape, value.fraction)
        assert value.range | room == room, f"{value.name} is {value.range}, which does not fit {shape}"

        def extend(code: Value) -> Value:
            return resize(code, shape)

        return logic(extend, value, result=Range.of_shape(bits))

    return pack({name or "value": extended(value) for name, value in values.items()})
