import gzip
import json
from collections import Counter

import pytest

from tests.corpus.samples import documents_of
from tokbuild.corpus import iterables, sampling
from tokbuild.corpus.sources import open_iterable, sample_file
from tokbuild.diagnostics import TokbuildError

LINES = [f"{number // 10_000} {'é' * (number % 7)} {number}" for number in range(100_000)]
TEXT = "\n".join(LINES)


def assert_spread(documents, max_bytes, tolerance=0.2):
    """Nearly `max_bytes` of whole lines, about equally from each tenth of the text."""
    assert 0.98 * max_bytes <= len("".join(documents).encode()) <= max_bytes
    assert len(set(documents) & set(LINES)) == len(documents)
    tenths = Counter(document[0] for document in documents)
    assert [tenths[str(n)] for n in range(10)] == pytest.approx(
        [len(documents) / 10] * 10, tolerance
    )


def test_samples_depend_on_the_documents_alone(opened, read):
    forms = [
        {"crlf.txt": "\ufeff" + TEXT.replace("\n", "\r\n\r\n")},
        {"a.gz": gzip.compress(TEXT.encode(), 1)},
        {"a.jsonl": "\n".join(json.dumps({"text": line}) for line in LINES)},
        {f"{at:06}.txt": "\n".join(LINES[at : at + 7000]) for at in range(0, len(LINES), 7000)},
    ]
    training, measuring = (
        read({"a.txt": TEXT}, max_bytes="50kB"),
        opened(files="a.txt").sample(9000),
    )
    assert_spread(training, 50_000)
    assert_spread(measuring, 9000)
    for files in forms:
        assert read(files, max_bytes="50kB") == training
        assert opened(files=list(files)).sample(9000) == measuring


def test_a_large_source_is_read_only_in_places(opened, read, monkeypatch):
    monkeypatch.setattr(sampling, "READ_WHOLE_UP_TO", 0)
    monkeypatch.setattr(sampling, "SAMPLE_WHOLE_UP_TO", 0)
    monkeypatch.setattr(sampling, "_STRETCHES", 100)
    source = opened({"a.txt": TEXT}, max_bytes=50_000)
    assert sum(part.size for part in source.parts()) < 210_000
    assert_spread(read(files="a.txt", max_bytes=50_000), 50_000)
    assert_spread(source.sample(40_000), 40_000)
    padded = "\n".join(json.dumps({"text": line, "html": "x" * 99}) for line in LINES)
    assert_spread(read({"a.jsonl": padded}, max_bytes=50_000), 50_000)


def test_every_file_that_cannot_be_cut_gives_its_part(opened, monkeypatch):
    monkeypatch.setattr(sampling, "READ_WHOLE_UP_TO", 0)
    texts = ("".join(f"{n:02} {row * 7919 % 9973:04}\n" for row in range(2000)) for n in range(40))
    files = {f"{n}.gz": gzip.compress(text.encode()) for n, text in enumerate(texts)}
    source = opened(files, max_bytes=14_000)
    parts = Counter(document[:2] for document in documents_of(source))
    assert list(parts.values()) == pytest.approx([50] * 40, 0.2)
    assert source.sampling_note() is None


def test_small_files_that_are_passed_over_are_counted(opened, monkeypatch):
    monkeypatch.setattr(sampling, "READ_WHOLE_UP_TO", 0)
    monkeypatch.setattr(sampling, "_STRETCHES", 20)
    files = {f"d/{number}.txt": f"{number:03}\n" * 25 for number in range(100)}
    source = opened(files, files="d", max_bytes=500)
    assert len(set(documents_of(source))) == 20
    assert source.sampling_note() == "80 of its 100 files are not read"
    monkeypatch.setattr(sampling, "subsample", None)
    assert opened(files="d", max_bytes=500).sampling_note() == source.sampling_note()


def test_one_huge_line_is_sampled(opened, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_WHOLE_UP_TO", 0)
    monkeypatch.setattr(sampling, "_MOST_PLACES", 16)
    assert 5000 < len("".join(opened({"a.txt": "a" * 1_000_000}).sample(10_000))) <= 10_000


def test_a_source_that_fits_is_taken_whole(opened, read):
    assert read({"a.txt": "a\nb"}, max_bytes=2) == opened(files="a.txt").sample(2) == ["a", "b"]


def test_words_stay_words(read):
    lines = "\n".join(json.dumps({"words": line.split()}) for line in LINES[:999])
    sample = read({"a.jsonl": lines}, max_bytes=500, lists="words")
    assert len(sample) > 30
    assert all(words == LINES[int(words[-1])].split() for words in sample)


def test_a_document_larger_than_the_sample(opened, read):
    assert opened({"a.txt": "é" * 9000}).sample(1001) == ["é" * 500]
    with pytest.raises(TokbuildError, match=r"`max_bytes` is too small(?s:.*)18,000"):
        read(files="a.txt", max_bytes=1001)


def test_a_generator_is_sampled_as_it_is_read(monkeypatch):
    monkeypatch.setattr(iterables, "SAMPLE_WHOLE_UP_TO", 100_000)
    source = open_iterable(iter(LINES))
    assert [one for block in source.blocks() for one in block.documents()] == LINES
    assert_spread(source.sample(9000), 9000)


def test_sample_file(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"words": ["Hello", ",", " world"]}')
    assert sample_file(tmp_path / "a.jsonl", 100) == ["Hello, world"]
    (tmp_path / "blank.txt").write_text("\n\n")
    with pytest.raises(TokbuildError, match="holds no text"):
        sample_file(tmp_path / "blank.txt", 100)


@pytest.mark.parametrize("given", [iter, list])
def test_texts_given_in_python_can_be_read_again_and_sampled(given):
    source = open_iterable(given(LINES))
    source.expect_rereading()
    assert documents_of(source) == documents_of(source) == LINES
    assert_spread(documents_of(source.limited(50_000)), 50_000)


def test_a_limited_copy_is_a_sample_and_never_empty(opened):
    source = opened({"a.txt": TEXT})
    assert source.content_key != source.limited(50_000).content_key
    assert_spread(documents_of(source.limited(50_000)), 50_000)
    assert documents_of(opened({"b.txt": "long"}).limited(1)) == ["long"]
