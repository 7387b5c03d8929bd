import bz2
import gzip
import importlib
import lzma
import re
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokbuild.corpus import decoding
from tokbuild.corpus.parts import cut_files
from tokbuild.corpus.readers import spans
from tokbuild.diagnostics import TokbuildError

PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "XZ": lzma.compress,
    "zst": importlib.import_module(decoding._ZSTD).compress,
}


@given(
    content=st.lists(st.sampled_from(["a", "é ", "\n", "\n", "\r\n", "\r", "\n>"]), min_size=1),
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
        "paragraph": [paragraph.strip("\n") for paragraph in re.split("\n\n+", lf)],
        "document": [content],
        "fasta": ["".join(one.partition("\n")[2].split()) for one in lf.split("\n>")],
    }[kind]
    options = {"format": kind} if kind == "fasta" else {"sample_by": kind}
    source = opened({"a.txt": mark + content}, **options)
    with patch.object(spans, "BLOCK_BYTES", block_size):
        parts = cut_files(source.files, source.source, part_size)
        blocks = [block for part in parts for block in part.blocks()]
    assert [one for block in blocks for one in block.documents()] == list(filter(None, expected))
    assert sum(block.lengths().sum() for block in blocks) == len("".join(expected).encode())


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_are_read_to_their_last_member(read, suffix):
    pack = PACKERS[suffix]
    packed = pack("\ufeffένα\r\n".encode()) + pack(b"two\n" * 9000)
    assert read({f"a.txt.{suffix}": packed}) == ["ένα"] + ["two"] * 9000


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_truncated_or_misnamed_archive_is_refused(read, suffix):
    for content in (PACKERS[suffix](b"some text\n" * 99)[:-6], b"not packed at all"):
        with pytest.raises(TokbuildError, match=f"cannot read `a.{suffix}`"):
            read({f"a.{suffix}": content})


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


def test_a_git_lfs_pointer_is_not_trained_on(read):
    with pytest.raises(TokbuildError, match="git lfs pull"):
        read({"a.txt": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"})


def test_fasta(read):
    assert read({"a.fa": "\n;note\n>one\nAC\r\n;note\nGT \n\n>two\n>three\nacg"}) == ["ACGT", "acg"]
    with pytest.raises(TokbuildError, match="header"):
        read({"a.fa": "ACGT\nACGT"})


def test_an_endless_document_is_refused(read, monkeypatch):
    monkeypatch.setattr(spans, "MAX_DOCUMENT", 10_000)
    with pytest.raises(TokbuildError, match="longer than the limit"):
        read({"a.gz": gzip.compress(b"a" * 5_000_000)})
