"""A Rust panic becomes a diagnostic, but first prints a report that nothing can switch off."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hiding_panics() -> Iterator[None]:
    """Silence standard error, for a brief call that tries whether the library panics."""
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as screen:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(screen.fileno(), 2)
