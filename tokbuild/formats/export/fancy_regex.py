"""A `Split` pattern for tiktoken, whose regex engine is fancy-regex and not Oniguruma."""

import re

import tiktoken

from tokbuild.diagnostics import TokbuildError, library_errors, quoted
from tokbuild.formats.export.byte_level import WHOLE_TEXT, split_regex
from tokbuild.schema.component import Trait, steps_of
from tokbuild.schema.presets import GAPLESS_PATTERNS, PRESETS
from tokbuild.schema.spelling import unspell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile

# An escape, a character class (which may nest once), a group of flags, or an anchor.
_SYNTAX = re.compile(r"\\.|\[\^?\]?(?:\\.|\[[^\]]*\]|[^\]\\])*\]|\(\?[imx-]+[:)]|[\^$]", re.DOTALL)
_ANCHORS = {"^": "(?m:^)", "$": "(?m:$)", r"\Z": r"(?=\n?\z)"}
_PROBES = (
    "def f(x):\n    return x  \r\n\n\tI'LL pay 1234567.89 for it_2...\n",
    "naïve Ελλάδα हिन्दी ไทย 日本語 ٣٤ «a»\xa0😀",
)
_LONGEST_PROBED = 10_000  # a lexicon's regex can take seconds to compile


def tiktoken_pattern(file: TokenizerFile) -> str | None:
    """The one regex whose matches are the pre-tokenizer's words, if there is one."""
    regex = split_regex(steps_of(file.pre_tokenizer))
    if regex is None or regex in (WHOLE_TEXT, *GAPLESS_PATTERNS):
        return regex
    regex = _SYNTAX.sub(_translated, regex)
    if file.has(Trait.REMOVES_TEXT):
        return regex
    return rf"(?:{regex})|(?:(?!{regex})[\s\S])+"  # tiktoken drops the text between matches


def misreading(file: TokenizerFile, pattern: str) -> str | None:
    """How tiktoken's words differ from the library's, whatever the vocabulary may hide of it."""
    if pattern in (WHOLE_TEXT, *PRESETS.values()) or len(pattern) > _LONGEST_PROBED:
        return None
    for text in _PROBES:
        words = [unspell_bytes(word) for word in file.replace(normalizer=None).words(text)]
        # With each expected word as a token, the tokens are the words if the cuts are the same.
        tokens = dict.fromkeys([*(bytes([byte]) for byte in range(256)), b"", *words])
        ranks = {token: rank for rank, token in enumerate(tokens)}
        try:
            with library_errors("its regex engine refuses the pattern"):
                probe = tiktoken.Encoding(
                    "", pat_str=pattern, mergeable_ranks=ranks, special_tokens={}
                )
                found = probe.encode_ordinary(text)
        except TokbuildError as error:
            return error.diagnostics[0].message
        if found != [ranks[word] for word in words]:
            return (
                f"its regex engine reads the pattern otherwise, and cuts {quoted(text)} elsewhere"
            )
    return None


def _translated(syntax: re.Match[str]) -> str:
    """Oniguruma's `^` and `$` match on every line, and its flag `m` is what others call `s`."""
    text = syntax[0]
    return text.replace("m", "s") if text.startswith("(?") else _ANCHORS.get(text, text)
