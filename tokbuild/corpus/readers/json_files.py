"""JSON Lines and JSON. Both are streamed, so that an array may be larger than memory."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from tokbuild.corpus.block import BLOCK_BYTES, Block
from tokbuild.corpus.decoding import format_of, open_text
from tokbuild.corpus.files import File
from tokbuild.corpus.readers.columns import Column, columns_for
from tokbuild.corpus.readers.json_strings import field_strings
from tokbuild.corpus.readers.records import read_records
from tokbuild.corpus.readers.spans import LINE_ENDS, MAX_DOCUMENT, Span, read_chunks, too_long
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import TokbuildError

_CHUNKS_PAY_FROM = 4096  # bytes; below that their set-up takes longer than Python's parsing
_decoder = json.JSONDecoder()
_skip_space = re.compile(r"[ \t\r\n]*").match
_records_ahead = re.compile(r"\[\s*\{").match


def read(span: Span, source: Source) -> Iterator[Block]:
    """A record a line, an array of records, or records laid out over several lines."""
    if span.file.size >= _CHUNKS_PAY_FROM and _is_json_lines(span.file, source):
        yield from _read_lines(span, source)
    elif span.start == 0:  # it cannot be cut, so the first span takes it all
        yield from read_values(span, source)


def read_values(span: Span, source: Source) -> Iterator[Block]:
    """The whole file through Python's parser, which knows the line of each record."""
    file = span.file
    columns, _ = _layout(file, source)
    yield from read_records(_values(file, source), columns, source.skip_missing, file.location)


def _read_lines(span: Span, source: Source) -> Iterator[Block]:
    """Each chunk goes to the fastest parser that takes it: a kernel, Arrow's or Python's."""
    columns, first = _layout(span.file, source)
    field = columns[0][0] if list(map(len, columns)) == [1] else None
    for chunk in read_chunks(span, source, LINE_ENDS):
        if field is not None and (block := field_strings(chunk, field)):
            yield block
        else:
            blocks = _through_arrow(chunk, first, columns, source)
            yield from blocks or _through_python(chunk, span.file, columns, source)


def _through_arrow(
    chunk: Block, first: Any, columns: list[Column], source: Source
) -> list[Block] | None:
    import pyarrow as pa
    import pyarrow.json

    from tokbuild.corpus.readers.arrow_batches import table_blocks

    schema = pa.schema(_arrow_type(first if isinstance(first, dict) else {}, columns))
    parsing = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore")
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=chunk.size + 1)
    text = pa.BufferReader(pa.py_buffer(chunk.data)[: chunk.size])
    try:
        table = pyarrow.json.read_json(text, reading, parsing)
    except pa.ArrowException:
        return None
    return table_blocks(table, columns, source.skip_missing)


def _through_python(chunk: Block, file: File, columns: list[Column], source: Source) -> list[Block]:
    try:
        lines = (line for line in chunk.pieces() if not line.isspace())
        records = enumerate(map(_decoder.decode, lines))
        return list(read_records(records, columns, source.skip_missing, file.location))
    except (ValueError, RecursionError, TokbuildError):
        for _ in read_values(Span(file, file.size), source):  # to find the line
            pass
        message = f"`{file.name}` does not have one record a line"
        help = "put each on a line of its own"
        raise TokbuildError.of(message, help, location=file.location()) from None


def _is_json_lines(file: File, source: Source) -> bool:
    with open_text(file, source) as stream:
        first = next(filter(bytes.strip, iter(lambda: stream.readline(BLOCK_BYTES), b"")), b"")
    try:
        return isinstance(json.loads(first), dict)
    except (ValueError, RecursionError):
        return False


def _layout(file: File, source: Source) -> tuple[list[Column], Any]:
    records = (record for _, record in _values(file, source))
    return columns_for(records, source.column, file.name, file.location())


def _arrow_type(value: Any, columns: list[Column]) -> Any:
    """The type of just these columns, guessed from one value. Arrow refuses what does not fit."""
    import pyarrow as pa

    if isinstance(value, list):
        item = value[0] if value and not isinstance(value[0], list) else None
        return pa.list_(_arrow_type(item, columns))
    if not all(columns):
        return pa.string()
    fields = value if isinstance(value, dict) else {}
    below = {key: [rest[1:] for rest in columns if rest[0] == key] for key, *_ in columns}
    return pa.struct({key: _arrow_type(fields.get(key), rest) for key, rest in below.items()})


def _values(file: File, source: Source) -> Iterator[tuple[int, Any]]:
    """Each value in the file with its line. An array of records is taken item by item.

    An array of strings is documents in JSON, and one document's words in JSON Lines.
    """
    is_json = format_of(file, source) == "json"
    with open_text(file, source) as stream:
        text = _Window(io.TextIOWrapper(stream, "utf-8"), file)
        while text.peek():
            if text.peek() != "[" or not (is_json or text.opens_records()):
                yield text.value()
                continue
            text.skip()
            while text.peek() != "]":
                yield text.value()
                if text.peek() == ",":
                    text.skip()
                elif text.peek() != "]":
                    raise text.invalid("Expecting ',' or ']'")
            text.skip()


class _Window:
    """The part of a JSON text that is being parsed."""

    def __init__(self, stream: io.TextIOWrapper, file: File) -> None:
        self._stream, self._file = stream, file
        self._text, self._at, self._line = "", 0, 1
        self._step = 4096

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while True:
            self._move(_skip_space(self._text, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def opens_records(self) -> bool:
        return _records_ahead(self._text, self._at) is not None

    def skip(self) -> None:
        self._at += 1

    def value(self) -> tuple[int, Any]:
        while True:
            try:
                value, end = _decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_short = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if cut_short and self._read_more():
                    continue
                self._move(error.pos)
                raise self.invalid(error.msg.removesuffix(" at")) from None
            except (RecursionError, ValueError):
                raise self.invalid("a record is nested too deeply, or a number too long") from None
            line = self._line
            self._move(end)
            return line, value

    def invalid(self, reason: str) -> TokbuildError:
        message = f"`{self._file.name}` is not valid JSON: {reason}"
        help = "repair or remove the record, or set `format: text` if this is plain text"
        if self._text.startswith("\ufeff", self._at):
            help = "a byte order mark stands here, as when files are joined: name them apart"
        return TokbuildError.of(message, help, location=self._file.location(self._line))

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        pending = len(self._text) - self._at
        if pending >= MAX_DOCUMENT:
            raise too_long(self._file)
        self._step = min(2 * self._step, BLOCK_BYTES)
        if more := self._stream.read(max(self._step, pending)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
