"""The words that all threads find, added up while they count."""

import threading
from collections import deque
from itertools import pairwise

import numpy as np

from tokbuild.count.hash_table import Table, drain_all
from tokbuild.count.pipeline.pieces import Pieces
from tokbuild.count.utf8 import Bytes, Numbers
from tokbuild.count.words import WordCounts
from tokbuild.jit import tight_kernel, unsigned
from tokbuild.system.threads import side_by_side

_THREADS_PER_SHARD = 3  # adding words is at most a third of a thread's work
_MAX_SHARDS = 8  # dealing takes a pass for each
_MAX_WAITING = 16


class _Shard:
    """A table, and the words that wait for it while a thread is adding others."""

    def __init__(self) -> None:
        self.table, self.waiting, self._lock = Table(), deque[Pieces](), threading.Lock()

    def catch_up(self) -> None:
        if self._lock.acquire(blocking=len(self.waiting) > _MAX_WAITING):
            try:
                while self.waiting:
                    self.table.add(*self.waiting.popleft()[:4])
            finally:
                self._lock.release()


class WordSum:
    """Many threads need several tables. A word's length and ends choose one, so it is held once.

    A thread that finds a table busy leaves its words for the next that has it, and counts on.
    """

    def __init__(self, threads: int = 1) -> None:
        self._shards = [_Shard() for _ in range(0, threads, _THREADS_PER_SHARD)[:_MAX_SHARDS]]

    @property
    def nbytes(self) -> int:
        return sum(shard.table.nbytes for shard in self._shards)

    def add(self, words: Pieces) -> None:
        for shard, dealt in zip(self._shards, _dealt(words, len(self._shards)), strict=True):
            shard.waiting.append(dealt)
            shard.catch_up()

    def finish(self, byte_level: bool) -> WordCounts:
        """The sum, once all threads are done. Nothing can be added afterwards."""
        shards, self._shards = self._shards, []
        side_by_side(_Shard.catch_up, shards)
        data, offsets, counts = drain_all([shard.table for shard in shards])
        return WordCounts(data[: offsets[-1]], offsets, counts, byte_level)


def _dealt(words: Pieces, shards: int) -> list[Pieces]:
    if shards == 1:
        return [words]
    size = len(words.starts)
    columns, bounds = np.empty((3, size + 1), np.int64), np.zeros(shards + 1, np.int64)
    _deal(*words[:4], np.empty(size, np.uint8), bounds, *columns)
    return [Pieces(words.data, *columns[:, low:high]) for low, high in pairwise(bounds)]


@tight_kernel
def _deal(
    data: Bytes,
    starts: Numbers,
    ends: Numbers,
    counts: Numbers,
    homes: Bytes,
    bounds: Numbers,
    new_starts: Numbers,
    new_ends: Numbers,
    new_counts: Numbers,
) -> None:
    """Sort words by shard. Shard n's then lie from bounds[n] to bounds[n + 1]."""
    shards, at = len(bounds) - 1, unsigned(0)
    for word in range(unsigned(len(starts))):
        start, end = starts[word], ends[word]
        outline = (end - start) << 16 | data[unsigned(start)] << 8 | data[unsigned(end - 1)]
        homes[word] = (outline * 0x9E3779B1 & 0xFFFFFFFF) * shards >> 32
    for shard in range(shards):
        for word in range(unsigned(len(starts))):
            new_starts[at], new_ends[at], new_counts[at] = starts[word], ends[word], counts[word]
            at += unsigned(homes[word] == shard)
        bounds[shard + 1] = at
