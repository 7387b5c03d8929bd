"""A check's result, and the texts that every tokenizer is tried on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tokbuild.corpus.document import Document, text_of
from tokbuild.diagnostics import Diagnostic, TokbuildError, refuse
from tokbuild.schema.models import WordPiece
from tokbuild.schema.tokenizer_file import TokenizerFile

SENTENCES = (
    "The quick brown fox isn't 12345 years old.",
    "Αυτό είναι ένα παράδειγμα.",
    "これは日本語の文です。",
    "for (i = 0; i < n; i++) {\n\treturn;\n}",
)
_AWKWARD = (
    "",
    " ",
    " leading and trailing ",
    "runs   of    spaces\t\tand tabs",
    "line\nends\r\nof\rall\n\n\nkinds\u2028too\n",
    "no\xa0break\u3000wide\u200bzero\xadsoft\ufeffmark",
    "हिन्दी ไทย עברית العربية 한국어 ქართული ᚠᚢᚦ 𐌰𐌱",
    "😀 👩\u200d👩\u200d👧 🇬🇷 ❤\ufe0f",
    "ΟΔΟΣ İstanbul Straße cafe\u0301 café ﬁ x² ½ Ａ",
    "\x00\x01\x1b[0m\x7f\x85\ufffd\U0010ffff",
    "<0x41> Ġ Ċ ▁ a▁b",
    "##a a ##b a</w> @@",
    "do not , it 's .",
)
_MAX_TOKENS_TRIED = 300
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


def awkward_texts(file: TokenizerFile) -> list[str]:
    """Edge cases: rare scripts, odd white space, and the added tokens in running text."""
    tokens = [token.content for token in file.added_tokens][:_MAX_TOKENS_TRIED]
    return [*SENTENCES, *_AWKWARD, *(f"{token}a {token} b{token}" for token in tokens)]


def affordable(file: TokenizerFile, documents: Sequence[Document]) -> list[Document]:
    """Leave out long words past a budget: WordPiece is quadratic in a word's length."""
    limit = file.model.max_input_chars_per_word if isinstance(file.model, WordPiece) else 0
    if limit <= _USUAL_WORD_LIMIT:
        return list(documents)
    kept, left = list[Document](), _LONG_WORD_BUDGET
    for document in documents:
        lengths = map(len, file.words(text_of(document)))
        cost = sum(length**2 for length in lengths if _USUAL_WORD_LIMIT < length <= limit)
        if cost <= left:
            kept.append(document)
            left -= cost
    return kept
