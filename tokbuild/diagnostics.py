"""A problem as data: where it is, what is wrong, and the way out."""

import difflib
import re
import traceback
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

Key = tuple[str | int, ...]
Severity = Literal["error", "warning", "note"]

_EXCERPT_WIDTH = 120
_PROGRAMMING_ERRORS = (AssertionError, AttributeError, LookupError, NameError, ZeroDivisionError)


@dataclass(frozen=True)
class Location:
    """A place in a file. Lines and columns count from 1."""

    path: str
    line: int | None = None
    column: int | None = None
    source_line: str | None = None
    width: int = 1

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.path, self.line, self.column) if part)

    def excerpt(self) -> list[str]:
        """The source line with the span underlined, cut to a window around the span."""
        if self.source_line is None:
            return []
        start = (self.column or 1) - 1
        first = max(0, start - _EXCERPT_WIDTH // 2) if start > _EXCERPT_WIDTH - 20 else 0
        shown = self.source_line[first : first + _EXCERPT_WIDTH]
        before, span = shown[: start - first], shown[start - first :][: self.width]
        gutter = " " * len(str(self.line))
        underline = " " * _cells(before) + "^" * max(1, _cells(span))
        return [f"{gutter} |", f"{self.line} | {printable(shown)}", f"{gutter} | {underline}"]


@dataclass(frozen=True)
class Diagnostic:
    """One finding. `key` names the recipe setting at fault, so that a caller can locate it."""

    message: str
    help: str | None = None
    key: Key = ()
    location: Location | None = None
    severity: Severity = "error"

    def __str__(self) -> str:
        lines = [f"{self.severity}: {printable(self.message)}"]
        if self.location:
            lines += [f"  --> {printable(str(self.location))}", *self.location.excerpt()]
        elif self.key:
            lines.append(f"  --> {printable('.'.join(map(str, self.key)))}")
        if self.help:
            lines.append(f"help: {printable(self.help)}")
        return "\n".join(lines)


class TokbuildError(Exception):
    """An expected failure, with every fault that was found."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = list(diagnostics)

    @classmethod
    def of(
        cls, message: str, help: str | None = None, key: Key = (), location: Location | None = None
    ) -> Self:
        return cls(Diagnostic(message, help, key, location))

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class Unreachable(TokbuildError):
    """A source on the Hub may be fine, but there is no network or no permission to fetch it."""


@contextmanager
def collecting(found: list[Diagnostic], under: Key = ()) -> Iterator[None]:
    """Add a failure's faults to `found` and go on, so that one run reports them all."""
    try:
        yield
    except TokbuildError as error:
        found += [replace(fault, key=under + fault.key) for fault in error.diagnostics]


@contextmanager
def outside_recipe(section: str) -> Iterator[None]:
    """Drop a failure's keys under `section`, where an argument has taken that section's place."""
    try:
        yield
    except TokbuildError as error:
        for index, fault in enumerate(error.diagnostics):
            if fault.key[:1] == (section,):
                error.diagnostics[index] = replace(fault, key=())
        raise


def refuse(faults: Iterable[Diagnostic]) -> None:
    """Raise if any of the findings is an error."""
    if errors := [fault for fault in faults if fault.severity == "error"]:
        raise TokbuildError(*errors)


def written_key(data: Any, location: Key) -> Key:
    """Pydantic's path to an error in `data`, without union tags and what shorthands filled in."""
    key: Key = ()
    for part in location:
        in_list = isinstance(data, list | tuple) and isinstance(part, int) and part < len(data)
        if in_list or (isinstance(data, dict) and part in data):
            key, data = (*key, part), data[part]
    return key


def nearest(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that `name` most likely misspells: "normaliser" -> "normalizer"."""
    by_folded = {candidate.casefold(): candidate for candidate in valid}
    typed = unicodedata.normalize("NFKC", name[:100]).casefold()
    close = difflib.get_close_matches(typed, by_folded, n=1)
    return by_folded[close[0]] if close else None


def choose_from(name: str, valid: Iterable[str]) -> str:
    """A `help` line for an unknown name: the nearest valid one, or else all of them."""
    names = list(valid)
    if match := nearest(name, names):
        return f"did you mean `{match}`?"
    return "use one of " + ", ".join(f"`{candidate}`" for candidate in names)


def counted(count: int, noun: str) -> str:
    """Such as "no tokens", "1 token" or "2,000 tokens"."""
    return f"{count:,} {noun}{'s' * (count != 1)}" if count else f"no {noun}s"


def printable(text: str) -> str:
    r"""Text that cannot steer a terminal or hide: "a\n\x1b" is shown with those escapes."""
    if text.isprintable():
        return text
    return "".join(char if _is_visible(char) else repr(char)[1:-1] for char in text)


def inert_json(text: str) -> str:
    """JSON text with the controls and line breaks that the encoder leaves raw escaped too."""
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)


def quoted(text: str) -> str:
    """Text in double quotes, escaped so that its edges show and it can be pasted into a recipe."""
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


@contextmanager
def library_errors(doing: str, help: str | None = None, key: Key = ()) -> Iterator[None]:
    """Turn a failure inside another library, a Rust panic included, into a TokbuildError."""
    try:
        yield
    except (TokbuildError, KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except BaseException as error:  # pyo3's PanicException is no Exception
        if _is_our_bug(error):
            raise
        reason = " ".join(str(error).split()) or type(error).__name__
        raise TokbuildError.of(f"{doing}: {reason}", help, key) from error


def _is_our_bug(error: BaseException) -> bool:
    """A programming error that tokbuild's own code raised, which no advice to the user can mend."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    is_ours = frame.f_globals.get("__name__", "").startswith("tokbuild.")
    return is_ours and isinstance(error, _PROGRAMMING_ERRORS)


def _is_visible(char: str) -> bool:
    # The joiners are part of ordinary spelling in Persian, Indic scripts and emoji.
    return char.isprintable() or char in "\u200c\u200d"


def _cells(text: str) -> int:
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in printable(text)
    )
