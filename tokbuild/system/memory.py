"""Stopping with a message while there is still memory, rather than being killed without one."""

import sys
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from tokbuild.diagnostics import TokbuildError
from tokbuild.system.sizes import size_setting

_TOO_SMALL_TO_MATTER = 64 << 20
_GROWTH = 2  # a full table is moved into one of twice its size
_TEST_BYTES, _TEST_BYTES_PER_TOKEN = 50_000_000, 1400  # in each process, as measured for BPE
_THREAD_ARENAS = 128 << 20  # address space that malloc reserves for the library's threads
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_COUNTING_HELP = (
    "set `max_bytes` on the largest sources; "
    "`trainer.min_word_count` saves memory afterwards, in learning"
)


class MemoryGuard:
    """Watches the tables of words grow, and refuses when their next growth would not fit."""

    def __init__(self) -> None:
        self._checked = 0 if size_setting("TOKBUILD_MEMORY") else _TOO_SMALL_TO_MATTER

    def note(self, held: int) -> None:
        if held > self._checked:
            self._checked = held + held // 16
            require(_GROWTH * held, "counting the distinct words", _COUNTING_HELP)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(error, MemoryError):
            raise TokbuildError.of("counting ran out of memory", _COUNTING_HELP) from error


def require_for_testing(tokens: int) -> None:
    """The load test holds a vocabulary several times over, here and in the worker."""
    help = "lower the vocabulary's size, or allow more memory; `tokbuild.train` needs far less"
    each = _TEST_BYTES + tokens * _TEST_BYTES_PER_TOKEN
    require(2 * each, f"writing and testing {tokens:,} tokens", help, processes=2)


def require(size: int, purpose: str, help: str, processes: int = 1) -> None:
    """Refuse unless `size` more bytes can be had, in equal parts by that many processes."""
    if size < _TOO_SMALL_TO_MATTER and not size_setting("TOKBUILD_MEMORY"):
        return
    if size > (free := max(0, free_memory(processes))):
        needed, left = (f"{amount / 1e6:,.0f} MB" for amount in (size, free))
        raise TokbuildError.of(f"{purpose} needs {needed} more memory, and {left} is free", help)


def free_memory(processes: int = 1) -> int:
    """The least that the machine, the container or batch job, `ulimit` and the user allow."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    if limit := size_setting("TOKBUILD_MEMORY"):
        room.append(limit - used.rss - _held_by_worker(process))
    if sys.platform == "linux":
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
            room.append(processes * (limit - used.vms - _THREAD_ARENAS))
        with suppress(OSError):
            room += _room_in_control_groups(Path("/proc/self/cgroup").read_text(), _CONTROL_GROUPS)
    return int(min(room))


def _held_by_worker(process: Any) -> int:
    import psutil

    held = 0
    for child in process.children():
        with suppress(psutil.Error):  # it has just ended
            held += child.memory_info().rss * ("tokbuild.system.worker" in child.cmdline())
    return held


def _room_in_control_groups(membership: str, mount: Path) -> list[int]:
    """Docker and Slurm put their limit on this process's group or on one above it."""
    room = []
    for line in membership.splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        # Versions 1 and 2. Cached file pages are left out of the use: the kernel gives them back.
        limit, use = (
            ("memory.limit_in_bytes", "total_rss") if controllers else ("memory.max", "anon")
        )
        group = Path(name.lstrip("/"))
        for folder in (mount / controllers / above for above in (group, *group.parents)):
            with suppress(OSError, ValueError, KeyError):
                figures = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                room.append(int((folder / limit).read_text()) - int(figures[use]))
    return room
