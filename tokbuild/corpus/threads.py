"""Threads that share out the parts of a source."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def share_out(
    streams: Sequence[Iterator[Item]], threads: int, work: Callable[[Iterable[Item]], Result]
) -> list[Result]:
    """Run `work` on each thread, the caller's included, and give every item to one of them.

    A thread reads a stream of its own while there is one, and then helps with the others', so that
    a single compressed file is still counted by all. The first failure stops them all.
    """
    guarded = [(stream, threading.Lock()) for stream in streams]
    unclaimed = iter(guarded)
    stop = threading.Event()

    def items() -> Iterator[Item]:
        for streams in (unclaimed, guarded):
            for stream, lock in streams:
                while not stop.is_set():
                    with lock:
                        item = next(stream, None)
                    if item is None:
                        break
                    yield item

    def run() -> Result:
        try:
            return work(items())
        except BaseException:
            stop.set()
            raise

    with ThreadPoolExecutor(max(1, threads - 1)) as pool:
        try:
            others = [pool.submit(copy_context().run, run) for _ in range(threads - 1)]
            return [run(), *(other.result() for other in others)]
        finally:
            stop.set()
