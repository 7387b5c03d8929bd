"""Plain text, in which a document is a line, a paragraph or the file."""

from collections.abc import Iterator

import numpy as np

from tokbuild.corpus.block import Block, offsets_of
from tokbuild.corpus.files import File
from tokbuild.corpus.readers.spans import LINE_ENDS, Span, cut_lines, read_chunks, with_lf
from tokbuild.corpus.source_section import Source

# Not every blank line need be a place to cut at, so long as a file has some.
_BLANK_LINES = (
    b"\n\n", b"\n\r", b"\r\r",
    *(b"\n" + blank + end for blank in (b" ", b"\t") for end in LINE_ENDS),
)  # fmt: skip
_SEPARATORS = {"line": LINE_ENDS, "paragraph": _BLANK_LINES, "document": ()}
_IS_BLANK = np.isin(np.arange(256), list(b" \t\f\v"))


def read(span: Span, source: Source) -> Iterator[Block]:
    for chunk in read_chunks(span, source, _SEPARATORS[source.sample_by]):
        if source.sample_by == "line":
            yield chunk
        elif source.sample_by == "paragraph":
            yield _paragraphs(with_lf(chunk))
        else:
            yield Block(chunk.data, chunk.size, np.array((0, chunk.size), np.int64))


def _paragraphs(lines: bytes) -> Block:
    """Blank lines are dropped with the line feeds on both sides, and end a document."""
    lines = b"\n\n%b\n\n" % lines
    text = np.frombuffer(lines, np.uint8)
    feeds = np.flatnonzero(text == 10)
    starts, ends = feeds[:-1] + 1, feeds[1:]  # of each line
    is_blank = starts == ends
    doubtful = np.flatnonzero(_IS_BLANK[text[starts]] & _IS_BLANK[text[ends - 1]])
    spans = zip(starts[doubtful].tolist(), ends[doubtful].tolist(), strict=True)
    is_blank[doubtful] = [lines[start:end].isspace() for start, end in spans]
    starts = starts[1:][is_blank[:-1] > is_blank[1:]]  # now of each paragraph
    ends = ends[:-1][is_blank[:-1] < is_blank[1:]]
    edges = np.column_stack([starts, ends]).ravel()
    lengths = np.diff(edges, prepend=0, append=len(text))  # of gaps and paragraphs in turn
    kept = text[np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)]
    return Block.of_lines(kept.tobytes())._replace(offsets=offsets_of(ends - starts))


def cut(file: File, source: Source, size: int) -> list[Span]:
    is_whole = source.sample_by == "document"
    return [Span(file, file.size)] if is_whole else cut_lines(file, source, size)
