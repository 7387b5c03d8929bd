"""Records as Python objects. This is the rule for what a column may hold, and where a bad one is.

The Arrow readers take the regular records faster, and hand any other kind to this module.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from tokbuild.corpus.block import BLOCK_BYTES, Block
from tokbuild.corpus.readers.columns import Column, columns_in
from tokbuild.diagnostics import Location, TokbuildError

Place = Callable[[int], Location]  # from a record's number to where it is


def read_records(
    records: Iterable[tuple[int, Any]], columns: Sequence[Column], skip_missing: bool, place: Place
) -> Iterator[Block]:
    """A string is a document, and a list of strings is a document in words."""
    texts: list[bytes] = []
    sentences: list[list[str]] = []
    size = 0
    for number, record in records:
        for column in columns:
            for value in _values(record, column):
                try:
                    if isinstance(value, str):
                        texts.append(value.encode())
                        size += len(value) + 1
                    elif isinstance(value, list):
                        size += len("".join(value).encode()) + 1
                        sentences.append(value)
                    elif value is not None or not skip_missing:
                        raise TypeError
                except (TypeError, UnicodeEncodeError):
                    raise _bad_value(value, column, place(number)) from None
        if size >= BLOCK_BYTES:
            yield from _blocks(texts, sentences)
            texts, sentences, size = [], [], 0
    yield from _blocks(texts, sentences)


def _values(record: Any, column: Column) -> list[Any]:
    """What the column holds: one value, or one for each item of a list on the way to it."""
    values = [record]
    for key in column:
        items = (item for value in values for item in (value if type(value) is list else [value]))
        values = [item.get(key) if isinstance(item, Mapping) else None for item in items]
    return values


def _blocks(texts: list[bytes], sentences: list[list[str]]) -> Iterator[Block]:
    if texts:
        yield Block.of_bytes(texts)
    if sentences:
        yield Block.of_words(sentences)


def _bad_value(value: Any, column: Column, location: Location) -> TokbuildError:
    subject = f"the field `{'.'.join(column)}`" if column else "this item"
    help = "it should be a string, or a list of words"
    items = value if isinstance(value, list) else [value]
    strays = [item for item in items if not isinstance(item, str)]
    if value is None:
        fault = "is null or missing" if column else "is null"
        help = "remove it, or set `skip_missing: true` on the source to pass over such records"
    elif strays:
        fault = f"holds {repr(strays[0])[:40]}, which is not a string"
        if isinstance(strays[0], Mapping):
            fields = (".".join(inner) for inner in columns_in(strays[0], column))
            help = "set `column` to one of " + ", ".join(f"`{one}`" for one in islice(fields, 10))
    else:
        fault = "holds a lone surrogate, which is half of a character"
        help = "the text was cut or decoded wrongly before it got here: repair or remove it"
    return TokbuildError.of(f"{subject} {fault}", help, location=location)
