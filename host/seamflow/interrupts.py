"""Ctrl-C, SIGTERM and a closed terminal: each stops a command, but never in the middle of writing its results."""

import math
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@dataclass
class _State:
    received: int | None = None
    """The first signal that arrived."""
    patience: float = 0
    """The seconds for which a signal may wait before it is raised as a KeyboardInterrupt."""


_state = _State()


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Run a whole command. After a signal it unwinds, and then exits quietly, whatever it raised on the way."""
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(number, _handle)
    _state.patience = 0
    try:
        yield
    finally:
        _state.patience = math.inf
        if _state.received:
            with suppress(OSError):
                sys.stdout.flush()
            os._exit(128 + _state.received)  # an ordinary exit would wait for threads whose work is unwanted


@contextmanager
def postponed(seconds: float = math.inf) -> Iterator[None]:
    """Hold a signal back until the block ends or calls `check`, but for no longer than `seconds`."""
    before, _state.patience = _state.patience, seconds
    try:
        yield
    finally:
        _state.patience = before
    if not before:
        check()


def check() -> None:
    """Stop here if a signal is waiting."""
    if _state.received:
        raise KeyboardInterrupt


@contextmanager
def unwrapped() -> Iterator[None]:
    """Numba turns a Ctrl-C that arrives during a kernel into a SystemError. Turn it back."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise


def _handle(number: int, _: object) -> None:
    first = _state.received is None
    _state.received = _state.received or number
    if first and _state.patience and hasattr(signal, "setitimer"):
        # Come back to the signal at intervals, in case the command does not reach a `check` in time.
        interval = min(_state.patience, 1)
        signal.signal(signal.SIGALRM, _handle)
        signal.setitimer(signal.ITIMER_REAL, interval, interval)
    elif _state.patience < math.inf:
        raise KeyboardInterrupt
