"""Single steps that the library accepts, and that then crash, hang or mean something else."""

import re
import string
from functools import lru_cache

from tokenizers import Regex, decoders

from tokbuild.diagnostics import Diagnostic, Key, TokbuildError, library_errors
from tokbuild.schema.charsmap import is_whole_charsmap
from tokbuild.schema.component import Component, RegexPattern, pattern_text
from tokbuild.schema.models import BPE
from tokbuild.schema.normalizers import Precompiled, Replace
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.panics import hiding_panics

_CHARACTERS = string.printable + "éΣσжאبहिก한あア字。😀\u0301\xa0\x01"
_LONGEST_SHOWN = 200
_BACKSLASH_REFERENCE = re.compile(r"\\(?:[0-9&]|[gk]<\w+>)")
_DOLLAR_REFERENCE = re.compile(r"\$(?:[0-9&]|\{\w+\}|<\w+>)")
_ESCAPE_OR_CLASS = re.compile(r"\\(?:[pPx]\{[^}]*\}|.)|\[(?:\\.|[^\\\]])*\]", re.DOTALL)


@hiding_panics()
@lru_cache(maxsize=64)  # several rules ask, and a large pattern is slow to try
def step_fault(key: Key, step: Component) -> Diagnostic | None:
    """`key` starts with the step's section. Decoders are tried as a whole, elsewhere."""
    pattern = getattr(step, "pattern", None)
    if isinstance(pattern, RegexPattern) and (fault := _regex_fault(pattern.Regex)):
        help = "patterns use Oniguruma's syntax, as Ruby does, and not Python's"
        message = f"the pattern `{pattern.Regex[:_LONGEST_SHOWN]}` is wrong: {fault}"
        return Diagnostic(message, help, (*key, "pattern", "Regex"))
    if isinstance(step, Replace) and (reference := _group_reference(step)):
        return Diagnostic(
            f"Replace has no group references, so it would write the characters `{reference}`",
            r"match only what changes, with lookarounds: `(?<=l)(?=e)` and `content: ' '` "
            "put a space between `l` and `e`",
            (*key, "content"),
        )
    if isinstance(step, Precompiled) and not is_whole_charsmap(step.precompiled_charsmap):
        help = "copy all of it from a tokenizer.json, or take that tokenizer as `base`"
        return Diagnostic("this is not a whole SentencePiece table", help, key)
    if pattern is None or key[0] == "decoder":
        return None
    samples = _samples(pattern_text(pattern))
    try:
        # A long run followed by a mismatch is what triggers catastrophic backtracking.
        for sample in samples:
            words_after(key, step, sample * 40 + "!\0")
        if isinstance(step, Replace) and step.content and _inserts_at_start(step, samples):
            message = "this pattern can match nothing at a text's start, which crashes the library"
            help = "make it match at least one character; `Prepend` puts text at the start"
            return Diagnostic(message, help, (*key, "pattern"))
    except TokbuildError as error:
        help = "it backtracks without end: avoid a repeat within a repeat, as in `(a+)+`"
        return Diagnostic(f"{step.type} cannot run: {error.diagnostics[0].message}", help, key)
    return None


def words_after(key: Key, step: Component, text: str) -> list[str]:
    """What this step alone makes of a text."""
    return TokenizerFile(model=BPE()).replace(**{str(key[0]): step}).words(text)


def _regex_fault(regex: str) -> str | None:
    try:
        Regex(regex)
    except Exception as error:  # the library raises nothing narrower
        return str(error).removeprefix("Oniguruma error: ")
    if found := re.search(r"\{\d*,?\d*\}\+", _ESCAPE_OR_CLASS.sub("_", regex)):
        return f"`{found[0]}` repeats the group here, and is not possessive; drop the `+`"
    if found := re.search(r"\\U[0-9A-Fa-f]{8}", regex.replace("\\\\", "_")):
        return rf"`{found[0]}` is not a character here; write it as `\x{{1F600}}`"
    return None


def _group_reference(step: Replace) -> str | None:
    r"""`\1`, `$1` or the like. Where a pattern without groups matches a `$`, `$0` is a price."""
    if not isinstance(step.pattern, RegexPattern):
        return None
    regex = step.pattern.Regex
    has_group = re.search(r"\((?!\?)|\(\?<\w", _ESCAPE_OR_CLASS.sub("_", regex))
    is_price = not has_group and re.search(r"\\\$|\[[^]]*\$|\\p\{Sc\}", regex)
    found = _BACKSLASH_REFERENCE.search(step.content)
    found = found or (None if is_price else _DOLLAR_REFERENCE.search(step.content))
    names_no_group = found and not has_group and re.match(r"\$[1-9]", found[0])
    return found[0] if found and not names_no_group else None


def _samples(pattern: str) -> list[str]:
    """Texts that a pattern is likely to react to: a few of each kind, and its own literals."""
    literals = re.findall(r"[^\\()\[\]{}|?*+^$=!<:]+", pattern[:_LONGEST_SHOWN])
    return list(dict.fromkeys([*"aA1 .σ字\n", "a ", *literals]))


def _inserts_at_start(step: Replace, samples: list[str]) -> bool:
    """Text inserted at offset 0 is aligned with no character, and the next step panics on it."""
    if not isinstance(step.pattern, RegexPattern):
        return not step.pattern.String
    starts = [start * 4 + end for start in ("", *_CHARACTERS) for end in samples]
    with library_errors("the pattern fails"):
        # The decoder of the same name keeps no offsets, so it can try this safely.
        marking = decoders.Replace(Regex(rf"\A(?:{step.pattern.Regex})\A"), "\0")
        return "\0" in marking.decode(starts)
