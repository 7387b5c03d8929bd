"""Blocks of documents in, word counts out."""

import numpy as np

from tokbuild.corpus.block import Block
from tokbuild.count.hash_table import Table
from tokbuild.count.pipeline.chunks import CHUNKS_AT_ONCE
from tokbuild.count.pipeline.compile import CompiledPipeline
from tokbuild.count.pipeline.pieces import Pieces
from tokbuild.count.utf8 import is_utf8
from tokbuild.count.word_sum import WordSum
from tokbuild.schema.tokenizer_file import TokenizerFile

# The chunks are split and forgotten at this size, so memory follows the distinct words alone.
MAX_CHUNKS = 140_000
MAX_CHUNK_BYTES = 8 << 20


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
