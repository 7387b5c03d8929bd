"""Arrow data as blocks, without a Python string: Parquet, Arrow files and data sets."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from tokbuild.corpus.block import BLOCK_BYTES, PADDING, Block, offsets_of
from tokbuild.corpus.decoding import compression_of, open_bytes
from tokbuild.corpus.files import File
from tokbuild.corpus.readers.columns import Column, choose_columns
from tokbuild.corpus.readers.records import read_records
from tokbuild.corpus.source_section import Source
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
    """A table's or batch's text, or None if it is irregular and needs `read_records`."""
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


@contextmanager
def open_seekable(file: File) -> Iterator[Any]:
    with open_bytes(file, pa.ArrowException) as decompressed, pa.OSFile(file.path) as plain:
        # pandas names a file .parquet.gzip when only its pages are compressed.
        if not compression_of(file) or plain.read_at(4, 0) == b"PAR1":
            yield plain
        else:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(decompressed, copy)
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
