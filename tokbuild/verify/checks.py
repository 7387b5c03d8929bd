"""A check's result, and the texts that a check can afford."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tokbuild.corpus.document import Document, text_of
from tokbuild.diagnostics import Diagnostic, TokbuildError, refuse
from tokbuild.schema.models import WordPiece
from tokbuild.schema.tokenizer_file import TokenizerFile

_USUAL_WORD_LIMIT = 100
_LONG_WORD_BUDGET = 4000**2


@dataclass(frozen=True)
class Check:
    """`detail` says what was shown; a check that failed has `faults`."""

    name: str
    passed: bool
    detail: str
    faults: tuple[Diagnostic, ...] = ()
    ran: bool = True  # False if a program that it needs is not installed

    @property
    def status(self) -> str:
        return "not run" if not self.ran else "ok" if self.passed else "failed"


def run_check(name: str, attempt: Callable[[], str]) -> Check:
    """`attempt` returns the detail, or raises TokbuildError. Any other error is a bug."""
    try:
        return Check(name, True, attempt())
    except TokbuildError as error:
        return Check(name, False, error.diagnostics[0].message, tuple(error.diagnostics))


def require(checks: Iterable[Check]) -> None:
    refuse(fault for check in checks for fault in check.faults)


def affordable(file: TokenizerFile, documents: Sequence[Document]) -> list[Document]:
    """Leave out long words past a budget: WordPiece is quadratic in a word's length."""
    limit = file.model.max_input_chars_per_word if isinstance(file.model, WordPiece) else 0
    if limit <= _USUAL_WORD_LIMIT:
        return list(documents)
    kept, left = list[Document](), _LONG_WORD_BUDGET
    split = file.splitter()
    for document in documents:
        lengths = map(len, split(text_of(document)))
        cost = sum(length**2 for length in lengths if _USUAL_WORD_LIMIT < length <= limit)
        if cost <= left:
            kept.append(document)
            left -= cost
    return kept
