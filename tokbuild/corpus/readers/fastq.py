"""FASTQ: each read's sequence is a document, without its header and qualities."""

import io
from collections.abc import Iterator

from tokbuild.corpus.block import Block, blocks_of
from tokbuild.corpus.decoding import open_text
from tokbuild.corpus.files import File
from tokbuild.corpus.readers.spans import Span
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import TokbuildError


def read(span: Span, source: Source) -> Iterator[Block]:
    with open_text(span.file, source) as stream:
        lines = map(str.strip, io.TextIOWrapper(stream, "utf-8"))
        yield from blocks_of(_sequences(enumerate(lines, 1), span.file))


def _sequences(lines: Iterator[tuple[int, str]], file: File) -> Iterator[str]:
    """Records may be wrapped. A quality may be `@` or `+`, so only their number ends a record."""
    for number, header in lines:
        if not header:
            continue
        if not header.startswith("@"):
            raise _invalid(file, number, "does not start with `@`")
        pieces = []
        for _, line in lines:
            if line.startswith(("+", "@")):
                break
            pieces.append(line)
        else:
            line = ""
        if not line.startswith("+"):
            raise _invalid(file, number, "has no `+` line")
        sequence = "".join(pieces)
        missing = len(sequence)
        while missing > 0 and (qualities := next(lines, None)):
            missing -= len(qualities[1])
        if missing:
            raise _invalid(file, number, "does not have one quality for each base")
        yield sequence


def _invalid(file: File, line: int, fault: str) -> TokbuildError:
    help = "repair or remove the record, or set `format` if the file is no FASTQ"
    message = f"a record of `{file.name}` {fault}"
    return TokbuildError.of(message, help, location=file.location(line))
