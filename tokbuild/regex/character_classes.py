"""Sets of characters as the library sees them. Python's Unicode tables differ from its own.

Asking about all of Unicode is slow, so it is asked about one page at a time, as text needs it.
"""

import functools
import sys
import unicodedata
from array import array
from collections.abc import Callable, Iterable
from operator import or_

from tokenizers import Regex, normalizers, pre_tokenizers

from tokbuild.regex.parser import CharSet, Selected

PAGE = 128
WHOLE_PAGE = (1 << PAGE) - 1
SURROGATES = range(0xD800, 0xE000)


def page_of(char: str) -> int:
    return ord(char) // PAGE


def text_between(start: int, stop: int) -> str:
    """The characters with these code points, but for surrogates, which no text holds."""
    codes = array("I", range(start, min(stop, SURROGATES.start)))
    codes.extend(range(max(start, SURROGATES.stop), stop))
    return codes.tobytes().decode(f"utf-32-{sys.byteorder[0]}e")


@functools.lru_cache(maxsize=1024)
def page_text(page: int) -> str:
    return text_between(page * PAGE, (page + 1) * PAGE)


def mask_of(chars: Iterable[str]) -> int:
    """Some characters of one page, as a bit for each."""
    return sum(1 << ord(char) % PAGE for char in set(chars))


@functools.lru_cache(maxsize=4096)
def members(chars: CharSet, page: int) -> int:
    """The mask of a page's characters that are in the set."""
    if not (text := page_text(page)):
        return 0
    if isinstance(chars, Selected):
        return mask_of(chars.select(text))
    others = remover(f"(?:{chars.source})+").normalize_str(text)
    return 0 if others == text else WHOLE_PAGE ^ mask_of(others)


def contains(chars: CharSet, char: str) -> bool:
    return bool(members(chars, page_of(char)) >> ord(char) % PAGE & 1)


def where(test: Callable[[str], object]) -> Selected:
    return Selected(lambda text: filter(test, text))


def outside(*sets: CharSet) -> Selected:
    def select(text: str) -> list[str]:
        inside = functools.reduce(or_, (members(chars, page_of(text[0])) for chars in sets))
        return [char for at, char in enumerate(text) if not inside >> at & 1]

    return Selected(select)


@functools.lru_cache(maxsize=1024)
def remover(source: str) -> normalizers.Replace:
    return normalizers.Replace(Regex(source), "")


def _pieces(splitter: pre_tokenizers.PreTokenizer, text: str) -> list[str]:
    return [piece for piece, _ in splitter.pre_tokenize_str(text)]


def _dropped_by(splitter: pre_tokenizers.PreTokenizer) -> Selected:
    return Selected(lambda text: set(text).difference(*_pieces(splitter, text)))


def _numeric(text: str) -> list[str]:
    pieces = _pieces(pre_tokenizers.Digits(True), "aa".join(["", *text, ""]))
    return [piece for piece in pieces if len(piece) == 1]


def _word(text: str) -> list[str]:
    pieces = _pieces(pre_tokenizers.Whitespace(), " a".join(["", *text]))
    return [piece[1] for piece in pieces if len(piece) == 2]


# The steps that are not regexes take these from Rust's tables, not from Oniguruma's.
SPACE = _dropped_by(pre_tokenizers.WhitespaceSplit())
PUNCTUATION = _dropped_by(pre_tokenizers.Punctuation("removed"))
NUMERIC = Selected(_numeric)
WORD = Selected(_word)


def combines(char: str) -> bool:
    """Whether a normal form might reorder or compose this character with the one before it."""
    first = unicodedata.normalize("NFKD", char)[0]
    return (
        unicodedata.combining(first) > 0
        or unicodedata.category(first) == "Cn"  # the library may know it
        or "\u1160" <= first <= "\u11ff"  # Hangul vowels and final consonants
        or first in _later_parts(page_of(first))
    )


def links(char: str) -> bool:
    """Whether this character might form one grapheme with a neighbour on either side."""
    return (
        unicodedata.category(char) in ("Mn", "Mc", "Me", "Cf", "Cn")
        or char in "\r\u0d4e\u0e33\u0eb3\uff9e\uff9f"
        or char > "\uffff"  # flags, skin tones, and letters that are written before others
        or unicodedata.name(char, "").startswith(
            ("HANGUL CHOSEONG", "HANGUL JUNGSEONG", "HANGUL JONGSEONG")
        )
    )


@functools.cache
def _later_parts(page: int) -> frozenset[str]:
    """Vowel signs that compose, as in Bengali, lie on the same page as what they make."""
    return frozenset().union(*(unicodedata.normalize("NFD", char)[1:] for char in page_text(page)))
