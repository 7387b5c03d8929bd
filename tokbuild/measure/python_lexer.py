"""Run a user's Python lexer on a corpus, and find where it fails or loses text."""

import importlib
import io
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokbuild import progress
from tokbuild.corpus.decoding import open_bytes
from tokbuild.corpus.files import find_files
from tokbuild.corpus.sources import sample_file
from tokbuild.diagnostics import Diagnostic, Location, TokbuildError, choose_from, quoted
from tokbuild.measure.phrasing import first_difference

Lexer = Callable[[str], Any]

# Real data has a few stray characters. Above this share of lines, the lexer itself is lossy.
_MAX_LOSSY_SHARE = 0.01


@dataclass(frozen=True, slots=True)
class Line:
    """A line of a corpus, and the words that the lexer made of it."""

    corpus: str
    text: str
    words: list[str]

    @property
    def is_whole(self) -> bool:
        return "".join(self.words) == self.text

    @property
    def lacks_only_space(self) -> bool:
        return not self.is_whole and _without_spaces(self.words) == _without_spaces([self.text])

    def location(self, start: int = 0, width: int = 1) -> Location:
        """The line's file and number. A sample keeps no positions, so this searches for it."""
        within = None
        for file in find_files(self.corpus, Path()):
            with open_bytes(file) as stream:
                for number, line in enumerate(io.TextIOWrapper(stream, "utf-8-sig", "replace"), 1):
                    if line.rstrip("\n") == self.text:
                        return Location(file.location().path, number, start + 1, self.text, width)
                    if not within and self.text in line:  # a field of a record
                        within = file.location(number)
        return within or Location(self.corpus)


def load_lexer(module_name: str, function_name: str) -> Lexer:
    """Import a function from a module of the current folder or environment, or from a .py file."""
    folder = Path.cwd()
    if module_name.endswith(".py"):
        path = Path(module_name)
        if not path.is_file():
            raise TokbuildError.of(f"there is no file `{path}`", "check the path")
        folder, module_name = path.resolve().parent, path.stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        with redirect_stdout(sys.stderr):
            found: Any = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        raise TokbuildError.of(
            f"cannot import `{module_name}`: {_describe(error)}",
            "name a .py file, or a module in this folder or in this Python environment",
        ) from error
    for name in function_name.split("."):
        if not hasattr(found, name):
            public = [other for other in dir(found) if not other.startswith("_")]
            origin = getattr(found, "__file__", None) or module_name
            raise TokbuildError.of(f"`{origin}` has no `{name}`", choose_from(name, public))
        found = getattr(found, name)
    if not callable(found):
        message = f"`{function_name}` is not a function"
        raise TokbuildError.of(message, "name one that takes a text and returns a list of strings")
    lexer: Lexer = found
    return lexer


def run_lexer(lexer: Lexer, corpus: str, max_bytes: int) -> list[Line]:
    """Lex each distinct line. What the lexer prints is kept out of a command's results."""
    texts = dict.fromkeys(text for text in sample_file(corpus, max_bytes) if text.strip())
    if not texts:
        raise TokbuildError.of(f"`{corpus}` holds only white space", "name a file with text")
    lines = []
    with progress.stage("Lexing", len(texts), "lines") as advance, redirect_stdout(sys.stderr):
        for text in texts:
            try:
                lines.append(Line(corpus, text, _words_of(lexer(text))))
            except (Exception, SystemExit) as error:
                raise TokbuildError.of(
                    f"the lexer failed on {quoted(text[:60])}: {_describe(error)}",
                    "it must return a list of strings, or of `(string, (start, end))`",
                    location=Line(corpus, text, []).location(0, len(text)),
                ) from error
            advance(1)
    return lines


def lost_text(lines: list[Line]) -> list[Diagnostic]:
    """The first lines whose words do not add up to them. More than a few are an error."""
    spaceless = [line for line in lines if line.lacks_only_space]
    lossy = [line for line in lines if not line.is_whole and not line.lacks_only_space]
    keep = "a Lexicon keeps all text as it is, so have the function return that too"
    drop = "`WhitespaceSplit` before the Lexicon does the same; decoding cannot restore it"
    found = []
    for kind, what, help in ((lossy, "or changes text", keep), (spaceless, "white space", drop)):
        if kind:
            text, words = kind[0].text, kind[0].words
            start = min(first_difference(text, "".join(words)), len(text) - 1)
            message = (
                f"the lexer drops {what} on {len(kind):,} of {len(lines):,} lines, "
                f"first at {quoted(text[start : start + 30])}"
            )
            is_fault = kind is lossy and len(lossy) > _MAX_LOSSY_SHARE * len(lines)
            where = kind[0].location(start)
            found.append(Diagnostic(message, help, (), where, "error" if is_fault else "warning"))
    return found


def _words_of(result: Any) -> list[str]:
    if isinstance(result, str) or not isinstance(result, Iterable):
        raise TypeError(f"it returned {type(result).__name__}, not a list")
    words = [item[0] if isinstance(item, tuple | list) and item else item for item in result]
    if odd := [word for word in words if not isinstance(word, str)]:
        raise TypeError(f"it returned an item of type {type(odd[0]).__name__}, not a string")
    # Lexers repeat a few words millions of times.
    return [sys.intern(str(word)) for word in words if word]


def _without_spaces(texts: list[str]) -> str:
    return "".join("".join(texts).split())


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
