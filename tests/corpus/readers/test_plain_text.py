import gzip
import re
from itertools import groupby
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokbuild.corpus.parts import cut_files
from tokbuild.corpus.readers import spans
from tokbuild.diagnostics import TokbuildError


@given(
    content=st.lists(
        st.sampled_from(["a", "é ", "\n", "\n", "\r\n", "\r", "\n>", " ", "\t"]), min_size=1
    ),
    mark=st.sampled_from(["", "\ufeff"]),
    kind=st.sampled_from(["line", "paragraph", "document", "fasta"]),
    part_size=st.integers(1, 30),
    block_size=st.integers(1, 30),
)
def test_any_cutting_gives_the_same_documents(opened, content, mark, kind, part_size, block_size):
    content = ">" * (kind == "fasta") + "".join(content)
    lf = re.sub("\r\n?", "\n", content)
    expected = {
        "line": lf.split("\n"),
        "paragraph": [
            "\n".join(lines)
            for is_filled, lines in groupby(lf.split("\n"), lambda line: bool(line.strip()))
            if is_filled
        ],
        "document": [content],
        "fasta": ["".join(one.partition("\n")[2].split()) for one in lf.split("\n>")],
    }[kind]
    options = {"format": kind} if kind == "fasta" else {"sample_by": kind, "format": "text"}
    source = opened({"a.txt": mark + content}, **options)
    with patch.multiple(spans, BLOCK_BYTES=block_size, _SMALL_FILE=5):
        parts = cut_files(source.files, source.source, part_size)
        blocks = [block for part in parts for block in part.blocks()]
    assert [one for block in blocks for one in block.documents()] == list(filter(None, expected))
    assert sum(block.lengths().sum() for block in blocks) == len("".join(expected).encode())


def test_small_files_do_not_run_together(read):
    files = {"a.txt": "one", "b.txt": "two\n\nthree"}
    assert read(files) == read(files, sample_by="paragraph") == ["one", "two", "three"]
    assert read(files, sample_by="document") == list(files.values())


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "iso-8859-7", "utf-8-sig"])
def test_other_encodings(read, encoding):
    assert read({"a": "ένα\r\nδύο".encode(encoding)}, encoding=encoding) == ["ένα", "δύο"]


@pytest.mark.parametrize(
    ("content", "encoding", "line"),
    [
        (b"fine\r\n" * 5000 + "café".encode("latin-1"), "utf-8", 5001),
        ("plain\ntext".encode("utf-16-le"), "utf-8", 1),
        ("привет мир\n".encode("utf-16-le") * 500, "utf-8", 1),
        ("日本語".encode("utf-16"), "utf-8", 1),
        (b"a\nb\n\x81", "cp1252", 3),
        (b"a\x00b\x00", "utf-16", 1),
    ],
    ids=["latin-1", "utf-16", "cyrillic", "japanese", "undefined", "no-mark"],
)
def test_a_wrong_encoding_is_refused_with_file_and_line(read, content, encoding, line):
    with pytest.raises(TokbuildError, match=rf"`b.txt` is not {encoding}(?s:.*)b.txt:{line}\n"):
        read({"a.txt": "ok".encode(encoding), "b.txt": content}, encoding=encoding)


def test_a_stray_nul_is_text(read):
    assert read({"a.txt": "a\0b"}) == ["a\0b"]


def test_fasta(read):
    assert read({"a.fa": "\n;note\n>one\nAC\r\n;note\nGT \n\n>two\n>three\nacg"}) == ["ACGT", "acg"]
    with pytest.raises(TokbuildError, match="header"):
        read({"a.fa": "ACGT\nACGT"})


def test_a_line_of_spaces_ends_a_paragraph(read):
    assert read({"a.txt": "one\n two \n \t\nthree"}, sample_by="paragraph") == [
        "one\n two ",
        "three",
    ]


def test_fastq(read):
    wrapped = "@r1\r\nAC\r\nGT\r\n+r1\r\n@I\r\n+#\r\n@empty\n\n+\n\n@r3\nT\n+\n@\n\n"
    assert read({"a.fastq": wrapped}) == ["ACGT", "T"]
    for cut_short in ("@r2\nAC\n+\nI", "@r2\nAC", "@r2\nAC\n@r3\nA\n+\nIIIIII", "r2\nA\n+\nI"):
        with pytest.raises(TokbuildError, match=r"a\.fq:5\n"):
            read({"a.fq": "@r1\nA\n+\nI\n" + cut_short})


def test_an_endless_document_is_refused(read, monkeypatch):
    monkeypatch.setattr(spans, "MAX_DOCUMENT", 10_000)
    with pytest.raises(TokbuildError, match="longer than the limit"):
        read({"a.gz": gzip.compress(b"a" * 5_000_000)})
