import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokbuild.corpus.source_section import Source
from tokbuild.corpus.sources import open_corpus, open_iterable
from tokbuild.count import corpus_counts
from tokbuild.count.lazy_counts import Counts, _quotas
from tokbuild.schema.tokenizer_file import TokenizerFile

WORDS, LINES = (
    TokenizerFile.model_validate({"pre_tokenizer": step, "model": {"type": "BPE"}})
    for step in ({"type": "WhitespaceSplit"}, None)
)


@pytest.fixture
def counts(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKBUILD_CACHE_SIZE", "0")
    (tmp_path / "a.txt").write_text("a x\n" * 90_000)
    (tmp_path / "b.txt").write_text("b x\n" * 10_000)
    sources = [Source(files=["a.txt"]), Source(files=["b.txt"], weight=3)]
    return Counts(open_corpus(sources, tmp_path), 1)


def test_each_source_is_counted_once_whatever_the_weights(counts, monkeypatch):
    assert [tally.documents for tally in counts.by_source(WORDS)] == [90_000, 10_000]
    monkeypatch.delattr(corpus_counts, "count_sources")
    assert counts(WORDS).to_dict() == {"a": 90_000, "b": 30_000, "x": 120_000}
    assert counts.unweighted()(WORDS).to_dict()["x"] == 100_000
    assert [share.weight for share in counts.shares] == [1, 3]
    counts.reweigh([2, 1])
    assert counts(WORDS).to_dict() == {"a": 180_000, "b": 10_000, "x": 190_000}


def test_a_sample_is_spread_by_weight_and_estimates_the_whole(counts):
    counts(WORDS)
    assert counts.sample(300_000) is counts
    lines = (sample := counts.sample(40_000))(LINES)
    estimate = {line: count / lines.scale for line, count in lines.to_dict().items()}
    assert estimate == pytest.approx({"a x": 90_000, "b x": 30_000}, rel=0.01)
    first, second = (share.bytes for share in sample.shares)
    assert first + second <= 40_000
    assert first / second == pytest.approx(3, rel=0.2)


def test_an_iterator_can_be_counted_under_a_second_pipeline():
    counts = Counts([open_iterable(iter(["a b", "a"]))], 1)
    counts.expect_recount()
    assert counts(WORDS).to_dict() == {"a": 2, "b": 1}
    assert counts(LINES).to_dict() == {"a b": 1, "a": 1}


@given(
    st.lists(st.tuples(st.integers(100, 10**9), st.floats(0.001, 1000)), min_size=1),
    st.floats(0.01, 0.99),
)
def test_quotas_use_the_whole_sample_and_no_more_than_a_source_has(sources, part):
    sizes, weights = zip(*sources, strict=True)
    quotas = _quotas(sizes, weights, total := int(part * sum(sizes)))
    assert all(0 < quota <= size for quota, size in zip(quotas, sizes, strict=True))
    assert sum(quotas) == pytest.approx(total, abs=len(sizes) + 1)
