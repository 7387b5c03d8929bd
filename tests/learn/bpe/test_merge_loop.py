from collections import Counter
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.words import word_counts
from tokbuild.diagnostics import TokbuildError
from tokbuild.learn import layout
from tokbuild.learn.bpe import pair_counting
from tokbuild.learn.bpe.merge_loop import learn_merges
from tokbuild.learn.layout import Sequences, lay_out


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


def layout_of(words, *options):
    symbols = np.array([symbol for word, _ in words for symbol in word], np.int32)
    offsets = np.cumsum([0, *(len(word) for word, _ in words)])
    counts = np.array([count for _, count in words], np.int64)
    return lay_out(Sequences(symbols, offsets, counts), None, *options)


counts = st.sampled_from([0, 1, 1, 2, 3, 1000, 2**40])
words = st.lists(st.tuples(st.lists(st.integers(-1, 4), max_size=30), counts), max_size=12)


@given(words, st.integers(5, 60), st.integers(2, 12), st.integers(1, 3), st.integers(1, 4))
@example([([0, 1] * 700, 1), ([0] * 1001, 2)], 40, 2000, 1, 3)
def test_any_start_gives_the_textbook_merges(words, size, longest, min_count, threads):
    def join(left, right):
        return left + right if len(left + right) <= longest else None

    # The last two can be made again, from their parts.
    tokens, expected = ["a", "b", "c", "ab", "aab"], ["a", "b", "c", "ab", "aab"]
    with patch.object(pair_counting, "_MIN_SHARD", 1), patch.object(layout, "_MIN_SHARD", 1):
        laid = layout_of(words, threads, size if threads % 2 else 10**6)  # short cells, or long
        merges = learn_merges(laid, tokens, size, join, min_count, threads)
    copies = [(list(word), count) for word, count in words]
    assert merges == plain_merges(copies, expected, size, join, min_count)
    assert tokens == expected


def test_the_layout_of_a_merged_word():
    laid = layout_of([([0, 1, 1, 0], 1)])
    learn_merges(laid, ["a", "b"], 4, lambda a, b: a + b if a[0] == "a" else None)
    assert laid.cells[laid.cells != 0].tolist() == [4, -3, -3, 1]


@pytest.mark.parametrize("length", [2**15 - 1, 2**15, 2**15 + 1, 2**16])
def test_a_token_may_be_longer_than_a_short_cell_can_say(length):
    words, tokens = [([1, *[0] * length, 1], 1), ([0] * length, 2)], ["a", "b"]
    learn_merges(layout_of(words, 1, 100), tokens, 100, str.__add__)
    assert {"a" * length, f"b{'a' * length}b"} <= set(tokens)


@pytest.mark.parametrize("size", [2**15 - 1, 2**15, 2**15 + 1])
def test_the_last_id_may_be_higher_than_a_short_cell_can_say(size):
    tokens = list(map(chr, range(size - 2)))
    laid = layout_of([([0, 1, 2], 1)], 1, size)
    assert learn_merges(laid, tokens, size, str.__add__) == [("\0", "\1"), ("\0\1", "\2")]
    assert laid.cells.max() == size


@given(st.dictionaries(st.text(min_size=1), st.just(1)), st.integers(1, 4))
def test_words_become_their_code_points(counts, threads):
    with patch.object(layout, "_MIN_SHARD", 1):
        symbols, offsets, _ = Sequences.of(word_counts(counts), threads)
    assert ["".join(map(chr, symbols[i:j])) for i, j in pairwise(offsets)] == list(counts)


def test_more_text_than_the_limit_is_refused():
    with patch.object(layout, "MAX_CELLS", 1000), pytest.raises(TokbuildError, match="max_bytes"):
        layout_of([([0] * 1000, 1)])
