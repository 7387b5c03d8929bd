"""A Split that isolates given words, for models like Llama 2's that have no pre-tokenizer.

`extend.words` writes it, and `diff` reads it back to see that no other text is touched.
"""

import re
from collections.abc import Iterable

from tokbuild.schema.component import Component, RegexPattern
from tokbuild.schema.pre_tokenizers import Split

_WORD_END = r"(?![\p{L}\p{M}\p{N}])"
_CUTTER = re.compile(r"\(\?:(.+?)\|\\A\)\(\?:(.+)\)" + re.escape(_WORD_END), re.DOTALL)
_CHOICE = re.compile(r"(?:\\.|[^\\|])+", re.DOTALL)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)


def word_cutter(marker: str, words: Iterable[str]) -> Split:
    """Isolates each word where it follows the space marker or starts the text."""
    choices = "|".join(map(re.escape, sorted(words, key=lambda word: (-len(word), word))))
    return Split(pattern=RegexPattern(Regex=rf"(?:{re.escape(marker)}|\A)(?:{choices}){_WORD_END}"))


def words_cut_by(step: Component) -> list[str]:
    """A word cutter's words, each after its marker; none for any other step."""
    match step:
        case Split(pattern=RegexPattern(Regex=regex), behavior="Isolated", invert=False):
            if found := _CUTTER.fullmatch(regex):
                return [_ESCAPED.sub(r"\1", found[1] + word) for word in _CHOICE.findall(found[2])]
    return []
