"""Keep BLAS to one thread during a fit.

The products here are too thin to gain from more. On a busy machine the threads wait for each other at
every call, and a fit takes ten times as long.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

import numpy as np  # noqa: F401  (the controller sees only the libraries that are already loaded)
from threadpoolctl import ThreadpoolController

_CONTROLLER = ThreadpoolController()
_lock = Lock()
_limit = ExitStack()
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit holds for the whole process, so the first thread to enter sets it and the last lifts it."""
    global _users
    with _lock:
        if _users == 0:
            _limit.enter_context(_CONTROLLER.limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _limit.close()
