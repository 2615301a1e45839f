"""Named groups of pipelined values, which can be registered, added and buffered as one.

A record's field holds a single value, another record, or None. The single values are its *leaves*. A dict can
stand wherever a record can. Field names end up in the names of the signals, so `Pair.map` of a function that
registers "ex" gives `left_ex` and `right_ex`.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self, dataclass_transform

_prefix = ContextVar("prefix", default="")


@contextmanager
def scope(name: str) -> Iterator[None]:
    """Signals that are made in this block have names that start with `name`."""
    token = _prefix.set(f"{_prefix.get()}{name}_")
    try:
        yield
    finally:
        _prefix.reset(token)


def scoped(name: str) -> str:
    """`name`, behind the names of the scopes that are open."""
    return _prefix.get() + name


@dataclass_transform(frozen_default=True, eq_default=False)
class Record:
    """Subclasses are frozen dataclasses. Arithmetic works leaf by leaf."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(frozen=True, eq=False)(cls)

    def __getitem__(self, field: Any) -> Any:
        return getattr(self, field)

    def values(self) -> list[Any]:
        return list(vars(self).values())

    def map(self, function: Callable[..., Any], *others: Any) -> Any:
        """A record of this kind, with `function` of each field and of the same field of the `others`."""
        results = []
        for field in vars(self):
            with scope(field):
                results.append(function(self[field], *(other[field] for other in others)))
        return with_fields(self, results)

    @property
    def time(self) -> int:
        """The first clock on which every leaf can be had."""
        return max(leaf.time for leaf in leaves(self).values())

    def at(self, time: int) -> Self:
        return each(lambda leaf: leaf.at(time), self)

    def reg(self, name: str) -> Self:
        return with_leaves(self, (leaf.reg(path) for path, leaf in leaves(self, name).items()))

    def relayed(self) -> Self:
        return each(lambda leaf: leaf.relayed(), self)

    def named(self, name: str) -> Self:
        return with_leaves(self, (leaf.named(path) for path, leaf in leaves(self, name).items()))

    def __add__(self, other: Any) -> Self:
        return each(operator.add, self, other)

    def __sub__(self, other: Any) -> Self:
        return each(operator.sub, self, other)

    def __mul__(self, other: Any) -> Self:
        return each(operator.mul, self, other)

    def __truediv__(self, other: Any) -> Self:
        return each(operator.truediv, self, other)

    __rmul__ = __mul__


class Pair[T](Record):
    """Two pixels side by side. The left one, lane 0, is in an even column."""

    left: T
    right: T

    def __getitem__(self, field: int | str) -> T:
        return (self.left, self.right)[field] if isinstance(field, int) else getattr(self, field)


class Sides[T](Record):
    """Something for each of a pixel's four nearest neighbours."""

    west: T
    east: T
    north: T
    south: T


def is_group(value: Any) -> bool:
    return isinstance(value, Record | dict)


def fields(group: Any) -> dict[str, Any]:
    """The fields of a record or a dict, by name."""
    return group if isinstance(group, dict) else vars(group)


def with_fields(like: Any, values: Iterable[Any]) -> Any:
    """A record or dict of the same kind as `like`, which holds `values` in the order of its fields."""
    return type(like)(**dict(zip(fields(like), values, strict=True)))


def leaves(value: Any, name: str = "") -> dict[str, Any]:
    """Every leaf, in order, under `name` and the fields that lead to it, as in "prior_left_u"."""
    if value is None:
        return {}
    if not is_group(value):
        return {name: value}
    found: dict[str, Any] = {}
    for field, part in fields(value).items():
        found |= leaves(part, f"{name}_{field}" if name else field)
    return found


def with_leaves[T](like: T, values: Iterable[Any]) -> T:
    """A copy of `like` that holds `values` in the order of its leaves."""
    remaining = iter(values)
    return each(lambda _: next(remaining), like)


def each(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function` of the arguments' matching leaves. An argument that is a single value goes to every call."""
    groups = [argument for argument in arguments if is_group(argument)]
    if not groups:
        return None if arguments[0] is None else function(*arguments)
    results = []
    for field in fields(groups[0]):
        parts = [argument[field] if is_group(argument) else argument for argument in arguments]
        results.append(each(function, *parts))
    return with_fields(groups[0], results)
