"""Whatever the format and compression, a source gives all of its documents or an error."""

import random
from contextlib import suppress

import pytest

from tests.corpus.samples import PACKERS, content_of, zstd
from tokbuild.corpus.readers.registry import BY_EXTENSION, READERS
from tokbuild.diagnostics import TokbuildError
from tokbuild.system import compression

AWKWARD = 'ab1é😀 ,;\t\n"\\{'
ALPHABETS = {
    **dict.fromkeys(["jsonl", "json", "csv", "tsv", "parquet", "arrow"], AWKWARD),
    "txt": AWKWARD.replace("\n", ""),
    "fa": "ACGTn",
    "fq": "ACGTN",
}


def random_documents(draw, suffix):
    sizes = [draw.randint(1, 40) for _ in range(draw.choice([3, 20, 200]))]
    return ["".join(draw.choices(ALPHABETS[suffix], k=size)) for size in sizes]


def written(documents, suffix):
    return content_of([{"id": n, "text": text} for n, text in enumerate(documents)], suffix)


def in_pieces(draw, items):
    first, second = sorted(draw.sample(range(1, len(items)), 2))
    return [items[:first], items[first:second], items[second:]]


def test_every_format_and_compression_is_tried():
    assert {BY_EXTENSION.get(f".{suffix}", "text") for suffix in ALPHABETS} == set(READERS)
    tried = {f".{suffix.lower()}" for suffix in PACKERS}
    assert tried == {one.extensions[0] for one in compression.COMPRESSIONS}


@pytest.mark.parametrize("packing", ["", *PACKERS])
@pytest.mark.parametrize("suffix", ALPHABETS)
def test_one_file_many_files_and_joined_streams_give_the_documents(
    read, monkeypatch, suffix, packing
):
    draw = random.Random(suffix + packing)
    pack, ending = PACKERS.get(packing, bytes), f".{suffix}.{packing}".rstrip(".")
    options = {"quoted": True} if suffix == "tsv" else {}  # a cell's lines can look like rows
    for _ in range(4):
        monkeypatch.setattr(compression, "_READ", draw.choice([7, 100, 100_000]))
        documents = random_documents(draw, suffix)
        content = written(documents, suffix)
        many = [pack(written(some, suffix)) for some in in_pieces(draw, documents)]
        gap = bytes(draw.choice([0, 4, 512]) * bool(packing))
        streams = b"".join(pack(piece) + gap for piece in [b"", *in_pieces(draw, content)])
        for contents in ([pack(content)], many, [streams]):
            files = {f"{n}{ending}": one for n, one in enumerate(contents)}
            assert read(files, **options) == documents


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("suffix", ALPHABETS)
def test_one_damaged_byte_gives_the_documents_or_an_error(read, suffix, packing):
    draw = random.Random(suffix + packing)
    documents = random_documents(draw, suffix)
    streams = list(map(PACKERS[packing], in_pieces(draw, written(documents, suffix))))
    whole, second = b"".join(streams), len(streams[0])
    for at in [second, second + 1, len(whole) - 1, *draw.sample(range(len(whole)), 12)]:
        damaged = bytearray(whole)
        damaged[at] = draw.choice([0, damaged[at] ^ 1, draw.randrange(256)])
        with suppress(TokbuildError):
            assert read({f"a.{suffix}.{packing}": damaged}) == documents


@pytest.mark.parametrize("packing", PACKERS)
def test_what_is_not_whole_streams_is_refused(read, packing):
    stream = PACKERS[packing](b"some text\n" * 99)
    second_is_damaged = stream + b"?" + stream[1:]
    for content in (stream[:-3], stream + stream[:3], stream + b"more", second_is_damaged, b"text"):
        with pytest.raises(TokbuildError, match=f"cannot read `a.{packing}`"):
            read({f"a.{packing}": content})


def test_zstandard_with_the_longest_window_and_a_skippable_frame(read):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 23})
    frame = bytearray(packer.compress(b"one\n") + packer.flush())
    frame[5] = (31 - 10) << 3  # the window that `zstd --long=31` declares
    with pytest.raises(zstd.ZstdError, match="too much memory"):
        zstd.decompress(frame)
    assert read({"a.zst": b"\x50\x2a\x4d\x18\x02\0\0\0.." + frame}) == ["one"]
