"""Sets of characters as ranges of code points, and how a regex spells them.

The spellings are those that tokenizers 0.23 and 1.0, whose regex engines differ, read alike.
"""

import functools
import re

from tokenizers import Regex, decoders

from tokbuild.regex.character_classes import SURROGATES, text_between
from tokbuild.regex.parser import CharClass

# A set is the points at which membership flips: (48, 58) is 0-9, and (0, 10, 11, END) is `.`.
Bounds = tuple[int, ...]

END = 0x110000
_GAP = "ba"  # no text in ascending order holds it
_REACHES_PAST_ASCII = re.compile(r"[^\x00-\x7f]|\\[^\Wtnr]|\[:|\(\?i")
_INVISIBLE = {code: rf"\x{{{code:X}}}" for code in (*range(32), *range(127, 161), 0x2028, 0x2029)}
_IN_TEXT = _INVISIBLE | {ord(char): "\\" + char for char in "\\^$.|?*+()[]{}"}
_IN_CLASS = _INVISIBLE | {ord(char): "\\" + char for char in "\\^[]-&~"}
_unicode = functools.cache(functools.partial(text_between, 0))


def escape(text: str) -> str:
    return text.translate(_IN_TEXT)


@functools.lru_cache(maxsize=256)
def bounds_of(chars: CharClass) -> Bounds:
    """What the library's engine puts in a class. Surrogates go with the character before them."""
    # To most classes, everything past ASCII is alike, so one such character answers for all.
    text = _unicode(END if _REACHES_PAST_ASCII.search(chars.source) else 129)
    flips = {0, END}
    # A decoder keeps no offsets, so it is the library's quickest way to run a regex.
    marked = decoders.Replace(Regex(f"(?:{chars.source})+"), _GAP).decode([text])
    for outside in filter(None, marked.split(_GAP)):
        after = END if outside[-1] == text[-1] else ord(outside[-1]) + 1
        flips ^= {ord(outside[0]), SURROGATES.stop if after in SURROGATES else after}
    return tuple(sorted(flips))


def spell(bounds: Bounds) -> str:
    """A regex for one character of a set."""
    if len(bounds) == 2 and bounds[1] - bounds[0] == 1:
        return escape(chr(bounds[0]))
    inverse = tuple(sorted({0, END}.symmetric_difference(bounds)))
    negated = 0 < len(inverse) < len(bounds)
    flips = inverse if negated else bounds
    return f"[{'^' * negated}{''.join(map(_range, flips[::2], flips[1::2]))}]"


def _range(start: int, stop: int) -> str:
    ends = (start, SURROGATES.start - 1 if stop - 1 in SURROGATES else stop - 1)
    first, last = (chr(c).translate(_IN_CLASS) if c < 128 else rf"\x{{{c:X}}}" for c in ends)
    return first if first == last else f"{first}-{last}"
