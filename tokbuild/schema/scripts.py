"""Which writing system a character belongs to, by Unicode's Script property."""

from collections.abc import Iterable
from functools import cache

from fontTools.unicodedata import Scripts, script

from tokbuild.diagnostics import Key, TokbuildError, nearest

# Written without spaces between words.
UNSPACED = frozenset({"Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"})

_NO_SCRIPT = {"Zyyy", "Zinh", "Zzzz"}
_NAMES: dict[str, str] = {c: n for c, n in Scripts.NAMES.items() if c not in _NO_SCRIPT}
_LANGUAGES = {
    "Chinese": {"Han"},
    "Japanese": {"Han", "Hiragana", "Katakana"},
    "Korean": {"Hangul"},
}


@cache
def script_of(char: str) -> str | None:
    """The script of "α" is "Greek". Digits, punctuation, spaces and shared accents have none."""
    return _NAMES.get(script(char))


def scripts_in(text: str) -> set[str]:
    """The scripts of " είναι 2x" are Greek and Latin."""
    return {name for name in map(script_of, text) if name}


def scripts_named(names: Iterable[str], key: Key = ()) -> frozenset[str]:
    """The scripts that a user means by "greek", "Grek", "old italic" or "Japanese"."""
    known = {_folded(spelling): {n} for code, n in _NAMES.items() for spelling in (code, n)}
    known |= {_folded(language): scripts for language, scripts in _LANGUAGES.items()}
    found: set[str] = set()
    for name in names:
        if _folded(name) not in known:
            close = nearest(name, [*_NAMES.values(), *_LANGUAGES])
            way_out = f"did you mean `{close}`? " if close else ""
            way_out += "Scripts have names such as Latin, Greek, Cyrillic, Devanagari and Han"
            raise TokbuildError.of(f"`{name}` is not a Unicode script", way_out, key)
        found |= known[_folded(name)]
    return frozenset(found)


def _folded(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold()
