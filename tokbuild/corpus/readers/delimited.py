"""CSV and TSV, as spreadsheets save them.

Python's parser does this, not Arrow's, which takes a stray quote in silence and loses text.
"""

import csv
import io
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

from tokbuild.corpus.block import Block, blocks_of
from tokbuild.corpus.decoding import open_text
from tokbuild.corpus.files import File
from tokbuild.corpus.readers.csv_header import LINES_FOR_HEADER, Header, find_header
from tokbuild.corpus.readers.spans import MAX_DOCUMENT, Span
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import TokbuildError


def _read(delimiters: str, span: Span, source: Source) -> Iterator[Block]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT))
    with open_text(span.file, source) as stream:
        lines = io.TextIOWrapper(stream, "utf-8")
        first = list(islice(lines, LINES_FOR_HEADER))
        if header := find_header(first, delimiters, span.file, source):
            rows = _Rows(header, span.file, source.quoted)
            yield from blocks_of(rows.cells(chain(first[header.line :], lines)))


read_csv = partial(_read, ",;\t|")
read_tsv = partial(_read, "\t,;|")


class _Rows:
    """The rows below a header. Where two readings would give other texts, neither is chosen."""

    def __init__(self, header: Header, file: File, quoted: bool | None) -> None:
        self._header, self._file, self._quoted = header, file, quoted
        self._width, self._delimiter = len(header.cells), header.dialect["delimiter"]
        self._swallowing: int | None = None  # where quotes may have swallowed rows
        self._padded: list[tuple[int, int]] = []  # line and width of rows with surplus cells

    def cells(self, lines: Iterator[str]) -> Iterator[str]:
        names, indices, width = self._header.cells, self._header.indices, self._width
        quoting: Any = csv.QUOTE_NONE if self._quoted is False else csv.QUOTE_MINIMAL
        rows = csv.reader(lines, **self._header.dialect, quoting=quoting, strict=True)
        line, above, has_exact_row = 1, 0, False  # `above` is the width of the row above, if short
        try:
            for row in rows:
                if len(row) == width:
                    has_exact_row, above, fits = True, 0, True
                else:
                    fits = self._fits(row, line, above)
                    above = len(row) if len(row) < width else 0
                if (last := rows.line_num) > line and self._quoted is None:
                    self._note_line_break(row, line)
                if fits and (row != names or width == 1):  # joined files repeat the header
                    for index in indices:
                        yield row[index]
                line = last + 1
        except csv.Error as error:
            help = (
                'write a quote in a quoted field as "", or set `quoted: false` if quotes are text'
            )
            raise self._fault(
                line, f"the quotes in this row do not pair up: {error}", help
            ) from None
        # Some programs end every row with a delimiter, though not the header.
        if self._padded and (has_exact_row or len(self._padded) == 1):
            raise self._wrong_width(*self._padded[0])
        if self._swallowing and self._quoted is None:
            raise self._fault(
                self._swallowing,
                "a quote in this row may enclose a text of several lines, or each may be a row",
                "set `quoted: false` if quotes are just text, or `quoted: true` if they enclose",
            )

    def _fits(self, row: list[str], line: int, above: int) -> bool:
        """Whether a row of another width has the text's cells; False if it is empty."""
        if not any(map(str.strip, row)):
            return False
        width, last = self._width, max(self._header.indices)
        # Empty cells may be left off at the end, but two halves are a broken row.
        if len(row) <= last or any(row[width:]) or (above and above + len(row) == width + 1):
            raise self._wrong_width(line, len(row))
        # An empty cell too many also comes of a delimiter in the text, if other cells follow it.
        if len(row) > width and min(self._header.indices) < width - 1:
            is_split = any(cell.startswith(" ") for cell in row[1:])
            if is_split or (self._padded and self._padded[0][1] != len(row)):
                raise self._wrong_width(line, len(row))
            self._padded[1:] = [(line, len(row))]  # keeps the first and the last
        return True

    def _note_line_break(self, row: list[str], line: int) -> None:
        """One quoted text that could not be rows as they stand shows that the file does quote."""
        delimiter = self._delimiter
        text = delimiter.join(row)
        first, *between, last = text.split("\n")
        is_prose = delimiter != "\t" and any(f"{delimiter} " in cell for cell in row)
        widths = {one.count(delimiter) + 1 for one in (first, *filter(None, between), last)}
        could_be_rows = widths == {self._width} and not is_prose and '"' not in text
        if delimiter == "\t":  # which texts seldom hold, so two whole rows are doubt enough
            could_be_rows = first.count("\t") == last.count("\t") == self._width - 1
        if self._width > 1 and could_be_rows:
            self._swallowing = self._swallowing or line
        else:
            self._quoted = True

    def _wrong_width(self, line: int, width: int) -> TokbuildError:
        message = f"the header has {self._width} fields, and this row has {width}"
        help = f"put a text with {self._delimiter!r} or a line break in quotes"
        return self._fault(line, message, help)

    def _fault(self, line: int, message: str, help: str) -> TokbuildError:
        location = self._file.location(self._header.line + line)
        return TokbuildError.of(message, help, location=location)
