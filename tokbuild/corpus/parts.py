"""A source in parts that can be read apart from each other, by a thread or a cluster's worker."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Protocol

from tokbuild.corpus.block import BLOCK_BYTES, Block
from tokbuild.corpus.files import File
from tokbuild.corpus.formats import check_encoding, format_of, is_recoded, unpacker_of
from tokbuild.corpus.readers.plain_text import Span, read_fasta, read_text, separators_of
from tokbuild.corpus.source import Format, Source
from tokbuild.diagnostics import TokbuildError

_TINY_FILE = 16 << 10
# Reading them is all Python and system calls, and two threads at it are slower than one.
_reading_tiny_files = threading.Lock()


class Part(Protocol):
    @property
    def size(self) -> int:
        """Its bytes on disk, or 0 if that is unknown."""

    def blocks(self) -> Iterator[Block]: ...


@dataclass(frozen=True)
class FileSpans:
    """A stretch of one large file, or several small files."""

    spans: Sequence[Span]
    source: Source

    @property
    def size(self) -> int:
        return sum(span.size for span in self.spans)

    def blocks(self) -> Iterator[Block]:
        is_tiny = self.size < _TINY_FILE * len(self.spans)
        blocks = self._joined_blocks()
        while True:
            with _reading_tiny_files if is_tiny else nullcontext():
                block = next(blocks, None)
            if block is None:
                return
            yield block

    def _joined_blocks(self) -> Iterator[Block]:
        """Small files share a block, so that each costs no call of the kernel."""
        small: list[Block] = []
        size = 0
        for span in self.spans:
            for block in _read(span, self.source, format_of(span.file, self.source)):
                if small and (size + block.size > BLOCK_BYTES or not block.is_like(small[0])):
                    yield Block.joined(small)
                    small, size = [], 0
                if block.size > BLOCK_BYTES // 8:
                    yield block
                else:
                    small.append(block)
                    size += block.size
        if small:
            yield Block.joined(small)


def cut_files(files: Sequence[File], source: Source, size: int) -> list[Part]:
    """Parts of about `size` bytes, as far as the formats can be cut."""
    source = source.replace(files=[])  # every part carries it to a worker
    groups: list[list[Span]] = []
    filled = size
    for file in files:
        for span in _spans(file, source, size):
            if filled + span.size > size:
                groups.append([])
                filled = 0
            groups[-1].append(span)
            filled += max(span.size, 1)
    return [FileSpans(group, source) for group in groups]


def refuse_bad_text(files: Sequence[File], source: Source) -> None:
    """Read the files again, slowly, for the place where a decoding error arose."""
    for file in files:
        form, span = format_of(file, source), Span(file, file.size)
        if form not in ("parquet", "arrow"):
            check_encoding(file, source)
        if form in ("json", "jsonl"):
            from tokbuild.corpus.readers.json_files import read_json_values

            for _ in read_json_values(span, source):
                pass
        elif form in ("parquet", "arrow"):
            try:
                for block in _read(span, source, form):
                    block.pieces()
            except UnicodeError as error:
                message = f"`{file.name}` holds text that is not UTF-8"
                raise TokbuildError.of(
                    message, "check `column`", location=file.location()
                ) from error


def _spans(file: File, source: Source, size: int) -> list[Span]:
    if file.size > size and not unpacker_of(file):
        if format_of(file, source) == "parquet":
            from tokbuild.corpus.readers.tables import row_groups

            return row_groups(file, size)
        if separators_of(file, source) and not is_recoded(source):
            starts = range(0, file.size, size)
            return [
                Span(file, min(size, file.size - at), at, min(at + size, file.size))
                for at in starts
            ]
    return [Span(file, file.size)]


def _read(span: Span, source: Source, form: Format) -> Iterator[Block]:
    if form == "text":
        return read_text(span, source)
    if form == "fasta":
        return read_fasta(span, source)
    if form in ("csv", "tsv"):
        from tokbuild.corpus.readers.delimited import read_delimited

        return read_delimited(span, source)
    # These load Arrow, which plain text should not wait for.
    if form in ("json", "jsonl"):
        from tokbuild.corpus.readers.json_files import read_json

        return read_json(span, source)
    from tokbuild.corpus.readers.tables import read_arrow, read_parquet

    return (read_parquet if form == "parquet" else read_arrow)(span, source)
