"""Arrow data as blocks, without a Python string: Parquet, Arrow files and data sets."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from tokbuild.corpus.block import BLOCK_BYTES, PADDING, Block, offsets_of
from tokbuild.corpus.files import File
from tokbuild.corpus.formats import open_bytes, unpacker_of
from tokbuild.corpus.readers.columns import Column, choose_columns
from tokbuild.corpus.readers.plain_text import Span
from tokbuild.corpus.readers.records import read_records
from tokbuild.corpus.source import Source
from tokbuild.diagnostics import Location

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def columns_of(fields: Any, above: Column = ()) -> list[Column]:
    """The leaves of a schema."""
    found: list[Column] = []
    for field in fields:
        kind = field.type.value_type if isinstance(field.type, _LISTS) else field.type
        path = (*above, field.name)
        found += columns_of(kind, path) if pa.types.is_struct(kind) else [path]
    return found


def table_blocks(table: Any, columns: Sequence[Column], skip_missing: bool) -> list[Block] | None:
    """A table's or batch's text, or None if anything in it needs a closer look."""
    blocks = []
    for batch in table.to_batches() if isinstance(table, pa.Table) else [table]:
        for first, *keys in columns:
            block = _block(batch.column(first), keys, skip_missing)
            if block is None:
                return None
            blocks.append(block)
    return blocks


def read_tables(tables: Iterable[Any], source: Source, name: str, row: int = 0) -> Iterator[Block]:
    """`row` is the number of rows that came before these in `name`."""
    columns: list[Column] = []
    for whole in tables:
        columns = columns or choose_columns(source.column, columns_of(whole.schema), name)
        whole = whole.select(list({column[0] for column in columns}))
        rows = max(1, len(whole) * 2 * BLOCK_BYTES // (whole.nbytes + 1))
        for start in range(0, len(whole), rows):
            table = whole.slice(start, rows)
            yield from table_blocks(table, columns, source.skip_missing) or read_records(
                enumerate(table.to_pylist(), row + start + 1),
                columns,
                source.skip_missing,
                lambda number: Location(f"{name}, row {number}"),
            )
        row += len(whole)


def read_parquet(span: Span, source: Source) -> Iterator[Block]:
    with _open_parquet(span.file) as parquet:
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


def row_groups(file: File, size: int) -> list[Span]:
    """A Parquet file in runs of row groups, each of about `size` bytes or one group."""
    with _open_parquet(file) as parquet:
        groups = max(1, parquet.num_row_groups)
    step = max(1, size * groups // file.size)
    runs = [(start, min(start + step, groups)) for start in range(0, groups, step)]
    return [Span(file, file.size * (end - start) // groups, start, end) for start, end in runs]


def read_arrow(span: Span, source: Source) -> Iterator[Block]:
    with _open_seekable(span.file) as stream:
        if stream.read_at(6, 0) == b"ARROW1":
            reader = pa.ipc.open_file(stream)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            stream.seek(0)
            batches = pa.ipc.open_stream(stream)
        yield from read_tables(map(_validated, batches), source, span.file.name)


def _validated(batch: Any) -> Any:
    """Arrow takes a file's offsets on trust, and damaged ones would crash it or the kernel."""
    batch.validate(full=True)
    return batch


@contextmanager
def _open_parquet(file: File) -> Iterator[Any]:
    import pyarrow.parquet

    with _open_seekable(file) as stream:
        yield pyarrow.parquet.ParquetFile(stream, buffer_size=BLOCK_BYTES, pre_buffer=False)


@contextmanager
def _open_seekable(file: File) -> Iterator[Any]:
    with open_bytes(file) as unpacked, pa.OSFile(file.path) as plain:
        # pandas names a file .parquet.gzip when only its pages are compressed.
        if not unpacker_of(file) or plain.read_at(4, 0) == b"PAR1":
            yield plain
        else:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(unpacked, copy)
                copy.seek(0)
                yield pa.PythonFile(copy, "r")


def _block(array: Any, keys: Sequence[str], skip_missing: bool) -> Block | None:
    for key in keys:
        if array.null_count and not skip_missing:
            return None
        array = array.flatten() if isinstance(array.type, _LISTS) else array
        array = array.flatten()[array.type.get_field_index(key)]
    if array.null_count:
        if not skip_missing:
            return None
        array = array.drop_null()
    sentences = None
    if isinstance(array.type, _LISTS):
        if isinstance(array.type, pa.FixedSizeListType):
            return None
        sentences, array = offsets_of(np.diff(_offsets(array))), array.flatten()
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_string_view(array.type):
        array = array.cast(pa.large_string())
    if array.null_count or array.type.id not in _TEXT_TYPES:
        return None
    offsets = _offsets(array)
    text = memoryview(array.buffers()[2] or b"")[offsets[0] : offsets[-1]]
    data = bytearray().join([text, bytes(PADDING)])
    return Block(data, len(text), offsets - offsets[0], sentences)


def _offsets(array: Any) -> Any:
    if not len(array):
        return np.zeros(1, np.int64)
    large = array.type.id in _LARGE_TYPES
    stored = np.frombuffer(
        array.buffers()[1], np.int64 if large else np.int32, array.offset + len(array) + 1
    )
    return stored[array.offset :].astype(np.int64)


_TEXT_TYPES = {kind.id for kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())}
_LARGE_TYPES = {
    kind.id for kind in (pa.large_string(), pa.large_binary(), pa.large_list(pa.null()))
}
