"""Which new tokens an extension may learn, and whether the corpus suits the base."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise

import numpy as np

from tokbuild.count.words import WordCounts
from tokbuild.diagnostics import Diagnostic
from tokbuild.learn.segmenting import not_text
from tokbuild.schema.models import ids_of
from tokbuild.schema.scripts import script_of, scripts_in, scripts_named
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile

_LACKS_LAST_BYTE = re.compile(rb"(?:[\xe0-\xef]|[\xf0-\xf4][\x80-\xbf])[\x80-\xbf]\Z")
_USUAL_SHARE = 0.001  # of the base's tokens must hold a pair of character kinds for it to be usual
_SAMPLED_WORDS = 2000
_MAX_FRAGMENT_SHARE = 0.5


def token_filter(base: TokenizerFile, script_names: list[str]) -> Callable[[str], bool]:
    """Whether a token may be learned."""
    spelling = Spelling.of(base)
    scripts = scripts_named(script_names, ("extend", "scripts"))
    usual = _usual_neighbours(base, spelling) if spelling.marker else None

    def allows(token: str) -> bool:
        if usual is None and not scripts:
            return True
        data = spelling.to_bytes(spelling.bare(token))
        text = data.decode(errors="ignore")
        if usual is not None and not usual.issuperset(_neighbours(text)):
            return False
        if not scripts:
            return True
        found = scripts_in(text)
        if begun := _LACKS_LAST_BYTE.search(data):
            found |= _scripts_beginning(begun[0])
        return bool(found) and found <= scripts

    return allows


def fragmentation_warnings(words: WordCounts) -> Iterator[Diagnostic]:
    """No token crosses the base's split, so text that it fragments can gain little."""
    by_count = np.argsort(-words.counts)
    least = words.counts[by_count[:_SAMPLED_WORDS]].min(initial=2**62)
    # Words that tie with the last are left out, as their order is not the same in every run.
    sampled = by_count[words.counts[by_count] > least * (len(by_count) > _SAMPLED_WORDS)]
    fragments = total = 0
    columns = words.offsets[sampled], words.offsets[sampled + 1], words.counts[sampled]
    for start, end, count in np.stack(columns, axis=1).tolist():
        text = words.data[start:end].tobytes().decode(errors="ignore").strip(" ▁")
        kinds = "".join(unicodedata.category(char)[0] for char in text[:2])
        total += count * ("L" in kinds or "M" in kinds)
        if kinds == "L" or kinds.startswith("M"):
            fragments += count
    if fragments > _MAX_FRAGMENT_SHARE * total:
        yield Diagnostic(
            f"the base's split shreds this text: {fragments / total:.0%} of its commonest "
            "pieces are one letter or start with a mark, and no new token can join two pieces",
            "give another `pre_tokenizer` or `normalizer` beside `base`, such as a Split by the "
            "preset `multilingual`; that changes how other text is split too",
            ("extend",),
            severity="warning",
        )


@cache
def _scripts_beginning(start: bytes) -> frozenset[str]:
    """The scripts of the 64 characters that one more byte can make of `start`."""
    chars = b"".join(start + bytes([last]) for last in range(0x80, 0xC0)).decode(errors="ignore")
    return frozenset(filter(None, map(script_of, chars)))


def _usual_neighbours(base: TokenizerFile, spelling: Spelling) -> set[tuple[str, str]]:
    """Which kinds of character the base joins: SentencePiece's files do not record that rule."""
    tokens = ids_of(base.model).keys() - not_text(base)
    seen = Counter(pair for token in tokens for pair in _neighbours(spelling.readable(token)))
    usual = {pair for pair, count in seen.items() if count >= _USUAL_SHARE * len(tokens)}
    return usual | {("letter", "letter"), ("space", "letter")}


def _neighbours(text: str) -> set[tuple[str, str]]:
    return set(pairwise(map(_kind, text)))


@cache
def _kind(char: str) -> str:
    kinds = {"L": "letter", "M": "letter", "N": "digit"}
    return "space" if char == " " else kinds.get(unicodedata.category(char)[0], "other")
