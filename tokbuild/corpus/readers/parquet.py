"""Parquet, of which only the chosen columns are read."""

from collections.abc import Iterator
from typing import Any

from pyarrow.parquet import ParquetFile

from tokbuild.corpus.block import BLOCK_BYTES, Block
from tokbuild.corpus.files import File
from tokbuild.corpus.readers.arrow_batches import needed_columns, open_seekable, read_tables
from tokbuild.corpus.readers.columns import Column
from tokbuild.corpus.readers.spans import Span
from tokbuild.corpus.source_section import Source


def read(span: Span, source: Source) -> Iterator[Block]:
    with open_seekable(span.file) as stream:
        # Unbuffered, a row group's column is one request, and nothing beside it is downloaded.
        buffer = 0 if span.file.is_remote else BLOCK_BYTES
        parquet = ParquetFile(
            stream, buffer_size=buffer, pre_buffer=False, page_checksum_verification=True
        )
        name, layout = span.file.name, parquet.metadata
        leaves = _leaves(parquet, needed_columns(parquet.schema_arrow, source, name))
        row = sum(layout.row_group(index).num_rows for index in range(span.start))
        groups = range(span.start, min(span.end, layout.num_row_groups))
        batches = (batch for index in groups for batch in _batches(parquet, index, leaves))
        yield from read_tables(batches, source, name, row)


def cut(file: File, source: Source, size: int) -> list[Span]:
    """A Parquet file in runs of row groups, each of about `size` bytes or one group."""
    with open_seekable(file) as stream:
        groups = max(1, ParquetFile(stream).num_row_groups)
    step = max(1, size * groups // file.size)
    runs = [(start, min(start + step, groups)) for start in range(0, groups, step)]
    return [Span(file, file.size * (end - start) // groups, start, end) for start, end in runs]


def _batches(parquet: Any, index: int, leaves: list[str]) -> Iterator[Any]:
    group = parquet.metadata.row_group(index)
    # A dictionary can make a page far smaller than its text, hence the cap.
    rows = min(group.num_rows * BLOCK_BYTES // (group.total_byte_size + 1) + 1, 16_384)
    yield from parquet.iter_batches(rows, [index], leaves, use_threads=False)


def _leaves(parquet: Any, columns: list[Column]) -> list[str]:
    """Parquet's paths name a list's levels too: `turns.text` is `turns.list.element.text`."""

    def leads_to(path: list[str], column: Column) -> bool:
        below = iter(path[1:])
        return path[0] == column[0] and all(key in below for key in column[1:])

    paths = parquet.reader.column_paths
    return [".".join(path) for path in paths if any(leads_to(path, one) for one in columns)]
