import pytest

from tests.corpus.samples import saved
from tokbuild.diagnostics import TokbuildError


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    "items",
    [
        ["Hello", "world"],
        ["Καλή", "μέρα", "."],
        ["first doc", "second doc"],
        ["長い文書です。" * 5] * 2,
    ],
)
def test_a_list_that_can_be_read_in_several_ways_is_refused(read, suffix, items):
    files = saved([{"text": items}] * 200, suffix)
    with pytest.raises(TokbuildError, match=r"(?s)spaced_words.*lists: words.*lists: documents"):
        read(files)
    assert read(files, lists="words") == [items] * 200
    assert read(files, lists="documents") == items * 200
    assert read(files, lists="spaced_words") == [[items[0], *(f" {w}" for w in items[1:])]] * 200


@pytest.mark.parametrize(
    "words", [["Hello", ",", " world"], ["a", " ", "b"], ["GNU", "の", "ファイル"], ["ไป", "มา"]]
)
def test_words_that_show_their_spaces_or_need_none_are_read(read, words):
    assert read(saved([{"text": words}], "jsonl")) == [words]


def test_no_space_is_doubled_or_put_before_a_text(read):
    rows = [{"text": ["", "a", " b", "", "c"]}, {"text": []}, {"text": ["d"]}, {"text": "e f"}]
    assert read(saved(rows, "jsonl"), lists="spaced_words") == ["e f", ["a", " b", " c"], ["d"]]
