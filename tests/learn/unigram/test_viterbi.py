from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from tokenizers import models

from tests.words import word_counts
from tokbuild.learn.layout import Sequences
from tokbuild.learn.unigram.viterbi import piece_uses
from tokbuild.schema.models import Unigram

texts = st.text("abé字", min_size=1, max_size=7)
scores = st.sampled_from([-1.0, -2.0, -3.0, -2.5])  # few, so that paths tie


@given(st.dictionaries(texts, scores), st.dictionaries(texts, st.integers(1, 9), min_size=1))
def test_pieces_are_used_as_often_as_the_library_uses_them(longer, counted):
    vocab = list(({"<unk>": 0.0, "a": -1.0, "b": -2.0, "é": -1.0} | longer).items())
    words, library, expected = word_counts(counted), models.Unigram(vocab, 0), Counter()
    uses, unknown = piece_uses(Unigram(vocab=vocab, unk_id=0), Sequences.of(words), False)
    left_out = set(words.spelled(unknown))
    assert left_out == {word for word in counted if "字" in word and "字" not in longer}
    for word in counted.keys() - left_out:
        for token in library.tokenize(word):
            expected[token.id] += counted[word]
    assert uses.tolist() == [expected[id_] for id_ in range(len(vocab))]
