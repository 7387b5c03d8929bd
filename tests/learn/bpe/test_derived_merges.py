from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.bases import base_file
from tokbuild import TokbuildError
from tokbuild.learn.bpe.derived_merges import derive_merges
from tokbuild.learn.segmenting import unreachable
from tokbuild.schema.models import BPE
from tokbuild.schema.tokenizer_file import TokenizerFile


def model_of(tokens, **options):
    return BPE(vocab={token: id for id, token in enumerate(dict.fromkeys(tokens))}, **options)


def assert_all_reachable(model):
    runtime = TokenizerFile(model=model.replace(merges=derive_merges(model))).runtime()
    assert [runtime.encode(token).tokens for token in model.vocab] == [[t] for t in model.vocab]


@pytest.mark.parametrize("kind", ["byte_level", "llama2", "affixed"])
def test_a_trained_vocabulary_gets_its_own_merges_back(kind):
    model = base_file(kind).model
    assert derive_merges(model.replace(merges=[]), ["<unk>"]) == model.merges


def test_the_order_of_the_vocabulary_does_not_matter():
    base = base_file("byte_level")
    model = model_of(sorted(base.model.vocab.keys() - {"<unk>"}))
    assert unreachable(TokenizerFile(model=model.replace(merges=derive_merges(model)))) == []


def test_an_overlapping_token_is_moved_out_of_the_way():
    assert_all_reachable(model_of(["a", "b", "c", "d", "bc", "ab", "cd", "abcd"]))


@given(st.lists(st.text("abc", min_size=2, max_size=4), max_size=25))
def test_derived_merges_reach_every_token_or_are_refused(tokens):
    with suppress(TokbuildError):
        assert_all_reachable(model_of([*"abc", *tokens]))


def test_tokens_that_no_merge_can_make_are_named():
    tokens = ["a", "b", "ab", "ax", "bbb"]
    with pytest.raises(TokbuildError, match='no merge can make "ax", "bbb"'):
        derive_merges(model_of(tokens))
    assert derive_merges(model_of(tokens), ["ax", "bbb"]) == [("a", "b")]
    assert derive_merges(model_of(tokens, ignore_merges=True)) == [("a", "b")]


def test_a_token_that_an_overlap_always_blocks_is_named():
    # `aa` takes the first two of three, so "aaab" never gets to a + aab.
    with pytest.raises(TokbuildError, match=r'no order of merges .* "aaab"'):
        derive_merges(model_of(["a", "b", "aa", "aab", "aaab"]))
