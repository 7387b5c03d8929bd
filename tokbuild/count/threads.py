"""How many threads a build runs."""

import os

from tokbuild.diagnostics import TokbuildError

MAX_THREADS = 1024


def thread_count(asked: int | None) -> int:
    """By default, the cores that this process may use: a cluster job gets few of a node's."""
    if asked is None:
        is_confinable = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if is_confinable else os.cpu_count() or 1
    if not 1 <= asked <= MAX_THREADS:
        raise TokbuildError.of(f"cannot run {asked} threads", f"ask for 1 to {MAX_THREADS}")
    return asked
