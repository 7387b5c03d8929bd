"""Plain text and FASTA as blocks, and the cutting of any line-based file into whole documents."""

import io
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from tokbuild.corpus.block import BLOCK_BYTES, PADDING, Block
from tokbuild.corpus.files import File
from tokbuild.corpus.formats import format_of, open_text
from tokbuild.corpus.source import Source
from tokbuild.diagnostics import TokbuildError

MAX_DOCUMENT = 1 << 30
LINE_ENDS = (b"\n", b"\r")

# A document ends after the first byte of any of these.
_SEPARATORS: dict[str, tuple[bytes, ...]] = {
    "line": LINE_ENDS,
    "paragraph": (b"\n\n", b"\n\r", b"\r\r"),
    "jsonl": LINE_ENDS,
    "fasta": (b"\n>", b"\r>"),
}
_FASTA_NOTES = re.compile(rb"\n[>;][^\n]*")


class Span(NamedTuple):
    """A file, or the documents from the first boundary after `start` to the first after `end`.

    In Parquet, the row groups from `start` up to `end`.
    """

    file: File
    size: int  # on disk
    start: int = 0
    end: int = sys.maxsize


def separators_of(file: File, source: Source) -> tuple[bytes, ...]:
    """Where the file may be cut without reading it from the start; empty if nowhere."""
    form = format_of(file, source)
    return _SEPARATORS.get(source.sample_by if form == "text" else form, ())


def read_text(span: Span, source: Source) -> Iterator[Block]:
    for chunk in read_chunks(span, source, separators_of(span.file, source)):
        if source.sample_by == "line":
            yield chunk
        elif source.sample_by == "paragraph":
            yield Block.of_bytes([text.strip(b"\n") for text in _with_lf(chunk).split(b"\n\n")])
        else:
            yield chunk.as_one_document()


def read_fasta(span: Span, source: Source) -> Iterator[Block]:
    """Each sequence is a document, without its header and white space."""
    for chunk in read_chunks(span, source, _SEPARATORS["fasta"]):
        text = _with_lf(chunk).lstrip()
        if text and not text.startswith((b">", b";")):
            message = f"`{span.file.name}` does not start with a `>` header, as FASTA does"
            help = "set `format: text` if each line is a sequence"
            raise TokbuildError.of(message, help, location=span.file.location(1))
        sequences = _FASTA_NOTES.split(b"\n" + re.sub(rb"\n;[^\n]*", b"", text))
        yield Block.of_bytes([sequence.translate(None, b" \t\n") for sequence in sequences])


def read_chunks(span: Span, source: Source, separators: tuple[bytes, ...]) -> Iterator[Block]:
    """The span's bytes, read straight into blocks that each end at a separator."""
    with open_text(span.file, source) as stream:
        left = _seek(stream, span, separators)
        # A document that outgrows a block is read in one go if its end is known, else by doubling.
        longest = left if left < sys.maxsize else 0 if separators else span.size
        rest: bytes | bytearray | memoryview = b""
        wanted = min(span.size + 4096, BLOCK_BYTES)  # spares a small file a large buffer
        while True:
            wanted = min(wanted, left)
            data = bytearray(len(rest) + wanted + PADDING)
            data[: len(rest)] = rest
            got = stream.readinto(memoryview(data)[len(rest) : len(rest) + wanted])
            size, left = len(rest) + got, left - got
            if got < wanted or not left:
                break
            if end := _last_boundary(data, size, separators):
                rest, wanted = data[end:size], BLOCK_BYTES
                yield Block(data, end)
            elif size < MAX_DOCUMENT:
                rest = memoryview(data)[:size]
                wanted = min(max(size, longest), MAX_DOCUMENT - size)
            else:
                raise too_long(span.file)
    del rest
    if size:
        yield Block(data, size)


def too_long(file: File) -> TokbuildError:
    message = f"`{file.name}` has a document longer than the limit of {MAX_DOCUMENT >> 30} GB"
    return TokbuildError.of(
        message, "use `sample_by: line`, or cut it up", location=file.location()
    )


def _last_boundary(data: bytearray, size: int, separators: tuple[bytes, ...]) -> int:
    return next(filter(None, (data.rfind(mark, 0, size) + 1 for mark in separators)), 0)


def _seek(stream: io.BufferedReader, span: Span, separators: tuple[bytes, ...]) -> int:
    """Go to the span's first document, and return the length of all of them."""
    if span.end == sys.maxsize:
        return sys.maxsize
    start = _boundary(stream, span.start, span.end, separators) if span.start else stream.tell()
    if span.start and start > span.end:
        return 0  # all of it belongs to a long document that began earlier
    end = _boundary(stream, span.end, span.file.size, separators)
    stream.seek(start)
    return end - start


def _boundary(
    stream: io.BufferedReader, start: int, limit: int, separators: tuple[bytes, ...]
) -> int:
    """Just after the first separator that starts from `start` on, or else beyond `limit`."""
    step = 4096
    while start < limit:
        stream.seek(start)
        window = stream.read(step + 1)
        if found := [at for mark in separators if 0 <= (at := window.find(mark)) < step]:
            return start + min(found) + 1
        start, step = start + step, min(2 * step, BLOCK_BYTES)
    return limit + 1


def _with_lf(chunk: Block) -> bytes:
    text = bytes(memoryview(chunk.data)[: chunk.size])
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
