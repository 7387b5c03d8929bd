"""CSV and TSV, as spreadsheets save them.

Python's parser does this, not Arrow's, which takes a stray quote in silence and loses text.
"""

import csv
import io
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from tokbuild.corpus.block import BLOCK_BYTES, Block
from tokbuild.corpus.decoding import open_text
from tokbuild.corpus.files import File
from tokbuild.corpus.readers.columns import Column, match_columns, no_such_column
from tokbuild.corpus.readers.spans import MAX_DOCUMENT, Span
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import TokbuildError

_ROWS_ABOVE_HEADER = 50


def _read(delimiters: str, span: Span, source: Source) -> Iterator[Block]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT))
    texts: list[bytes] = []
    size = 0
    with open_text(span.file, source) as stream:
        for cell in _cells(io.TextIOWrapper(stream, "utf-8"), delimiters, span.file, source):
            texts.append(cell.encode())
            if (size := size + len(cell) + 1) >= BLOCK_BYTES:
                yield Block.of_bytes(texts)
                texts, size = [], 0
    yield Block.of_bytes(texts)


read_csv = partial(_read, ",;\t|")
read_tsv = partial(_read, "\t,;|")


def _cells(lines: Iterator[str], delimiters: str, file: File, source: Source) -> Iterator[str]:
    if not (found := _find_header(lines, delimiters, file, source)):
        return
    header_line, dialect, header, indices = found
    dialect["quoting"] = csv.QUOTE_MINIMAL if source.quoted else csv.QUOTE_NONE
    rows = csv.reader(lines, **dialect, strict=True)
    width, last, lines_read = len(header), max(indices), 0
    above = width + 1  # the number of fields in the row above, if it is short

    def bad_row(message: str, help: str) -> TokbuildError:
        return TokbuildError.of(message, help, location=file.location(header_line + lines_read + 1))

    try:
        for row in rows:
            fits = len(row) == width
            if not fits and any(map(str.strip, row)):
                # Empty cells may be added or left off at the end. Two halves are a broken row.
                fits = len(row) > last and not any(row[width:]) and above + len(row) != width + 1
                if not fits:
                    raise bad_row(
                        f"the header has {width} fields, and this row has {len(row)}",
                        f"put a text with {rows.dialect.delimiter!r} or a line break in quotes",
                    )
            if fits and (row != header or width == 1):  # joined files repeat the header
                for index in indices:
                    yield row[index]
            above, lines_read = len(row) if 0 < len(row) < width else width + 1, rows.line_num
    except csv.Error as error:
        raise bad_row(
            f"the quotes in this row do not pair up: {error}",
            'write a quote in a quoted field as "", or set `quoted: false` if quotes are text',
        ) from None


def _find_header(
    lines: Iterator[str], delimiters: str, file: File, source: Source
) -> tuple[int, dict[str, Any], list[str], list[int]] | None:
    """The line that names the columns, below any title: its number, dialect, cells and indices.

    A row of data may say "text" too. It is told from a header by the equally wide rows above it.
    """
    widest: list[str] = []
    widths, after_gap = {0}, True
    for number, line in enumerate(islice(lines, _ROWS_ABOVE_HEADER), 1):
        readings = [_split(line, delimiter) for delimiter in delimiters]
        for dialect, cells in readings:
            existing: list[Column] = [(cell,) for cell in cells]
            width = _width(cells)
            is_new = width > max(widths) or (after_gap and (width == 1 or width not in widths))
            if is_new and (chosen := match_columns(source.column, existing)):
                return number, dialect, cells, [existing.index(column) for column in chosen]
        if after_gap := any(_width(cells) == 0 for _, cells in readings):
            continue
        cells = max((cells for _, cells in readings), key=_width)
        widths.add(_width(cells))
        if _width(widest) < min(2, _width(cells)):
            widest = cells
    if not widest:
        return None
    if match_columns(source.column, columns := [(cell,) for cell in widest]):
        message = f"cannot tell the header of `{file.name}` from the lines above it"
        raise TokbuildError.of(message, "remove those lines", location=file.location(1))
    raise no_such_column(source.column, columns, file.name, file.location())


def _split(line: str, delimiter: str) -> tuple[dict[str, Any], list[str]]:
    spaced = line.count(f"{delimiter} ") == line.count(delimiter) > 0  # id, text
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": spaced}
    return dialect, next(csv.reader([line], **dialect), [])


def _width(cells: list[str]) -> int:
    """The filled cells, and the first one, which pandas leaves unnamed; 0 for an empty row."""
    filled = [bool(cell.strip()) for cell in cells]
    return any(filled) + sum(filled[1:])
