"""Threads that share out the parts of a source."""

from __future__ import annotations  # `threading.Lock` is a function before Python 3.13

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def share_out(
    runs: Iterable[Iterable[Iterator[Item]]],
    threads: int,
    work: Callable[[Iterable[Item]], Result],
) -> list[Result]:
    """Run `work` on each thread, the caller's included, and give every item to one of them.

    A thread reads a run of streams in order. With no run left, it takes streams from the far end
    of another's. Last it helps with those under way, so that a single compressed file is still
    counted by all. The first failure stops them all.
    """
    unclaimed, waiting = iter(runs), [deque[Iterator[Item]]() for _ in range(threads)]
    claimed: list[tuple[Iterator[Item], threading.Lock]] = []
    claiming, stop = threading.Lock(), threading.Event()

    def claim(own: deque[Iterator[Item]]) -> tuple[Iterator[Item], threading.Lock] | None:
        with claiming:
            if not own:
                own += next(unclaimed, ())
            if stop.is_set() or not any(waiting):
                return None
            stream = own.popleft() if own else max(waiting, key=len).pop()
            claimed.append((stream, threading.Lock()))
            return claimed[-1]

    def items(own: deque[Iterator[Item]]) -> Iterator[Item]:
        for stream, lock in chain(iter(lambda: claim(own), None), claimed):
            while not stop.is_set():
                with lock:
                    item = next(stream, None)
                if item is None:
                    break
                yield item

    def run(own: deque[Iterator[Item]]) -> Result:
        try:
            return work(items(own))
        except BaseException:
            stop.set()
            raise

    with ThreadPoolExecutor(max(1, threads - 1)) as pool:
        try:
            others = [pool.submit(copy_context().run, run, own) for own in waiting[1:]]
            return [run(waiting[0]), *(other.result() for other in others)]
        finally:
            stop.set()
