"""The line that names a CSV or TSV file's columns, below any title, and the delimiter it shows."""

import csv
import re
from typing import Any, NamedTuple

from tokbuild.corpus.files import File
from tokbuild.corpus.readers.columns import Column, match_columns, no_such_column
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import TokbuildError

LINES_FOR_HEADER = 50
_LONGEST_TITLE = 4  # lines, in a file of one column, where a title looks like any other row
_is_name = re.compile(r"[^\W\d][\w.-]{0,39}").fullmatch


class Header(NamedTuple):
    line: int
    dialect: dict[str, Any]
    cells: list[str]
    indices: list[int]  # of the chosen columns


def find_header(lines: list[str], delimiters: str, file: File, source: Source) -> Header | None:
    """None for a file of empty rows.

    A row of data may say "text" too. It is told from a header by the equally wide rows above it.
    """
    widest: list[str] = []
    widths, after_gap = {0}, True
    above: list[list[str]] = []
    starts: list[int] = []  # the lines at the top or after a gap
    for number, line in enumerate(lines, 1):
        readings = [_split(line, delimiter) for delimiter in delimiters]
        for dialect, cells in readings:
            existing: list[Column] = [(cell,) for cell in cells]
            width = _width(cells)
            is_new = width > max(widths) or (after_gap and width not in widths)
            is_new |= width == 1 and _is_title(above, after_gap)
            if is_new and (chosen := match_columns(source.column, existing)):
                return Header(number, dialect, cells, [existing.index(one) for one in chosen])
        is_gap = any(_width(cells) == 0 for _, cells in readings)
        if not is_gap:
            cells = max((cells for _, cells in readings), key=_width)
            widths.add(_width(cells))
            widest = cells if _width(widest) < min(2, _width(cells)) else widest
            above.append(cells)
            starts += [number] * (after_gap and len(above) <= _LONGEST_TITLE + 1)
        after_gap = is_gap
    if not widest:
        return None
    if only := _only_column(starts, lines, delimiters):
        if not source.column:
            return only
        widest = only.cells
    if match_columns(source.column, columns := [(cell,) for cell in widest]):
        message = f"cannot tell the header of `{file.name}` from the lines above it"
        raise TokbuildError.of(message, "remove those lines", location=file.location(1))
    raise no_such_column(source.column, columns, file.name, file.location())


def _is_title(rows: list[list[str]], has_gap: bool) -> bool:
    """Whether these rows are no table of one column, which would start with a bare name."""
    if not has_gap:
        return all(row[0].startswith(("#", "sep=")) for row in rows)
    if len(rows) < 2 or len(rows[0]) > 1:
        return True
    return len(rows) <= _LONGEST_TITLE and not _is_name(rows[0][0])


def _only_column(starts: list[int], lines: list[str], delimiters: str) -> Header | None:
    """The first bare name at one of `starts`, if most rows below it have one cell too."""
    for number in starts:
        dialect, cells = _split(lines[number - 1], delimiters[0])
        if _width(cells) == 1 and _is_name(cells[0].strip()):
            for delimiter in delimiters:
                rows = csv.reader(lines[number:], delimiter=delimiter)
                widths = list(filter(None, map(_width, rows)))
                if 2 * widths.count(1) < len(widths):
                    return None
            return Header(number, dialect, cells, [0])
    return None


def _split(line: str, delimiter: str) -> tuple[dict[str, Any], list[str]]:
    spaced = line.count(f"{delimiter} ") == line.count(delimiter) > 0  # id, text
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": spaced}
    return dialect, next(csv.reader([line], **dialect), [])


def _width(cells: list[str]) -> int:
    """The filled cells, and the first one, which pandas leaves unnamed; 0 for an empty row."""
    filled = [bool(cell.strip()) for cell in cells]
    return any(filled) + sum(filled[1:])
