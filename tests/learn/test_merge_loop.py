from collections import Counter
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.words import word_counts
from tokbuild.diagnostics import TokbuildError
from tokbuild.learn import census, layout
from tokbuild.learn.layout import Sequences, lay_out
from tokbuild.learn.merge_loop import learn_merges


def plain_merges(words, tokens, size, join, min_count):
    """The loop as a textbook has it: count everything again for each merge."""
    merges, ruled_out = [], set()
    while len(tokens) < size:
        counts = Counter()
        for word, count in words:
            for pair in pairwise(word):
                counts[pair] += count * (-1 not in pair and pair not in ruled_out)
        best = min(counts, key=lambda pair: (-counts[pair], pair), default=None)
        if best is None or counts[best] < min_count:
            break
        parts = tokens[best[0]], tokens[best[1]]
        if (product := join(*parts)) is None:
            ruled_out.add(best)
            continue
        merges += [parts] * (parts not in merges)
        tokens += [product] * (product not in tokens)
        for word, _ in words:
            for at in range(len(word)):
                if tuple(word[at : at + 2]) == best:
                    word[at : at + 2] = [tokens.index(product)]
    return merges


def layout_of(words):
    symbols = np.array([symbol for word, _ in words for symbol in word], np.int32)
    offsets = np.cumsum([0, *(len(word) for word, _ in words)])
    return lay_out(Sequences(symbols, offsets, np.array([count for _, count in words], np.int64)))


counts = st.sampled_from([0, 1, 1, 2, 3, 1000, 2**40])
words = st.lists(st.tuples(st.lists(st.integers(-1, 4), max_size=30), counts), max_size=12)


@given(words, st.integers(5, 60), st.integers(2, 12), st.integers(1, 3), st.integers(1, 4))
@example([([0, 1] * 700, 1), ([0] * 1001, 2)], 40, 2000, 1, 3)
def test_any_start_gives_the_textbook_merges(words, size, longest, min_count, threads):
    def join(left, right):
        return left + right if len(left + right) <= longest else None

    # The last two can be made again, from their parts.
    tokens, expected = ["a", "b", "c", "ab", "aab"], ["a", "b", "c", "ab", "aab"]
    with patch.object(census, "_MIN_STRETCH", 1):
        merges = learn_merges(layout_of(words), tokens, size, join, min_count, threads)
    copies = [(list(word), count) for word, count in words]
    assert merges == plain_merges(copies, expected, size, join, min_count)
    assert tokens == expected


def test_the_layout_of_a_merged_word():
    laid = layout_of([([0, 1, 1, 0], 1)])
    learn_merges(laid, ["a", "b"], 4, lambda a, b: a + b if a[0] == "a" else None)
    assert laid.cells[laid.cells != 0].tolist() == [4, -3, -3, 1]


@given(st.dictionaries(st.text(min_size=1), st.just(1)))
def test_words_become_their_code_points(counts):
    symbols, offsets, _ = Sequences.of(word_counts(counts))
    assert ["".join(map(chr, symbols[i:j])) for i, j in pairwise(offsets)] == list(counts)


def test_more_text_than_the_limit_is_refused():
    with patch.object(layout, "MAX_CELLS", 1000), pytest.raises(TokbuildError, match="max_bytes"):
        layout_of([([0] * 1000, 1)])
