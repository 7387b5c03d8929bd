"""A source in parts that can be read independently, by a thread or a cluster's worker."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Protocol

from tokbuild.corpus.block import BLOCK_BYTES, Block
from tokbuild.corpus.decoding import check_encoding, compression_of, format_of
from tokbuild.corpus.files import File
from tokbuild.corpus.readers.registry import READERS, function
from tokbuild.corpus.readers.spans import Span
from tokbuild.corpus.source_section import Source
from tokbuild.corpus.word_lists import apply_lists
from tokbuild.diagnostics import TokbuildError

_TINY_FILE = 16 << 10
# Reading them is all Python and system calls, so two threads would only contend for the GIL.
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
        blocks = apply_lists(self._joined_blocks(), self.source.lists)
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
            for block in _read(span, self.source):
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


@dataclass(frozen=True)
class WholeFile:
    """One file, with its documents in their order."""

    file: File
    source: Source

    @property
    def size(self) -> int:
        return self.file.size

    def blocks(self) -> Iterator[Block]:
        return apply_lists(_read(Span(self.file, self.size), self.source), self.source.lists)


def cut_files(files: Sequence[File], source: Source, size: int) -> list[Part]:
    """Parts of about `size` bytes, as far as the formats can be cut."""
    source = source.replace(files=[], exclude=[])  # every part carries it to a worker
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
        reader = READERS[format_of(file, source)]
        if not reader.is_binary:
            check_encoding(file, source)
        try:
            for block in function(reader.recheck or reader.read)(Span(file, file.size), source):
                block.pieces()
        except UnicodeError as error:
            message = f"`{file.name}` holds text that is not UTF-8"
            raise TokbuildError.of(message, "check `column`", location=file.location()) from error


def _read(span: Span, source: Source) -> Iterator[Block]:
    blocks: Iterator[Block] = function(READERS[format_of(span.file, source)].read)(span, source)
    return blocks


def _spans(file: File, source: Source, size: int) -> list[Span]:
    is_cuttable = file.size > size and not (compression_of(file) or file.archive)
    cut = is_cuttable and READERS[format_of(file, source)].cut
    return function(cut)(file, source, size) if cut else [Span(file, file.size)]
