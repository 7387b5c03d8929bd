"""Long texts as sequences of numbers, one for each distinct part: a word, or an atom."""

from collections.abc import Callable, Iterable

import numpy as np

from tokbuild.corpus.block import offsets_of
from tokbuild.count.hash_table import Table
from tokbuild.count.pipeline.pieces import Pieces
from tokbuild.count.utf8 import room_for
from tokbuild.count.words import WordCounts
from tokbuild.learn.layout import Sequences

_BYTES_AT_ONCE = 1 << 20


def intern_parts(
    texts: WordCounts, split: Callable[[Pieces], Iterable[Pieces]]
) -> tuple[WordCounts, Sequences]:
    """The distinct parts of the texts, and each text as its parts' indexes among them.

    `split` yields the parts of some pieces in order, each with the count of its piece. The parts'
    order is arbitrary, and their own counts are all 1.
    """
    table, numbers, lengths = Table(), [np.zeros(0, np.int32)], [np.zeros(0, np.int64)]
    whole = Pieces(texts.data, texts.offsets[:-1], texts.offsets[1:], texts.counts)
    for batch in whole.batches(_BYTES_AT_ONCE):
        first, last = batch.starts[0], batch.ends[-1]
        data, indexes = room_for(last - first), np.arange(len(batch.starts))
        data[: last - first] = texts.data[first:last]
        lengths.append(np.zeros_like(indexes))
        # With its index in place of its count, each part tells which text it came from.
        for parts in split(Pieces(data, batch.starts - first, batch.ends - first, indexes)):
            numbers.append(table.number(*parts[:3]).astype(np.int32))
            lengths[-1] += np.bincount(parts.counts, minlength=len(indexes))
    data, offsets, numbered = table.drain()
    symbols = np.argsort(numbered).astype(np.int32)[np.concatenate(numbers)]
    distinct = WordCounts(data[: offsets[-1]], offsets, np.ones_like(numbered), texts.byte_level)
    return distinct, Sequences(symbols, offsets_of(np.concatenate(lengths)), texts.counts)
