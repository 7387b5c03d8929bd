"""Word counts written out by hand."""

import numpy as np

from tokbuild.count.corpus_counts import count_sources, weighted_sum
from tokbuild.count.words import WordCounts
from tokbuild.schema.spelling import unspell_bytes


def word_counts(counts, byte_level=False):
    """From words as the library's pre-tokenizer spells them."""
    words = [unspell_bytes(word) if byte_level else word.encode() for word in counts]
    return WordCounts(
        np.frombuffer(bytearray().join(words), np.uint8),
        np.cumsum([0, *map(len, words)], dtype=np.int64),
        np.array(list(counts.values()), np.int64),
        byte_level,
    )


def count_corpus(sources, pipeline, **options):
    return weighted_sum(sources, count_sources(sources, pipeline, **options))
