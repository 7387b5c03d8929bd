"""Parquet, of which only the chosen columns are read."""

from collections.abc import Iterator

from pyarrow.parquet import ParquetFile

from tokbuild.corpus.block import BLOCK_BYTES, Block
from tokbuild.corpus.files import File
from tokbuild.corpus.readers.arrow_batches import columns_of, open_seekable, read_tables
from tokbuild.corpus.readers.columns import choose_columns
from tokbuild.corpus.readers.spans import Span
from tokbuild.corpus.source_section import Source


def read(span: Span, source: Source) -> Iterator[Block]:
    with open_seekable(span.file) as stream:
        parquet = ParquetFile(stream, buffer_size=BLOCK_BYTES, pre_buffer=False)
        name, layout = span.file.name, parquet.metadata
        columns = choose_columns(source.column, columns_of(parquet.schema_arrow), name)
        needed = list({column[0] for column in columns})
        row = sum(layout.row_group(index).num_rows for index in range(span.start))
        for index in range(span.start, min(span.end, layout.num_row_groups)):
            group = layout.row_group(index)
            # A dictionary can make a page far smaller than its text, hence the cap.
            rows = min(group.num_rows * BLOCK_BYTES // (group.total_byte_size + 1) + 1, 16_384)
            batches = parquet.iter_batches(rows, [index], needed, use_threads=False)
            yield from read_tables(batches, source, name, row)
            row += group.num_rows


def cut(file: File, source: Source, size: int) -> list[Span]:
    """A Parquet file in runs of row groups, each of about `size` bytes or one group."""
    with open_seekable(file) as stream:
        groups = max(1, ParquetFile(stream).num_row_groups)
    step = max(1, size * groups // file.size)
    runs = [(start, min(start + step, groups)) for start in range(0, groups, step)]
    return [Span(file, file.size * (end - start) // groups, start, end) for start, end in runs]
