"""Stretches of a file, and how a line-based file is cut into them between documents."""

import io
import sys
from collections.abc import Iterator
from typing import NamedTuple

from tokbuild.corpus.block import BLOCK_BYTES, PADDING, Block
from tokbuild.corpus.decoding import is_stored_as_utf8, open_text, read_small
from tokbuild.corpus.files import File
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import TokbuildError

MAX_DOCUMENT = 1 << 30
_SMALL_FILE = 128 << 10
LINE_ENDS = (b"\n", b"\r")  # a document ends after the first byte of any of its separators


class Span(NamedTuple):
    """A file, or the documents from the first boundary after `start` to the first after `end`.

    In Parquet, the row groups from `start` up to `end`.
    """

    file: File
    size: int  # on disk
    start: int = 0
    end: int = sys.maxsize


def cut_lines(file: File, source: Source, size: int) -> list[Span]:
    """Byte ranges, which `read_chunks` moves to the next separator."""
    if not is_stored_as_utf8(file, source):
        return [Span(file, file.size)]
    starts = range(0, file.size, size)
    return [Span(file, min(size, file.size - at), at, min(at + size, file.size)) for at in starts]


def read_chunks(span: Span, source: Source, separators: tuple[bytes, ...]) -> Iterator[Block]:
    """The span's bytes, read straight into blocks that each end at a separator."""
    is_small = span.size <= _SMALL_FILE and span.end == sys.maxsize
    if is_small and is_stored_as_utf8(span.file, source):
        yield Block.of_lines(read_small(span.file, source))
        return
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
    help = "use `sample_by: line`, or cut it up"
    return TokbuildError.of(message, help, location=file.location())


def _last_boundary(data: bytearray, size: int, separators: tuple[bytes, ...]) -> int:
    ends = (data.rfind(mark, 0, size) + 1 for mark in _possible(separators, data))
    return next(filter(None, ends), 0)


def _possible(separators: tuple[bytes, ...], data: bytes | bytearray) -> Iterator[bytes]:
    """Those whose bytes all occur: a search for one byte is far faster than for several."""
    return (mark for mark in separators if all(byte in data for byte in mark))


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
        window = stream.read(step + max(map(len, separators)))
        if found := [
            at for mark in _possible(separators, window) if 0 <= (at := window.find(mark)) < step
        ]:
            return start + min(found) + 1
        start, step = start + step, min(2 * step, BLOCK_BYTES)
    return limit + 1


def with_lf(chunk: Block) -> bytes:
    text = bytes(memoryview(chunk.data)[: chunk.size])
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
