"""A parsed JSON file that can give the line and column of each value."""

import bisect
import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from tokbuild.diagnostics import Key, Location, TokbuildError
from tokbuild.formats.read.content import refuse_binary
from tokbuild.system.atomic_files import read_text

MAX_FILE_BYTES = 256 << 20

_SEPARATORS = re.compile(r"[\s,:]*")
_CONTEXT = 200
_decode = json.JSONDecoder().raw_decode


def read_tokenizer_text(path: Path) -> str:
    if path.is_file():
        refuse_binary(path)
    return read_text(path, MAX_FILE_BYTES)


class JsonText:
    """Parsed eagerly, to a depth of at most 200; positions are computed lazily."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        self.path = path
        self.text = read_tokenizer_text(path) if text is None else text
        self._children: dict[int, dict[str | int, tuple[int, int]]] = {}
        try:
            self.data: Any = from_json(self.text, allow_inf_nan=False, cache_strings=False)
        except ValueError as error:
            raise self._syntax_error(str(error)) from error

    def mapping(self) -> dict[str, Any]:
        if not isinstance(self.data, dict):
            message = f"`{self.path.name}` does not hold a JSON object"
            raise TokbuildError.of(message, "check the file", location=self.locate(()))
        return self.data

    def locate(self, key: Key) -> Location:
        """Where the value at `key` is written, or else the nearest value that holds it."""
        return self._location(self._find(key)[0])

    def repeated_keys(self, key: Key) -> Iterator[tuple[str | int, Location, Location]]:
        """Duplicate keys of the object at `key`, each with its earlier and its later location."""
        seen: dict[str | int, int] = {}
        for name, start, _ in self._entries(self._find(key)[1]):
            if name in seen:
                yield name, self._location(seen[name]), self._location(start)
            seen[name] = start

    def _find(self, key: Key) -> tuple[int, int]:
        start = value = self._skip(0)
        for part in key:
            if value not in self._children:
                self._children[value] = {name: (s, v) for name, s, v in self._entries(value)}
            if part not in self._children[value]:
                break
            start, value = self._children[value][part]
        return start, value

    def _entries(self, opening: int) -> Iterator[tuple[str | int, int, int]]:
        """Each member's name or index, its start, and the start of its value."""
        if self.text[opening] not in "[{":
            return
        start, index = self._skip(opening + 1), 0
        while self.text[start] not in "]}":
            name, value = index, start
            if self.text[opening] == "{":
                name, end = _decode(self.text, start)
                value = self._skip(end)
            yield name, start, value
            start, index = self._skip(_decode(self.text, value)[1]), index + 1

    def _skip(self, offset: int) -> int:
        gap = _SEPARATORS.match(self.text, offset)
        return gap.end() if gap else offset

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def _location(self, offset: int) -> Location:
        line = bisect.bisect_right(self._line_starts, offset)
        start = self._line_starts[line - 1]
        if offset - start > _CONTEXT:  # a minified file: no excerpt of a line of megabytes
            return Location(str(self.path), line, offset - start + 1)
        shown = self.text[start : offset + _CONTEXT].partition("\n")[0]
        width = len(shown.rstrip(", ")) - (offset - start)
        return Location(str(self.path), line, offset - start + 1, shown, max(1, width))

    def _syntax_error(self, reason: str) -> TokbuildError:
        where, help = Location(str(self.path)), "mend the syntax there"
        if found := re.fullmatch(r"(.*) at line (\d+) column (\d+)", reason, re.DOTALL):
            reason, start = found[1], self._line_starts[int(found[2]) - 1]
            before = self.text[start : start + int(found[3])].encode()[: int(found[3])]
            where = self._location(start + max(0, len(before.decode(errors="ignore")) - 1))
        if reason.startswith("EOF"):
            reason, help = "it ends too early", "copy or download it again"
        if reason.startswith("recursion"):
            reason, help = "it is nested more than 200 levels deep", "check the file"
        return TokbuildError.of(f"`{self.path.name}` is not valid JSON: {reason}", help, (), where)
