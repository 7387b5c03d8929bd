"""A Rust panic becomes a diagnostic, but first prints a report that nothing can switch off."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hiding_panics() -> Iterator[None]:
    """Hold back what native code writes to standard error, and drop it if it is such a report."""
    stream = sys.__stderr__
    if stream is None or sys.stderr is not stream:
        yield
        return
    screen = os.dup(stream.fileno())
    with tempfile.TemporaryFile() as held:
        # Stays open: loggers that are made meanwhile keep it.
        sys.stderr = os.fdopen(screen, "w", 1, stream.encoding, stream.errors)
        os.dup2(held.fileno(), stream.fileno())
        try:
            yield
        finally:
            os.dup2(screen, stream.fileno())
            held.seek(0)
            if b" panicked at " not in (text := held.read()):
                stream.buffer.write(text)
