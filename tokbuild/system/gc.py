"""Python's search for reference cycles, held back while large tables and libraries are loaded."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS = 1_000_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """By default it runs every few hundred allocations, and takes a sixth of a short build."""
    before = gc.get_threshold()
    if 0 < before[0] < _ALLOCATIONS:
        gc.set_threshold(_ALLOCATIONS)
    try:
        yield
    finally:
        if before[0] < _ALLOCATIONS:  # else an outer call, maybe on another thread, restores it
            gc.set_threshold(*before)
