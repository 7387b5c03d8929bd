from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from tokbuild.count.counter import WordSum
from tokbuild.count.pipeline.pieces import Pieces
from tokbuild.system.threads import side_by_side

WORDS = st.binary(min_size=1, max_size=60) | st.sampled_from([b"a", b"to", b"x" * 23, b"x" * 200])


@given(st.lists(st.lists(WORDS, min_size=1, max_size=40), min_size=1, max_size=12))
def test_the_sum_holds_each_word_once_on_any_number_of_threads(batches):
    words = WordSum(3 * len(batches))
    side_by_side(words.add, [Pieces.of(batch, map(len, batch)) for batch in batches])
    data, offsets, counts, *_ = words.finish(byte_level=True)
    found = [(data[offsets[n] : offsets[n + 1]].tobytes(), count) for n, count in enumerate(counts)]
    expected = Counter(word for batch in batches for word in batch for _ in word)
    assert sorted(found) == sorted(expected.items())
