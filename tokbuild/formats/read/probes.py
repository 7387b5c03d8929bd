"""The texts on which an import is compared with its runtime, grouped by what a difference means."""

from collections.abc import Sequence
from typing import NamedTuple

from tokbuild.schema.models import BYTE_TOKENS, ids_of
from tokbuild.schema.placeholders import is_placeholder
from tokbuild.schema.sample_texts import AWKWARD, SENTENCES, added_token_texts
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile

_PLAIN = (
    "a\n\n1. b",
    "Steps:\n\n1. Pay $1234567.89 by 2024-01-31\n2. I'LL ask, won't you?",
    "def f(x):\n    if x:\n        return x  # twice\n",
    "Привет, мир! 你好，世界。",
)
_LINES, _TOKENS_PER_LINE = 200, 8


class Probes(NamedTuple):
    plain: list[str]  # what anyone writes
    own: list[str]  # strung together from the vocabulary, so that its merges are tried
    awkward: list[str]
    special: list[str]  # with added tokens in them

    @property
    def texts(self) -> list[str]:
        return [text for group in self for text in group]


def probes_for(file: TokenizerFile, doubtful: Sequence[str] = ()) -> Probes:
    plain = [*SENTENCES, *_PLAIN, *doubtful]
    return Probes(plain, _own_lines(file), [*AWKWARD], added_token_texts(file))


def _own_lines(file: TokenizerFile) -> list[str]:
    """Tokens from all over the vocabulary, each run on into one that overlaps it.

    "abc" and "cd" give "abcd", where two merges compete for `c`.
    """
    spelling, tokens = Spelling.of(file), list(ids_of(file.model))
    skipped = spelling.added.union(BYTE_TOKENS)
    words: list[str] = []
    by_initial: dict[str, str] = {}
    for token in tokens[:: len(tokens) // (_LINES * _TOKENS_PER_LINE) + 1]:
        text = spelling.to_bytes(spelling.bare(token)).decode(errors="ignore")
        if text and token not in skipped and not is_placeholder(token):
            words.append(text.removeprefix(" ") + by_initial.get(text[-1], "")[1:])
            by_initial[text[0]] = text
    starts = range(0, len(words), _TOKENS_PER_LINE)
    lines = (" ".join(words[start : start + _TOKENS_PER_LINE]) for start in starts)
    special = [token.content for token in file.added_tokens if token.special]
    return [line for line in lines if not any(token in line for token in special)]
