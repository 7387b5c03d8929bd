"""CSV and TSV, as spreadsheets save them.

Python's parser does this, not Arrow's, which takes a stray quote in silence and loses text.
"""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from tokbuild.corpus.block import BLOCK_BYTES, Block
from tokbuild.corpus.columns import match_columns, no_such_column
from tokbuild.corpus.files import File
from tokbuild.corpus.formats import format_of, open_text
from tokbuild.corpus.source import Source
from tokbuild.corpus.text import MAX_DOCUMENT, Span
from tokbuild.diagnostics import TokbuildError

_DELIMITERS = {"csv": ",;\t|", "tsv": "\t,;|"}
_ROWS_ABOVE_HEADER = 50


def read_delimited(span: Span, source: Source) -> Iterator[Block]:
    file = span.file
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT))
    quoting = csv.QUOTE_MINIMAL if source.quoted else csv.QUOTE_NONE
    with open_text(file, source) as stream:
        lines = io.TextIOWrapper(stream, "utf-8")
        found = _find_header(lines, file, source)
        if found is None:
            return
        above, delimiter, header, indices = found
        rows = csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=True)
        width, last, texts, size, done = len(header), max(indices), [], 0, 0
        try:
            for row in rows:
                if len(row) != width and any(map(str.strip, row)):
                    if len(row) <= last or any(row[width:]):
                        message = f"this row has {len(row)} fields, and the header has {width}"
                        help = f"put a text that holds {delimiter!r} or a line break in quotes"
                        raise TokbuildError.of(
                            message, help, location=file.location(above + done + 1)
                        )
                if len(row) > last and (row != header or width == 1):
                    for index in indices:
                        texts.append(row[index].encode())
                        size += len(row[index]) + 1
                if size >= BLOCK_BYTES:
                    yield Block.of_bytes(texts)
                    texts, size = [], 0
                done = rows.line_num
        except csv.Error as error:
            message = f"the quotes in this row do not pair up: {error}"
            help = (
                'write a quote in a quoted field as "", or set `quoted: false` if quotes are text'
            )
            raise TokbuildError.of(
                message, help, location=file.location(above + done + 1)
            ) from None
    yield Block.of_bytes(texts)


def _find_header(
    lines: Iterator[str], file: File, source: Source
) -> tuple[int, str, list[str], list[int]] | None:
    """The first line that names the columns, below any title: number, delimiter, cells, indices."""
    widest: list[str] = []
    for number, line in enumerate(islice(lines, _ROWS_ABOVE_HEADER), 1):
        for delimiter in _DELIMITERS[format_of(file, source)]:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            existing = [(cell,) for cell in cells]
            if chosen := match_columns(source.column, existing):
                return number, delimiter, cells, [existing.index(column) for column in chosen]
            if line.strip() and (not widest or len(widest) == 1 < len(cells)):
                widest = cells
    if not widest:
        return None
    raise no_such_column(source.column, [(cell,) for cell in widest], file.name, file.location())
