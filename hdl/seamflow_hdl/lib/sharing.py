"""Lets one copy of a circuit serve several uses in turn, in a pipeline that has clocks to spare."""

import inspect
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

from amaranth.hdl import Cat, Mux

from . import device
from .arithmetic import total
from .control import delayed
from .pipeline import Factors, Pipeline, Products, Timed, logic, resize, widened
from .records import each, fields, leaves, scope, scoped, with_fields, with_leaves

Use = dict[str, Any]
"""The arguments of one call, by name and in order."""


def fold(function: Callable[..., Any], *groups: Any) -> Any:
    """As `Record.map`, from as few copies of the function's circuit as the pipeline's rate allows."""
    names = list(fields(groups[0]))
    # The function's parameters give the operands' registers their names.
    arguments = dict(zip(inspect.signature(function).parameters, groups, strict=False))
    uses = {name: {parameter: group[name] for parameter, group in arguments.items()} for name in names}
    pipeline = _pipeline_of(uses)
    copies = math.ceil(len(names) / pipeline.interval)
    turns = math.ceil(len(names) / copies)
    results = []
    for start in range(0, len(names), turns):
        sharers = names[start : start + turns]
        if len(sharers) == 1:
            with scope(sharers[0]):
                results.append(function(*uses[sharers[0]].values()))
        else:
            with scope(f"{sharers[0]}_to_{sharers[-1]}"):
                results += _in_turn(function, [uses[name] for name in sharers], pipeline)
    return with_fields(groups[0], results)


def _pipeline_of(group: Any) -> Pipeline:
    values = list(leaves(group).values())
    return next((value for value in values if not value.is_steady), values[0]).pipeline


def _in_turn(function: Callable[..., Any], uses: list[Use], outer: Pipeline) -> list[Any]:
    """Build the function once, in a faster pipeline that has a beat for each use."""
    m = outer.m
    spacing = outer.interval // len(uses)
    ready = [max(value.time for value in leaves(use).values()) for use in uses]
    start = max(time - turn * spacing for turn, time in enumerate(ready))
    times = [start + turn * spacing for turn in range(len(uses))]

    any_turn = Cat(outer.valid(time) for time in times).any()
    inner = Pipeline(m, delayed(m, scoped("busy"), any_turn), spacing, outer.cost)
    inner.frugal = outer.frugal

    def operand(name: str, choices: tuple[Timed, ...]) -> Timed:
        union = reduce(operator.or_, (choice.range for choice in choices))
        offers = [
            Mux(outer.valid(time), widened(choice.at(time), union.fraction).value, 0)
            for choice, time in zip(choices, times, strict=True)
        ]
        chosen = resize(reduce(operator.or_, offers), union.shape)
        register = delayed(m, scoped(name), chosen, enable=any_turn if spacing > 1 else None)
        return replace(inner.tap(register, hold=spacing), range=union)

    choices = zip(*(leaves(use).values() for use in uses), strict=True)
    operands = with_leaves(uses[0], map(operand, leaves(uses[0]), choices, strict=True))
    result = function(*operands.values())

    def result_of_turn(time: int) -> Any:
        return each(lambda value: value.seen_from(outer, time + 1 + value.time), result)

    return [result_of_turn(time) for time in times]


def multiplied(sums: Any, name: str) -> Any:
    """Build a sum of products such as `a * b + c * d`, or a record of such sums. Each step ends in a `.reg()`.

    At the slower rates the products share multipliers. A product that stands in several sums is built once.
    """
    named_sums: dict[str, Products] = leaves(sums, name)
    names: dict[Factors, str] = {}
    for sum_name, products in named_sums.items():
        terms = products.added + products.subtracted
        for index, factors in enumerate(terms):
            names.setdefault(factors, sum_name if len(terms) == 1 else f"{sum_name}_term{index}")

    # Products that are ready at about the same time take turns with the least waiting.
    order = sorted(names, key=lambda factors: max(factors.left.time, factors.right.time))
    # A multiplier sees only codes, so products with different binary points can share it.
    lefts = {names[factors]: factors.left * 2.0**factors.left.fraction for factors in order}
    rights = {names[factors]: factors.right * 2.0**factors.right.fraction for factors in order}
    codes = fold(_multiplier, lefts, rights)

    def product(factors: Factors) -> Timed:
        exact = factors.left.range * factors.right.range
        if factors.left is factors.right:
            exact = replace(exact, low=max(exact.low, 0))  # a square
        return logic(lambda code: code, codes[names[factors]], result=exact)

    def summed(sum_name: str, products: Products) -> Timed:
        if len(products.added) == 1 and not products.subtracted:
            return product(*products.added).named(sum_name)
        if not products.subtracted:
            return total(map(product, products.added), sum_name)
        added = total(map(product, products.added), f"{sum_name}_added")
        subtracted = total(map(product, products.subtracted), f"{sum_name}_subtracted")
        return (added - subtracted).reg(sum_name)

    return with_leaves(sums, map(summed, named_sums, named_sums.values(), strict=True))


def _multiplier(left: Timed, right: Timed) -> Timed:
    product = logic(operator.mul, left, right, result=left.range * right.range, ns=device.BLOCK_NS)
    product.pipeline.cost.multipliers += device.multiplier_blocks(len(left.value), len(right.value))
    return product.reg("product")
