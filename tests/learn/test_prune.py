import pytest

from tests.bases import KINDS, base_file, counted, ids, lines, token_count
from tokbuild import TokbuildError
from tokbuild.formats.read.file_faults import file_faults, missing_bytes
from tokbuild.learn.prune import prune_tokenizer
from tokbuild.learn.segmenting import unreachable
from tokbuild.recipe.training import Prune
from tokbuild.schema.models import BPE
from tokbuild.schema.tokenizer_file import TokenizerFile

ENGLISH = lines("english")


def pruned(base, texts, size):
    return prune_tokenizer(base, counted(base, texts), Prune(vocab_size=size))


@pytest.mark.parametrize("kind", KINDS)
def test_the_size_is_exact_and_nothing_is_lost_or_unreachable(kind):
    base = base_file(kind)
    file = pruned(base, ENGLISH, 450)
    old, new = base.runtime(), file.runtime()
    assert new.get_vocab_size() == 450
    assert file_faults(file) == unreachable(file) == []
    assert missing_bytes(file) == missing_bytes(base)
    assert new.encode("<eos>").tokens == ["<eos>"]
    assert token_count(new, ENGLISH) < 2 * token_count(old, ENGLISH)
    if kind not in ("wordlevel", "affixed"):
        assert new.decode_batch(ids(new, ENGLISH)) == old.decode_batch(ids(old, ENGLISH))


@pytest.mark.parametrize("kind", KINDS)
def test_tokens_that_the_corpus_does_not_use_go_first(kind):
    base, texts = base_file(kind), ENGLISH[:2]
    old, new = base.runtime(), pruned(base, texts, 550).runtime()
    assert [new.encode(text).tokens for text in texts] == [old.encode(t).tokens for t in texts]


def test_a_token_outlives_those_that_are_made_from_it_and_unreachable_ones_go():
    vocab = {token: id for id, token in enumerate(["a", "b", "c", "ab", "abc", "ca", "cc"])}
    base = TokenizerFile(model=BPE(vocab=vocab, merges=[("a", "b"), ("ab", "c"), ("c", "a")]))
    texts = ["abc"] * 5 + ["ca"]
    assert list(pruned(base, texts, 5).model.vocab) == ["a", "b", "c", "ab", "abc"]
    assert list(pruned(base, texts, 4).model.vocab) == ["a", "b", "c", "ab"]
    with pytest.raises(TokbuildError, match="only 6 tokens that text can reach"):
        pruned(base, texts, 7)


def test_a_size_below_the_bytes_is_refused_with_the_smallest_possible():
    with pytest.raises(TokbuildError, match="smallest possible is 258"):
        pruned(base_file("byte_level"), ENGLISH[:5], 100)
