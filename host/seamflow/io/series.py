"""Which files in a folder are the frames of one clip, and in what order, judged by their names.

Where the names allow more than one answer, the folder is refused: the user can always list the files.
"""

import logging
import re
import string
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

from natsort import natsorted, ns

from seamflow_golden.errors import InputError

WHOLE_NUMBER = re.compile(r"(\d+)")
# A hyphen is a minus sign only where it cannot be a separator: at the start, or after _ or =.
DECIMAL_NUMBER = re.compile(r"((?:(?<![^_=])-)?\d+(?:[.,]\d+)?)")
DATE_AND_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)\D?(\d\d)\D?(\d\d)\D{0,4}(\d\d)\D?(\d\d)\D?(\d\d)\D?(\d*)",
)
ORDERED_WORDS: tuple[Sequence[str], ...] = (
    ("before", "after"),
    ("first", "second", "third"),
    ("start", "end"),
    ("prev", "next"),
    ("previous", "next"),
    ("previous", "current", "next"),
    ("prev", "curr", "next"),
    tuple(string.ascii_lowercase),
)
LONGEST_STEP = Fraction(3, 2)
"""In units of a series' shortest step. Timestamps jitter by less, and a missing frame makes a step of 2."""

log = logging.getLogger(__name__)


class Member(NamedTuple):
    place: Fraction
    """The frame number or the time in the file's name."""
    path: Path


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """frame2 before frame10."""
    return natsorted(paths, str, alg=ns.IGNORECASE)


def find_series(paths: Iterable[Path]) -> list[Member]:
    """The one series among a folder's files, in order. Files outside it are named in a warning."""
    paths = natural_order(paths)
    if len(paths) == 1:
        return [Member(Fraction(0), paths[0])]
    candidates = [
        series
        for relatives in _grouped(paths, _text_before_number)
        for series in _split_by_pattern(relatives)
        if len(series) > 1
    ]
    if not candidates:
        return _in_order_of_words(paths)
    if len(candidates) > 1:
        raise _rivals(candidates[0][0], candidates[1][0])
    members = _in_order_of_numbers(candidates[0])
    if strays := natural_order({*paths} - {*candidates[0]}):
        names = ", ".join(path.name for path in strays)
        log.warning("left out %s: not in the series that starts at %s", names, members[0].path.name)
    return members


def check_no_gap(members: Sequence[Member]) -> None:
    """Refuse a series with a frame missing, as the flow across the gap would be that of several frames."""
    if gap := _first_gap(members):
        before, after = gap
        raise InputError(
            f"{before.parent} has a gap in its numbers, between {before.name} and {after.name}, so frames "
            "are missing; pick one side with --frames, or list the files to use them as they are"
        )


def _grouped(paths: Iterable[Path], key: Callable[[Path], Hashable]) -> list[list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return list(groups.values())


def _pattern(path: Path) -> tuple[str, ...]:
    """The text around the numbers in a name."""
    return tuple(DECIMAL_NUMBER.split(path.stem.casefold())[::2])


def _text_before_number(path: Path) -> str:
    return _pattern(path)[0]


def _split_by_pattern(relatives: list[Path]) -> list[list[Path]]:
    """Tell 0000_left from 0000_right, but keep 1_start, 2_middle and 3_end together."""
    groups = _grouped(relatives, _pattern)
    first_numbers = {tuple(DECIMAL_NUMBER.findall(path.stem)[:1]) for path in relatives}
    text_is_a_caption = len(first_numbers) == len(relatives) and all(
        len(group) <= len(relatives) / 2 for group in groups
    )
    mostly_unlike = len(groups) > len(relatives) / 2
    return [relatives] if text_is_a_caption and mostly_unlike else groups


def _in_order_of_numbers(paths: list[Path]) -> list[Member]:
    """Of the ways to read the numbers, take the first with even steps, or else the first that orders them."""
    for twins in _grouped(paths, lambda path: path.stem.casefold()):
        if len(twins) > 1:
            raise _rivals(*twins[:2])
    readings = [_times(paths), _counters(paths, DECIMAL_NUMBER), _counters(paths, WHOLE_NUMBER)]
    orders = [
        sorted(map(Member, places, paths, strict=True)) for places in readings if len({*places}) == len(paths)
    ]
    if not orders:
        # The first number that varies is shared by several files, as a camera's or a scene's is.
        groups = defaultdict(list)
        for place, path in zip(_counters(paths, WHOLE_NUMBER), paths, strict=False):
            groups[place].append(path)
        starts = [group[0] for group in groups.values()]
        raise _rivals(*(starts if len(starts) > 1 else paths)[:2])
    return next((order for order in orders if not _first_gap(order)), orders[0])


def _counters(paths: list[Path], number: re.Pattern[str]) -> list[Fraction]:
    """In each name, the first number that is not the same in all of them. Empty if there is none."""
    numbers = [map(Fraction, number.findall(path.stem.replace(",", "."))) for path in paths]
    return next((list(column) for column in zip(*numbers, strict=False) if len({*column}) > 1), [])


def _times(paths: list[Path]) -> list[Fraction]:
    """Seconds, from names such as 20240131_235959.25, in which 00 follows 59. Empty for other names."""
    times = []
    for path in paths:
        if match := DATE_AND_TIME.search(path.stem):
            *fields, decimals = match.groups()
            year, month, day, hour, minute, second = map(int, fields)
            with suppress(ValueError):
                elapsed = datetime(year, month, day, hour, minute, second) - datetime.min
                times.append(int(elapsed.total_seconds()) + Fraction(f"0.{decimals}0"))
    # A recording's start time, followed by a frame counter, is no time of each frame.
    whole_seconds = {int(time) for time in times}
    return times if len(times) == len(paths) and len(whole_seconds) > 1 else []


def _in_order_of_words(paths: list[Path]) -> list[Member]:
    """Order names that differ only in a word such as "before" and "after", or "a" and "b"."""
    stems = [path.stem.casefold() for path in paths]
    start = _shared_length(stems)
    end = _shared_length([stem[start:][::-1] for stem in stems])
    words = [stem[start : len(stem) - end] for stem in stems]
    for order in ORDERED_WORDS:
        if sorted(words) == sorted(order[: len(words)]):
            return sorted(
                Member(Fraction(order.index(word)), path) for word, path in zip(words, paths, strict=True)
            )
    raise InputError(
        f"the names in {paths[0].parent}, such as {paths[0].name} and {paths[1].name}, are not one "
        "numbered series, so their order is unknown; list the files in order"
    )


def _shared_length(texts: list[str]) -> int:
    """How many characters the texts have in common at their start."""
    return len(list(takewhile(lambda column: len({*column}) == 1, zip(*texts, strict=False))))


def _first_gap(members: Sequence[Member]) -> tuple[Path, Path] | None:
    steps = [after.place - before.place for before, after in pairwise(members)]
    longest = LONGEST_STEP * min(steps, default=0)
    for index, step in enumerate(steps):
        if step > longest:
            return members[index].path, members[index + 1].path
    return None


def _rivals(one: Path, other: Path) -> InputError:
    return InputError(
        f"{one.parent} holds more than one series of images, as in {one.name} and {other.name}; "
        "list the files of one"
    )
