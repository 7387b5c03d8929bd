"""How long work reports itself. Silent unless a listener, such as the command line, is set."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]


class Listener:
    """Ignores everything; subclasses draw bars or time stages."""

    def stage(self, name: str, total: int | None, unit: str) -> AbstractContextManager[Advance]:
        return nullcontext(lambda amount: None)

    def say(self, message: str) -> None:
        return None


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def stage(
    name: str, total: int | None = None, unit: str = "bytes"
) -> AbstractContextManager[Advance]:
    """Open a stage. The function that it yields may be called from any thread."""
    return (_listener.get() or Listener()).stage(name, total, unit)


def say(message: str) -> None:
    (_listener.get() or Listener()).say(message)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
