"""A progress bar on a terminal, and nothing in a log."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


@contextmanager
def progress[Item](items: Iterable[Item], total: int | None, what: str) -> Iterator[Iterable[Item]]:
    """Give the items back, and count them as they are taken."""
    with _bar() as bar:
        yield bar.track(items, total, description=what)


@contextmanager
def counter(total: int, what: str) -> Iterator[Callable[[], None]]:
    """Give a function that moves the bar on by one."""
    with _bar() as bar:
        task = bar.add_task(what, total=total)
        yield lambda: bar.advance(task)


def _bar() -> Progress:
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
