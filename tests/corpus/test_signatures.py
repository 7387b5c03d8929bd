import gzip
import io
import json
import tarfile
import zipfile

import pytest

from tests.corpus.samples import PACKERS, content_of
from tokbuild.diagnostics import TokbuildError

ROWS = [{"id": 1, "text": "ACGT"}, {"id": 2, "text": "GGTTA"}]
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
FORMATS = {"fa": "fasta", "fq": "fastq"}


def zipped(name="a.txt"):
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        archive.writestr(name, "text")
    return sink.getvalue()


def tarred():
    with tarfile.open(fileobj=(sink := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    return sink.getvalue()


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "tsv", "parquet", "arrow", "fa", "fq"])
@pytest.mark.parametrize("name", ["part-00000.gz", "a.jl", "a.txt"])
@pytest.mark.parametrize("copies", [1, 500])
def test_another_format_is_refused_and_its_way_out_works(read, suffix, name, copies):
    content, form = content_of(ROWS * copies, suffix), FORMATS.get(suffix, suffix)
    files = {name: gzip.compress(content) if name.endswith("gz") else content}
    with pytest.raises(TokbuildError, match=f"(?s)`{name}`.*`format: {form}`"):
        read(files)
    assert read(files, format=form) == ["ACGT", "GGTTA"] * copies


@pytest.mark.parametrize(
    ("name", "content", "options", "form"),
    [
        ("a.txt", json.dumps({"text": "long " * 9000}), {}, "jsonl"),
        ("a.txt", '\ufeff\r\n{"text": "\\u03bd"}\r\n\r\n{ "text" : "b" }', {}, "jsonl"),
        ("part-0", '{"text": "a"}', {"sample_by": "document"}, "jsonl"),
        ("a.txt", '{"text": "a"}'.encode("utf-16"), {"encoding": "utf-16"}, "jsonl"),
        ("a.csv", '{"text": "a"}\n{"text": "b"}', {}, "jsonl"),
        ("a.jsonl", "id,text\n1,a", {}, "csv"),
        ("a.fa", "@r1\nACGT\n+\nIIH#", {}, "fastq"),
        ("a.txt", "@long read\n" + "ACGT" * 9000, {}, "fastq"),
        ("a.txt", ">chr1\n" + "ACGT" * 9000, {}, "fasta"),
        ("a.txt", ">chr1\n" + ("ACGT" * 15 + "\n") * 99, {}, "fasta"),
    ],
    ids=range(10),
)
def test_other_mismatches(read, name, content, options, form):
    with pytest.raises(TokbuildError, match=f"`format: {form}`"):
        read({name: content}, **options)


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1}\nis how JSON looks',
        '{"a": 1} is how JSON looks',
        "{{Infobox}}\n{| class |}",
        '["Hello," she said]',
        "> quoted\nWHAT\n",
        ">be me\nACT\nthen leave",
        "@anna hello\nThanks\nSee you",
        "Words, text, and more\nwith, commas",
        "text\nalone",
        "PK is a name\nBZh too",
    ],
)
def test_prose_that_starts_like_a_format_is_read(read, text):
    assert read({"a.txt": text}) == text.splitlines()


def test_json_may_be_meant_as_text(read):
    assert read({"a.txt": '{"a": 1}'}, format="text") == ['{"a": 1}']
    assert read({"a.ipynb": '{\n"a": 1}'}, sample_by="document") == ['{\n"a": 1}']


@pytest.mark.parametrize(
    ("name", "content", "what"),
    [
        *(
            (f"a.{suffix}", LFS, "a Git LFS pointer")
            for suffix in ("txt", "gz", "parquet", "arrow")
        ),
        ("a.parquet.gz", LFS, "a Git LFS pointer"),
        ("a.zip", zipped(), "a zip archive"),
        ("a.jsonl.gz", zipped(), "a zip archive"),
        ("a.csv", zipped("[Content_Types].xml"), "an office document"),
        ("a.tar", tarred(), "a tar archive"),
        ("a.tar.gz", gzip.compress(tarred()), "a tar archive"),
        ("a.tgz", gzip.compress(tarred()), "a tar archive"),
        ("a.pdf", b"%PDF-1.7\n", "a PDF"),
        ("a.gz", PACKERS["zst"](b"text"), "compressed with Zstandard"),
        *(("a.txt", pack(b"text"), "compressed with") for pack in PACKERS.values()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_holds_no_text_is_named_with_what_it_is(read, name, content, what):
    with pytest.raises(TokbuildError, match=f"`d/{name}` is {what}"):
        read({"d/0.txt": "fine", f"d/{name}": content}, files="d")
