import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokbuild
from tokbuild.corpus.shares import weights_of
from tokbuild.corpus.source_section import Source
from tokbuild.corpus.sources import LocalSource


def opened(**options):
    return LocalSource(Source(files=["text"], **options), "text", ("corpus", 0), [])


@given(st.lists(st.integers(10**4, 10**7), min_size=4, max_size=4), st.booleans())
def test_each_source_gets_its_share_of_the_weighted_bytes(sizes, is_all_shared):
    rest = [{"share": 0.4}, {"share": 0.3}] if is_all_shared else [{"weight": 2.5}, {}]
    sources = [opened(**options) for options in ({"share": 0.2}, {"share": 0.1}, *rest)]
    weights = weights_of(sources, sizes)
    weighted = [size * weight for size, weight in zip(sizes, weights, strict=True)]
    assert [part / sum(weighted) for part in weighted[:2]] == pytest.approx([0.2, 0.1], rel=0.005)
    assert is_all_shared or weights[2:] == [2.5, 1]


def test_a_share_trains_as_its_weight_does(tmp_path):
    (tmp_path / "a").write_text("abab abab " * 30)
    (tmp_path / "b").write_text("cdcd efef " * 10)

    def merges(**options):
        corpus = [tmp_path / "a", {"files": tmp_path / "b", **options}]
        recipe = {"pre_tokenizer": "ByteLevel", "model": "BPE", "trainer": {"vocab_size": 259}}
        return tokbuild.train({"corpus": corpus, **recipe}).to_str()

    assert merges(share=0.75) == merges(weight=9) != merges()


def test_a_source_that_would_have_to_vanish_is_refused():
    with pytest.raises(tokbuild.TokbuildError, match="max_bytes"):
        weights_of([opened(share=0.001), opened()], [10**12, 10**6])
