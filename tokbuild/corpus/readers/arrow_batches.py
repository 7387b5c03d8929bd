"""Arrow data as blocks, without a Python string: Parquet, Arrow files and data sets."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import reduce
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from tokbuild.corpus.block import BLOCK_BYTES, PADDING, Block, offsets_of
from tokbuild.corpus.decoding import compression_of, open_bytes, open_raw, unreadable
from tokbuild.corpus.files import File
from tokbuild.corpus.readers.columns import (
    RECORDS_FOR_COLUMNS,
    Column,
    choose_columns,
    columns_for,
    leads_to_any,
)
from tokbuild.corpus.readers.records import Place, read_records
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import Location, TokbuildError

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def leaves_of(fields: Any, above: Column = ()) -> dict[Column, Any]:
    """The type of each leaf of a schema."""
    found: dict[Column, Any] = {}
    for field in fields:
        kind = field.type.value_type if isinstance(field.type, _LISTS) else field.type
        path = (*above, field.name)
        found |= leaves_of(kind, path) if pa.types.is_struct(kind) else {path: kind}
    return found


def needed_columns(schema: Any, source: Source, name: str) -> list[Column]:
    """The leaves that hold the text. One of JSON has columns of its own, which no schema shows."""
    leaves = leaves_of(schema)
    if _json_leaves(leaves, source):
        return [leaf for leaf in leaves if len(leaves) == 1 or leads_to_any(leaf, source.column)]
    return choose_columns(source.column, list(leaves), name)


def _json_leaves(leaves: dict[Column, Any], source: Source) -> list[Column]:
    return [
        leaf
        for leaf, kind in leaves.items()
        if isinstance(kind, pa.JsonType) and (len(leaves) == 1 or leads_to_any(leaf, source.column))
    ]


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
    tables = iter(tables)
    if (first := next(tables, None)) is None:
        return
    columns = needed_columns(first.schema, source, name)
    slices = _slices(chain([first], tables), list({column[0] for column in columns}))

    def place(number: int) -> Location:
        return Location(f"{name}, row {number}")

    if in_json := _json_leaves(leaves_of(first.schema), source):
        records = _parsed(slices, in_json, lambda index: place(row + index))
        head = list(islice(records, RECORDS_FOR_COLUMNS))
        columns, _ = columns_for(head, source.column, name)
        numbered = enumerate(chain(head, records), row + 1)
        yield from read_records(numbered, columns, source.skip_missing, place)
        return
    for table in slices:
        yield from table_blocks(table, columns, source.skip_missing) or read_records(
            enumerate(table.to_pylist(), row + 1), columns, source.skip_missing, place
        )
        row += len(table)


def _slices(tables: Iterable[Any], fields: list[str]) -> Iterator[Any]:
    for whole in tables:
        whole = whole.select(fields)
        rows = max(1, len(whole) * 2 * BLOCK_BYTES // (whole.nbytes + 1))
        yield from (whole.slice(start, rows) for start in range(0, len(whole), rows))


def _parsed(tables: Iterable[Any], leaves: list[Column], place: Place) -> Iterator[Any]:
    """The rows as records, with the JSON texts at `leaves` parsed."""

    def parse(value: Any, path: Column) -> Any:
        if isinstance(value, list):
            return [parse(item, path) for item in value]
        if value is None or not path:
            return value and json.loads(value)
        return value | {path[0]: parse(value[path[0]], path[1:])}

    for number, record in enumerate((row for table in tables for row in table.to_pylist()), 1):
        try:
            yield reduce(parse, leaves, record)
        except (json.JSONDecodeError, RecursionError) as error:
            message = f"a field of JSON is not valid: {error}"
            raise TokbuildError.of(message, "repair or remove it", location=place(number)) from None


@contextmanager
def open_seekable(file: File) -> Iterator[Any]:
    """Arrow's errors while it is open are reported with the file's name."""
    try:
        with open_raw(file, read_ahead=False) as raw, ExitStack() as stack:
            # pandas names a file .parquet.gzip when only its pages are compressed.
            if file.archive or (compression_of(file) and raw.read(4) != b"PAR1"):
                raw = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(stack.enter_context(open_bytes(file)), raw)
            elif not file.is_remote:
                raw = stack.enter_context(pa.OSFile(file.path))
            raw.seek(0)
            yield raw if isinstance(raw, pa.NativeFile) else pa.PythonFile(raw, "r")
    except (OSError, pa.ArrowException) as error:
        raise unreadable(file, error) from error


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
