"""The words that all threads find, added up while they count."""

from collections import deque
from contextlib import suppress
from queue import Empty, LifoQueue

from tokbuild.count.pieces import Pieces
from tokbuild.count.table import Table
from tokbuild.count.words import WordCounts

_THREADS_PER_TABLE = 3  # adding words is about a third of a thread's work
_MAX_WAITING = 16


class WordSum:
    """Threads share tables, as one each would hold the common words many times over.

    A thread that finds no table free leaves its words for the next that has one, and counts on.
    """

    def __init__(self, threads: int = 1) -> None:
        self._tables = [Table() for _ in range(0, threads, _THREADS_PER_TABLE)]
        self._waiting: deque[Pieces] = deque()
        self._free: LifoQueue[Table] = LifoQueue()
        for table in self._tables:
            self._free.put(table)

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for table in self._tables)

    def add(self, words: Pieces) -> None:
        self._waiting.append(words)
        with suppress(Empty):
            table = self._free.get(block=len(self._waiting) > _MAX_WAITING)
            try:
                self._add_waiting(table)
            finally:
                self._free.put(table)

    def finish(self, byte_level: bool) -> WordCounts:
        """The sum, once all threads are done. Nothing can be added afterwards."""
        tables = self._tables
        del self._free  # so that each table is freed once it is merged
        tables.sort(key=len)
        whole = tables.pop()
        self._add_waiting(whole)
        while tables:
            data, offsets, counts = tables.pop().drain()
            whole.add(data, offsets[:-1], offsets[1:], counts)
        data, offsets, counts = whole.drain()
        return WordCounts(data[: offsets[-1]], offsets, counts, byte_level)

    def _add_waiting(self, table: Table) -> None:
        while words := self._next():
            table.add(words.data, words.starts, words.ends, words.counts)

    def _next(self) -> Pieces | None:
        try:
            return self._waiting.popleft()
        except IndexError:
            return None
