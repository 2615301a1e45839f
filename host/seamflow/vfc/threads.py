"""Keep BLAS to one thread during a fit.

The products here are too thin to gain from more. On a busy machine the threads wait for each other at
every call, and a fit takes ten times as long.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np  # noqa: F401  (the controller sees only the libraries that are already loaded)
from threadpoolctl import ThreadpoolController

_CONTROLLER = ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _CONTROLLER.limit(limits=1, user_api="blas"):
        yield
