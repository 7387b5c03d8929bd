"""Blocks of documents in, word counts out."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import numpy as np

from tokbuild.corpus.block import Block
from tokbuild.count.chunks import CHUNKS_AT_ONCE
from tokbuild.count.pieces import Pieces
from tokbuild.count.plan import Plan
from tokbuild.count.table import Table
from tokbuild.count.text import is_utf8
from tokbuild.count.words import WordCounts
from tokbuild.schema.tokenizer_file import TokenizerFile

# The chunks are split and forgotten at this size, so memory follows the distinct words alone.
MAX_CHUNKS = 200_000
MAX_CHUNK_BYTES = 8 << 20


class Counter:
    """Counts the words that the pipeline makes of documents. Each thread needs its own.

    A block of pre-split words is counted as `is_split_into_words=True` encodes it: each word
    goes through the pipeline like a document.
    """

    def __init__(self, pipeline: TokenizerFile) -> None:
        self.plan = Plan.of(pipeline)
        self.words = Table()
        self._chunks = (Table(), Table())  # by whether they start a document
        self._found = np.empty((2, 2, CHUNKS_AT_ONCE), np.int64)
        self._ones = np.ones(CHUNKS_AT_ONCE, np.int64)

    @property
    def nbytes(self) -> int:
        """The memory that the tables take."""
        return sum(table.nbytes for table in (self.words, *self._chunks))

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
        """Turn the chunks that are held into words."""
        for opens, table in enumerate(self._chunks):
            data, offsets, counts = table.drain()
            chunks = Pieces(data, offsets[:-1], offsets[1:], counts)
            for words in self.plan.words(chunks, open_documents=bool(opens)):
                self.words.add(words.data, words.starts, words.ends, words.counts)

    def take(self) -> Table:
        """The words so far. The counter starts afresh."""
        self.flush()
        words, self.words, self._chunks = self.words, Table(), (Table(), Table())
        return words


def finish(counters: Sequence[Counter]) -> WordCounts:
    """The sum of one or more counters, which are emptied."""
    with ThreadPoolExecutor(len(counters)) as pool:
        jobs = [pool.submit(copy_context().run, counter.take) for counter in counters]
    tables = sorted((job.result() for job in jobs), key=len)
    del jobs  # so that each table is freed once it is merged
    words = tables.pop()
    while tables:
        data, offsets, counts = tables.pop().drain()
        words.add(data, offsets[:-1], offsets[1:], counts)
    data, offsets, counts = words.drain()
    return WordCounts(data[: offsets[-1]], offsets, counts, counters[0].plan.byte_level)
