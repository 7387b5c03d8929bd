"""Threads that share out the parts of a source."""

from __future__ import annotations  # `threading.Lock` is a function before Python 3.13

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def share_out(
    streams: Iterable[Iterator[Item]], threads: int, work: Callable[[Iterable[Item]], Result]
) -> list[Result]:
    """Run `work` on each thread, the caller's included, and give every item to one of them.

    A thread reads a stream of its own while there is one, and then helps with the others', so that
    a single compressed file is still counted by all. The first failure stops them all.
    """
    unclaimed = iter(streams)
    claimed: list[tuple[Iterator[Item], threading.Lock]] = []
    claiming, stop = threading.Lock(), threading.Event()

    def claim() -> tuple[Iterator[Item], threading.Lock] | None:
        with claiming:
            if stop.is_set() or (stream := next(unclaimed, None)) is None:
                return None
            claimed.append((stream, threading.Lock()))
            return claimed[-1]

    def items() -> Iterator[Item]:
        for stream, lock in chain(iter(claim, None), claimed):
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
