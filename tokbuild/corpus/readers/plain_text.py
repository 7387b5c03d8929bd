"""Plain text, in which a document is a line, a paragraph or the file."""

import re
from collections.abc import Iterator

import numpy as np

from tokbuild.corpus.block import Block
from tokbuild.corpus.files import File
from tokbuild.corpus.readers.spans import LINE_ENDS, Span, cut_lines, read_chunks, with_lf
from tokbuild.corpus.source_section import Source

# Not every blank line need be a place to cut at, so long as a file has some.
_BLANK_LINES = (
    b"\n\n", b"\n\r", b"\r\r",
    *(b"\n" + blank + end for blank in (b" ", b"\t", b"  ", b"    ") for end in LINE_ENDS),
)  # fmt: skip
_SEPARATORS = {"line": LINE_ENDS, "paragraph": _BLANK_LINES, "document": ()}
_split_paragraphs = re.compile(rb"\n(?:[ \t\f\v]*+\n)++").split


def read(span: Span, source: Source) -> Iterator[Block]:
    for chunk in read_chunks(span, source, _SEPARATORS[source.sample_by]):
        if source.sample_by == "line":
            yield chunk
        elif source.sample_by == "paragraph":
            yield Block.of_bytes(_split_paragraphs(b"\n\n%b\n\n" % with_lf(chunk)))
        else:
            yield Block(chunk.data, chunk.size, np.array((0, chunk.size), np.int64))


def cut(file: File, source: Source, size: int) -> list[Span]:
    is_whole = source.sample_by == "document"
    return [Span(file, file.size)] if is_whole else cut_lines(file, source, size)
