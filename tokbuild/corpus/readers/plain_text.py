"""Plain text, in which a document is a line, a paragraph or the file."""

from collections.abc import Iterator

from tokbuild.corpus.block import Block, offsets_of
from tokbuild.corpus.files import File
from tokbuild.corpus.readers.spans import LINE_ENDS, Span, cut_lines, read_chunks, with_lf
from tokbuild.corpus.source_section import Source

_SEPARATORS = {"line": LINE_ENDS, "paragraph": (b"\n\n", b"\n\r", b"\r\r"), "document": ()}


def read(span: Span, source: Source) -> Iterator[Block]:
    for chunk in read_chunks(span, source, _SEPARATORS[source.sample_by]):
        if source.sample_by == "line":
            yield chunk
        elif source.sample_by == "paragraph":
            yield Block.of_bytes([text.strip(b"\n") for text in with_lf(chunk).split(b"\n\n")])
        else:
            yield chunk._replace(offsets=offsets_of([chunk.size]))


def cut(file: File, source: Source, size: int) -> list[Span]:
    is_whole = source.sample_by == "document"
    return [Span(file, file.size)] if is_whole else cut_lines(file, source, size)
