"""The error budget: how much of the distance from float each signal's word length causes, and in which way."""

from collections.abc import Iterable
from typing import NamedTuple

from seamflow.study.signals import SIGNALS, fraction_key, integer_key
from seamflow.study.sweep import Changes, Sweep

WIDENING = 4
"""Bits added to each end of a word, where there is room, to take it out of the picture."""


class Share(NamedTuple):
    """Distances from float in pixels, with every other signal widened."""

    total: float
    """With this signal's format as it starts."""
    rounding: float
    """With its fraction bits as they start, and its integer bits widened."""
    overflow: float | None
    """With its integer bits as they start, and its fraction bits widened. None if it never overflows."""


class Budget(NamedTuple):
    everything_widened: float
    """The distance that is left with every word widened. No share can be told from zero below this."""
    shares: dict[str, Share]
    """By signal, the worst first."""

    @property
    def costliest(self) -> str | None:
        return next((signal for signal, share in self.shares.items() if share.total), None)


def error_budget(sweep: Sweep) -> Budget:
    formats = sweep.config.formats
    overflowing = [
        signal for signal in SIGNALS if sweep.start.saturations.get(signal) and integer_key(formats, signal)
    ]

    def keys_to_widen(signal: str) -> list[str]:
        """The integer bits come first, as overflow does the more harm and a word may have little room."""
        integer = integer_key(formats, signal)
        return [*([integer] if integer and signal in overflowing else []), fraction_key(formats, signal)]

    widened = {signal: _widen(sweep, keys_to_widen(signal)) for signal in SIGNALS}

    def with_others_widened(signal: str, own_keys: Iterable[str] = ()) -> Changes:
        others = {key: bits for other in SIGNALS if other != signal for key, bits in widened[other].items()}
        return others | _widen(sweep, own_keys)

    variants = {("all", "total"): with_others_widened("none")}
    for signal in SIGNALS:
        *integer, fraction = keys_to_widen(signal)
        variants[signal, "total"] = with_others_widened(signal)
        variants[signal, "rounding"] = with_others_widened(signal, integer)
        if integer:
            variants[signal, "overflow"] = with_others_widened(signal, [fraction])
    distances = dict(zip(variants, sweep.distances("error budget", variants.values()), strict=True))
    shares = {
        signal: Share(
            distances[signal, "total"], distances[signal, "rounding"], distances.get((signal, "overflow"))
        )
        for signal in SIGNALS
    }
    worst_first = dict(sorted(shares.items(), key=lambda item: -item[1].total))
    return Budget(distances["all", "total"], worst_first)


def _widen(sweep: Sweep, keys: Iterable[str]) -> dict[str, int]:
    """Add as many bits to each of these lengths in turn as can work."""
    start = sweep.config.flat()
    changes: dict[str, int] = {}
    for key in keys:
        for extra in range(1, WIDENING + 1):
            if sweep.workable(changes | {key: start[key] + extra}):
                changes[key] = start[key] + extra
    return changes
