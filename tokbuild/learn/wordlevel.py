"""WordLevel: the most frequent whole words."""

from collections.abc import Collection

import numpy as np

from tokbuild.count.words import WordCounts
from tokbuild.learn.vetoes import Allows
from tokbuild.schema.spelling import spell_bytes


def most_frequent_words(
    words: WordCounts, size: int, min_count: int, allows: Allows, skip: Collection[str]
) -> list[str]:
    """At most `size` words by falling count, and in code point order among equals."""
    data, ends = words.data.tobytes(), words.offsets
    spell = spell_bytes if words.byte_level else bytes.decode
    order = np.argsort(-words.counts)
    chosen: list[str] = []
    for equals in np.split(order, np.flatnonzero(np.diff(words.counts[order])) + 1):
        if len(chosen) >= size or not len(equals) or words.counts[equals[0]] < min_count:
            break
        spans = zip(ends[equals].tolist(), ends[equals + 1].tolist(), strict=True)
        spelled = (spell(data[start:end]) for start, end in spans)
        chosen += sorted(word for word in spelled if word not in skip and allows(word))
    return chosen[:size]
