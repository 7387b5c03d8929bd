import gzip
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokbuild import TokbuildError
from tokbuild.corpus import parallel
from tokbuild.corpus.parallel import read_parallel
from tokbuild.corpus.parity import Parity


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(files):
        for name, data in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(data)
        return read_parallel(list(map(Path, files)))

    return read


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("b.txt", b"eins\nzwei"),
        ("b.txt", b"\xef\xbb\xbfeins\r\nzwei\r\n"),
        ("b.txt", b"eins\rzwei\n\n \n"),
        ("b.txt.gz", gzip.compress(b"eins\nzwei\n")),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, name, data):
    assert read({"a.txt": b"one\ntwo\n", name: data})[name] == ["eins", "zwei"]


def test_only_line_endings_end_a_line(read):
    assert read({"a.txt": b"one\n", "b.txt": "a\u2028b\x0cc\n".encode()})["b.txt"] == [
        "a\u2028b\fc"
    ]


def test_a_line_that_one_language_lacks_counts_in_none(read):
    texts = read({"a.txt": b"one\ntwo\nthree\n", "b.txt": b"eins\n\ndrei\n"})
    assert texts == {"a.txt": ["one", "three"], "b.txt": ["eins", "drei"]}


def test_a_glob_gives_a_language_for_each_file_and_equal_names_stay_apart(read, tmp_path):
    read({"en/dev.txt": b"one\n", "de/dev.txt": b"eins\n"})
    expected = {"de/dev.txt": ["eins"], "en/dev.txt": ["one"]}
    assert read_parallel([Path("*/dev.txt")]) == expected
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path / "en")
        (tmp_path / "fr").mkdir()
        (tmp_path / "fr" / "dev.txt").write_text("un\n")
        names = read_parallel([tmp_path / "de" / "dev.txt", tmp_path / "fr" / "dev.txt"])
    assert list(names) == ["de/dev.txt", "fr/dev.txt"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"b.txt": b"1\n", "c.txt": b"1\n2\n"}, "`b.txt` has 1 line, but `a.txt` has 2"),
        ({}, "the only parallel text"),
        ({"b.jsonl": b'{"text": "1"}\n{"text": "2"}\n'}, "parallel text is plain text"),
        ({"b.txt": b"1\n\xff\n"}, "b.txt:2"),
        ({"b.txt": b"1\n" + b"2" * 100}, "larger than the limit"),
    ],
)
def test_text_that_cannot_be_compared_is_refused(read, monkeypatch, files, message):
    monkeypatch.setattr(parallel, "MAX_PARALLEL_BYTES", 50)
    with pytest.raises(TokbuildError, match=message):
        read({"a.txt": b"one\ntwo\n", **files})


@given(st.lists(st.integers(1, 10**6), min_size=2, max_size=9))
def test_the_figures_follow_their_definitions(tokens):
    parity = Parity.of({str(index): count for index, count in enumerate(tokens)})
    differences = sum(abs(one - other) for one, other in product(tokens, repeat=2))
    assert parity.gini == pytest.approx(differences / (2 * len(tokens) * sum(tokens)), abs=6e-5)
    assert parity.cost_ratio == round(max(tokens) / min(tokens), 4)
    assert parity.tokens[parity.dearest] == max(tokens)
