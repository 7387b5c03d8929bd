from hypothesis import given
from hypothesis import strategies as st

from tokbuild.corpus.block import Block
from tokbuild.corpus.passages import in_passages

TEXTS = st.lists(st.text("aé字 \n", min_size=1, max_size=60), min_size=1, max_size=5)


@given(texts=TEXTS, longest=st.integers(8, 30))
def test_passages_are_short_and_lose_nothing(texts, longest):
    passages = in_passages(Block.of(texts), longest).documents()
    assert "".join(passages) == "".join(texts)
    assert max(len(passage.encode()) for passage in passages) <= longest


@given(texts=st.lists(TEXTS, min_size=1, max_size=3), longest=st.integers(8, 90))
def test_split_words_stay_whole(texts, longest):
    passages = in_passages(Block.of_words(texts), longest).documents()
    assert [word for words in passages for word in words] == [w for words in texts for w in words]
    assert all(len(words) == 1 or len("".join(words).encode()) <= longest for words in passages)


def test_a_cut_falls_before_a_line_break_or_else_a_space():
    assert in_passages(Block.of(["if a b:\n  c d"]), 10).documents() == ["if a b:", "\n  c d"]
    assert in_passages(Block.of_lines(b"a\none two three"), 10).documents()[1:] == [
        "one two",
        " three",
    ]
