"""Parts of a source in, word counts out. Threads here and a cluster's workers run the same code."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tokbuild.corpus.block import Block
from tokbuild.corpus.parts import Part
from tokbuild.count.hash_table import Table, drain_all
from tokbuild.count.pipeline.chunks import CHUNKS_AT_ONCE
from tokbuild.count.pipeline.compile import CompiledPipeline
from tokbuild.count.pipeline.pieces import Pieces
from tokbuild.count.utf8 import Bytes, Numbers, is_utf8
from tokbuild.count.words import WordCounts, add_words
from tokbuild.jit import tight_kernel, unsigned
from tokbuild.presplit import for_split_words
from tokbuild.progress import Advance
from tokbuild.schema.component import Trait
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.memory import MemoryGuard
from tokbuild.system.threads import side_by_side
from tokbuild.system.work_stealing import share_out

# The chunks are split and forgotten at this size, so memory follows the distinct words alone.
MAX_CHUNKS = 140_000
MAX_CHUNK_BYTES = 8 << 20
_PARTS_FOR_A_BAR = 8
ROUND_BYTES = 128 << 20  # shared among all threads at once, and finished whatever the time
_THREADS_PER_SHARD = 3  # adding words is at most a third of a thread's work
_MAX_SHARDS = 8  # partitioning takes a pass for each
_MAX_WAITING = 16


class Tally(NamedTuple):
    """What was found in a number of parts."""

    words: WordCounts
    text_bytes: int
    parts: int
    documents: int = 0


def size_for_progress(parts: Sequence[Part]) -> int | None:
    """The bytes on disk, if there are enough parts to move a bar by whole parts."""
    if len(parts) < _PARTS_FOR_A_BAR:
        return None
    return sum(part.size for part in parts) or None


def count_parts(
    parts: Sequence[Part],
    pipeline: TokenizerFile,
    threads: int = 1,
    advance: Advance = lambda amount: None,
    seconds: float = float("inf"),
) -> Tally:
    """Count runs of parts in order, and start no further run after `seconds`."""
    deadline = time.monotonic() + seconds
    by_part = size_for_progress(parts) is not None
    for_words = for_split_words(pipeline)  # as `encode_words` will encode them
    words, guard = WordSum(threads), MemoryGuard()
    per_run, started = _run_length(parts, threads), 0

    def read(part: Part) -> Iterator[Block]:
        for block in part.blocks():
            yield block
            if not by_part:
                advance(block.size)
        if by_part:
            advance(part.size)

    def runs() -> Iterator[Iterable[Iterator[Block]]]:
        nonlocal started
        while started < len(parts) and (not started or time.monotonic() < deadline):
            run = parts[started : started + per_run]
            started += len(run)
            yield map(read, run)

    def count(blocks: Iterable[Block]) -> tuple[int, int]:
        documents = 0
        counters: dict[bool, WordCounter] = {}
        for block in blocks:
            if block.presplit not in counters:
                counters[block.presplit] = WordCounter(
                    for_words if block.presplit else pipeline, words
                )
            counters[block.presplit].add(block)
            documents += block.document_count()
            guard.note(words.nbytes)
        for counter in counters.values():
            counter.flush()
        return sum(counter.text_bytes for counter in counters.values()), documents

    with guard:
        size, documents = map(sum, zip(*share_out(runs(), threads, count), strict=True))
        return Tally(words.finish(pipeline.has(Trait.RESPELLS_BYTES)), size, started, documents)


def _run_length(parts: Sequence[Part], threads: int) -> int:
    """How many parts a thread reads in a row. Neighbours share chunks, so fewer are split."""
    largest = max((part.size or ROUND_BYTES for part in parts), default=1)
    return max(1, math.ceil(min(ROUND_BYTES // largest, len(parts)) / threads))


def add_tallies(*tallies: Tally) -> Tally:
    words, *figures = zip(*tallies, strict=True)
    return Tally(add_words(words), *map(sum, figures))


class _Shard:
    """A table, and the words that wait for it while a thread is adding others."""

    def __init__(self) -> None:
        self.table, self.waiting, self._lock = Table(), deque[Pieces](), threading.Lock()

    def insert_waiting(self) -> None:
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
        for shard, partition in zip(
            self._shards, _partitioned(words, len(self._shards)), strict=True
        ):
            shard.waiting.append(partition)
            shard.insert_waiting()

    def finish(self, byte_level: bool) -> WordCounts:
        """The sum, once all threads are done. Nothing can be added afterwards."""
        shards, self._shards = self._shards, []
        side_by_side(_Shard.insert_waiting, shards)
        data, offsets, counts = drain_all([shard.table for shard in shards])
        return WordCounts(data[: offsets[-1]], offsets, counts, byte_level)


def _partitioned(words: Pieces, shards: int) -> list[Pieces]:
    if shards == 1:
        return [words]
    size = len(words.starts)
    columns, bounds = np.empty((3, size + 1), np.int64), np.zeros(shards + 1, np.int64)
    _partition(words, np.empty(size, np.uint8), bounds, Pieces(words.data, *columns))
    return [Pieces(words.data, *columns[:, low:high]) for low, high in pairwise(bounds)]


@tight_kernel
def _partition(words: Pieces, homes: Bytes, bounds: Numbers, grouped: Pieces) -> None:
    """Sort words by shard. Shard n's then lie from bounds[n] to bounds[n + 1]."""
    (data, starts, ends, counts, _), (_, new_starts, new_ends, new_counts, _) = words, grouped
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


class WordCounter:
    """Counts the words that the pipeline makes of documents. Each thread needs its own.

    A block of pre-split words is counted as `is_split_into_words=True` encodes it: each word
    goes through the pipeline like a document.
    """

    def __init__(self, pipeline: TokenizerFile, words: WordSum) -> None:
        self.plan, self._words = CompiledPipeline.of(pipeline), words
        self.text_bytes = 0  # of the chunks flushed so far, which line endings are no part of
        self._chunks = (Table(), Table())  # by whether they start a document
        self._found = np.empty((2, 2, CHUNKS_AT_ONCE), np.int64)
        self._ones = np.ones(CHUNKS_AT_ONCE, np.int64)

    def add(self, block: Block) -> None:
        """Count a block, or raise UnicodeDecodeError. The block's buffer is free afterwards."""
        data = block.array()
        firsts = (
            data[:0] if block.offsets is None else data[block.offsets[block.offsets < block.size]]
        )
        if not is_utf8(data, block.size) or (firsts & 0xC0 == 0x80).any():
            block.pieces()  # raises the error
        for sizes in self.plan.chunker.cut(block, self._found):
            for table, starts, ends, size in zip(self._chunks, *self._found, sizes, strict=True):
                table.add(data, starts[:size], ends[:size], self._ones)
            is_large = sum(table.key_bytes for table in self._chunks) > MAX_CHUNK_BYTES
            if is_large or sum(map(len, self._chunks)) > MAX_CHUNKS:
                self.flush()

    def flush(self) -> None:
        """Turn the chunks that are held into words. A count ends with this."""
        for opens, table in enumerate(self._chunks):
            data, offsets, counts = table.drain()
            chunks = Pieces(data, offsets[:-1], offsets[1:], counts)
            self.text_bytes += int(np.diff(offsets) @ counts)
            for words in self.plan.words(chunks, open_documents=bool(opens)):
                self._words.add(words)
