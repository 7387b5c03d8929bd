"""YAML text to plain data that remembers where each value was written.

Scalars follow YAML 1.2, so `no` and `1:30` are text and `1e5` is a number, as they look.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

import yaml

from tokbuild.diagnostics import Diagnostic, Key, Location, TokbuildError

MAX_DEPTH = 32
MAX_VALUES = 2_000_000

_WORDS = {"true": True, "false": False, "null": None, "~": None}
_NUMBER = re.compile(r"[-+]?(\d(_?\d){0,30}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?", re.ASCII)
_NO_BREAK = re.compile("(?:^ *-?|:)\xa0")  # where YAML needs a plain space
_PATTERN_KEYS = {"Regex", "patterns"}
_TOKEN_KEYS = {"special_tokens", "added_tokens", "String", "content", "single", "pair", "text"}
_STEP_LISTS = ("normalizers", "pretokenizers", "processors", "decoders")


@dataclass(frozen=True)
class _Anchor:
    value: Any
    size: int
    depth: int


class Document:
    """`data` is the content; `faults` are mistakes that did not stop the reading."""

    def __init__(self, text: str, path: str) -> None:
        self.path = path
        self.faults: list[Diagnostic] = []
        self._lines = re.split("[\n\x85\u2028\u2029]", text)
        self._values: dict[Key, Location] = {}
        self._names: dict[Key, Location] = {}
        self._anchors: dict[str, _Anchor] = {}
        self._size = self._deepest = 0
        self._events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        try:
            self.data = self._read_stream()
        except yaml.MarkedYAMLError as error:
            raise TokbuildError(*self.faults, self._syntax_fault(error)) from error
        except yaml.reader.ReaderError as error:
            line = text.encode().count(b"\n", 0, error.position) + 1
            message = "the recipe holds a control character"
            help = "save it as UTF-8 text; inside double quotes, write one as `\\x1b`"
            raise TokbuildError.of(message, help, location=Location(path, line)) from error
        del self._events

    def find(self, key: Key) -> Key:
        """The nearest key that was written: shorthands leave out list indexes and type tags."""
        found: Key = ()
        for part in key:
            steps = [(part,)] + [(name, part) for name in _STEP_LISTS if isinstance(part, int)]
            found += next((step for step in steps if found + step in self._values), ())
        return found

    def locate(self, fault: Diagnostic, at_name: bool = False) -> Diagnostic:
        """Point a fault at the value that its key names, or at the name if the value is long."""
        if fault.location:
            return fault
        key = self.find(fault.key)
        if not key:
            return replace(fault, location=Location(self.path))
        value, name = self._values[key], self._names.get(key)
        use_name = name and (at_name or value.line != name.line)
        return replace(fault, location=name if use_name else value)

    def typed(self, key: Key) -> str:
        """A value as it was typed, as far as its first line goes."""
        place = self._values[self.find(key)]
        return (place.source_line or "")[(place.column or 1) - 1 :][: place.width]

    def _read_stream(self) -> Any:
        documents: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                if documents:
                    raise self._refusal(event, "a second YAML document", "keep one recipe a file")
                documents.append(self._read(event, ()))
        return documents[0] if documents else None

    def _read(self, event: Any, key: Key) -> Any:
        self._values[key] = self._place(event.start_mark, event.end_mark)
        if isinstance(event, yaml.AliasEvent):
            if (anchor := self._anchors.get(str(event.anchor))) is None:
                raise self._refusal(event, "`*` starts an alias here", "put the value in quotes")
            self._grow(event, anchor.size, len(key) + anchor.depth)
            return anchor.value
        size_before, deepest_before, self._deepest = self._size, self._deepest, 0
        self._grow(event, 1, len(key))
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._refusal(event, "`!` starts a YAML tag here", "put the value in quotes")
        is_scalar = isinstance(event, yaml.ScalarEvent)
        value = self._read_scalar(event, key) if is_scalar else self._read_collection(event, key)
        if event.anchor:
            size, depth = self._size - size_before, self._deepest - len(key)
            self._anchors[event.anchor] = _Anchor(value, size, depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _grow(self, event: Any, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._refusal(event, f"nested more than {MAX_DEPTH} deep", "flatten it")
        if self._size > MAX_VALUES:
            message = f"more than {MAX_VALUES:,} values, counting each use of an alias"
            raise self._refusal(event, message, "move long lists into files of their own")

    def _read_collection(self, start: Any, key: Key) -> list[Any] | dict[str, Any]:
        items: list[Any] = []
        entries: dict[str, Any] = {}
        is_list = isinstance(start, yaml.SequenceStartEvent)
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            if is_list:
                items.append(self._read(event, (*key, len(items))))
                continue
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refusal(event, "a key must be plain text", "put it in quotes")
            entry = (*key, event.value)
            first, place = self._names.get(entry), self._place(event.start_mark, event.end_mark)
            if first and event.value in entries:
                message = f"`{event.value}` is given twice, on lines {first.line} and {place.line}"
                self.faults.append(Diagnostic(message, "keep one of them", entry, place))
            self._names[entry] = place
            entries[event.value] = self._read(next(self._events), entry)
        self._values[key] = self._place(start.start_mark, event.end_mark)
        return items if is_list else entries

    def _read_scalar(self, event: Any, key: Key) -> Any:
        text: str = event.value
        if mistake := self._scalar_mistake(event, key):
            self.faults.append(Diagnostic(*mistake, key, self._values[key]))
        if event.style or event.tag:
            return text
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        if not _NUMBER.fullmatch(text):
            return text
        if text.lstrip("+-").replace("_", "").isdigit():
            return int(text)
        return int(float(text)) if float(text).is_integer() else float(text)

    def _scalar_mistake(self, event: Any, key: Key) -> tuple[str, str] | None:
        """Ways in which YAML reads something other than what was typed."""
        text, end = event.value, event.end_mark
        rest = self._line(end.line)[end.column :].strip()
        is_pattern = not _PATTERN_KEYS.isdisjoint(key)
        is_exact = is_pattern or not _TOKEN_KEYS.isdisjoint(key)
        if not event.style and (not text or is_exact) and re.match(r"#\S|#$", rest):
            return (
                "`#` starts a comment here",
                f"quote it: {single_quoted(f'{text} {rest}'.strip())}",
            )
        if not event.style and not text and key:
            return "the value is empty", "give a value, or remove the line to get the default"
        if event.style == '"' and is_pattern and re.search("[\a\b]", text):
            return "in double quotes, `\\b` is a backspace", "put the pattern in single quotes"
        if event.style in ("|", ">") and is_exact and "text" not in key and text.endswith("\n"):
            return "this block ends in a line break", f"write `{event.style}-` to leave it out"
        return None

    def _syntax_fault(self, error: yaml.MarkedYAMLError) -> Diagnostic:
        place = self._place(error.problem_mark, error.problem_mark)
        line, problem = place.source_line or "", error.problem or "not valid YAML"
        value = re.split(r"^\s*(?:- )?(?:\w+: )?\s*", line, maxsplit=1)[-1].strip()
        if "escape" in problem:
            help = "in double quotes a backslash is an escape; use single quotes"
        elif unbroken := [n for n, text in enumerate(self._lines, 1) if _NO_BREAK.search(text)]:
            help = f"there is a no-break space on line {unbroken[0]}; type a plain space"
        elif "\t" in line[: len(line) - len(line.lstrip())]:
            help = "indent with spaces, not tabs"
        elif value and not value[0].isalnum() and value[0] not in "'\"{":
            help = f"if this is text, quote it: {single_quoted(value)}"
        else:
            help = "check the indentation, brackets and quotes, here and on the line above"
        return Diagnostic(f"not valid YAML: {problem}", help, location=place)

    def _refusal(self, event: Any, message: str, help: str) -> TokbuildError:
        place = self._place(event.start_mark, event.end_mark)
        return TokbuildError(*self.faults, Diagnostic(message, help, location=place))

    def _place(self, start: Any, end: Any) -> Location:
        line = self._line(start.line)
        width = (end.column if end.line == start.line else len(line)) - start.column
        return Location(self.path, start.line + 1, start.column + 1, line, max(width, 1))

    def _line(self, index: int) -> str:
        return self._lines[index] if index < len(self._lines) else ""


def single_quoted(text: str) -> str:
    """Text in YAML's single quotes, where nothing but the quote itself is special."""
    return "'" + text.replace("'", "''") + "'"
