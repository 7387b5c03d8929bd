import collections

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.words import word_counts
from tokbuild.count.hash_table import Table
from tokbuild.count.pipeline.pieces import Pieces
from tokbuild.count.words import total
from tokbuild.diagnostics import TokbuildError

# Keys that differ only in their length, in NULs, or at the edge of what fits in a slot.
KEYS = st.builds(
    lambda size, fill, last: fill * size + last,
    st.sampled_from([0, 1, 7, 8, 15, 21, 22, 23, 24, 31, 32, 5000]),
    st.sampled_from([b"\0", b"a", b"\xff"]),
    st.sampled_from([b"\0", b"a", b"\xff"]),
)


def drained(table):
    data, offsets, counts = table.drain()
    return {data[offsets[i] : offsets[i + 1]].tobytes(): count for i, count in enumerate(counts)}


@given(st.lists(st.tuples(KEYS, st.integers(1, 2**40)), max_size=200))
def test_a_table_counts_like_a_dictionary(entries):
    table, expected = Table(), collections.Counter()
    for key, count in entries:
        expected[key] += count
    for _ in range(2):  # it is as good as new once drained
        table.add(*Pieces.of([key for key, _ in entries], [count for _, count in entries])[:4])
        assert drained(table) == expected


def test_keys_keep_their_numbers_while_the_table_grows():
    keys = [b"%d" % number * (1 + number % 9) + b"." + b"%d" % number for number in range(5000)]
    numbers = Table().number(*Pieces.of(keys * 2, [])[:3])
    assert numbers.tolist() == [*range(5000)] * 2


def test_fractional_weights_become_a_scale():
    first, second = word_counts({"a": 3, "b": 1}), word_counts({"a": 1})
    halves = total([first, second], [0.5, 1])
    assert (halves.to_dict(), halves.scale) == ({"a": 5, "b": 1}, 2)
    again = total([halves, second], [1, 0.1])
    assert (again.to_dict(), again.scale) == ({"a": 26, "b": 5}, 10)


@pytest.mark.parametrize(
    ("weight", "count", "scale"), [(3, 6, 1), (1 / 3, 2, 3), (1e-9, 2, 10**9), (0.001, 2, 1000)]
)
def test_one_table_takes_any_weight(weight, count, scale):
    result = total([word_counts({"a": 2})], [weight])
    assert (result.to_dict(), result.scale) == ({"a": count}, scale)


@pytest.mark.parametrize("weights", [[2**30, 1], [1e300, 1]])
def test_a_sum_that_would_overflow_is_refused(weights):
    words = word_counts({"abcd": 2**31})
    with pytest.raises(TokbuildError, match="64 bits"):
        total([words, words], weights)


def test_weights_with_many_digits_are_rounded_where_their_exact_sum_would_overflow():
    weights = [0.7071067811865476, 1.2599210498948732]
    parts = [word_counts({word: 4_000_000}) for word in ("left", "other")]
    result = total(parts, weights)
    found = [result.to_dict()[word] / result.scale / 4_000_000 for word in ("left", "other")]
    assert found == pytest.approx(weights, rel=2e-6)
