"""How many threads a build runs, and running one function on all of them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from tokbuild.diagnostics import TokbuildError

MAX_THREADS = 1024

Result = TypeVar("Result")


def thread_count(asked: int | None) -> int:
    """By default, the cores that this process may use: a cluster job gets few of a node's."""
    if asked is None:
        is_confinable = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if is_confinable else os.cpu_count() or 1
    if not 1 <= asked <= MAX_THREADS:
        raise TokbuildError.of(f"cannot run {asked} threads", f"ask for 1 to {MAX_THREADS}")
    return asked


def side_by_side(function: Callable[..., Result], *columns: Sequence[Any]) -> list[Result]:
    """Like `map`, with a thread for each call. The first runs on the caller's."""
    first, *rest = zip(*columns, strict=True)
    with ThreadPoolExecutor(max(1, len(rest))) as pool:
        others = [pool.submit(copy_context().run, function, *row) for row in rest]
        return [function(*first), *(other.result() for other in others)]
