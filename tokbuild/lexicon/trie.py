r"""Words and patterns as one regex whose first match is the longest.

The words form a trie, so the longest word is found first. Wherever a word ends, the patterns may
continue from the DFA state after that word. They start from the beginning only if no word matches.
The words `1a`, `1ab` and `x` with the pattern `x?\d+` give `(?:1a(?:b)?|x(?:\d+)?)|(?:x\d+|\d+)`.
"""

import itertools
from collections.abc import Iterable
from os.path import commonprefix

from tokbuild.diagnostics import TokbuildError
from tokbuild.lexicon.longest_match import MAX_NESTING, Patterns
from tokbuild.lexicon.ranges import escape, spell

# tokenizers 1.0 refuses 64 nested groups.
_MAX_NESTING = 56 - MAX_NESTING
# A regex engine tries branches one by one, so a wider node is searched by ranges.
_MAX_BRANCHES = 32
_RANGES = 8
_MAX_LENGTH = 32 << 20

Entry = tuple[str, str]  # the rest of a word, and the regex for what may follow it


def longest_match(words: Iterable[str], patterns: Patterns) -> str:
    tails = ((word, patterns.after(word)) for word in sorted(set(words)))
    entries = [(word, tail) for word, tail in tails if tail is not None]
    return "|".join(filter(None, [trie_regex(entries), patterns.regex]))


def trie_regex(entries: list[Entry]) -> str:
    """A regex that tries longer entries before their prefixes. They must be sorted."""
    return _node(entries, 0) if entries else ""


def _node(entries: list[Entry], nesting: int) -> str:
    """The regex for sorted entries, safe to concatenate."""
    word, tail = entries[0]
    if len(entries) == 1:
        return escape(word) + tail
    if tail and all(other == tail for _, other in entries):
        return _node([(word, "") for word, _ in entries], nesting) + tail
    shared = commonprefix([word, entries[-1][0]])  # noqa: RUF071 (these are no paths)
    rests = [(word[len(shared) :], tail) for word, tail in entries]
    ends_here = word == shared
    if ends_here:
        del rests[0]
    choice = _choice(rests, nesting + 1)
    if ends_here and tail:
        return f"{escape(shared)}(?:{choice}|{tail})"
    return f"{escape(shared)}(?:{choice}){'?' * ends_here}"


def _choice(entries: list[Entry], nesting: int) -> str:
    if nesting >= _MAX_NESTING:
        # In reverse order a word comes before its prefixes.
        return _either(escape(word) + tail for word, tail in reversed(entries))
    branches = [list(group) for _, group in itertools.groupby(entries, lambda entry: entry[0][0])]
    if len(branches) <= _MAX_BRANCHES:
        return _either(_node(branch, nesting) for branch in branches)
    size = -(-len(branches) // _RANGES)
    parts = []
    for start in range(0, len(branches), size):
        part = [entry for branch in branches[start : start + size] for entry in branch]
        first, last = (ord(word[0]) for word, _ in (part[0], part[-1]))
        parts.append(f"(?={spell((first, last + 1))})(?:{_choice(part, nesting + 1)})")
    return _either(parts)


def _either(options: Iterable[str]) -> str:
    kept, length = [], 0
    for option in options:
        kept.append(option)
        if (length := length + len(option)) > _MAX_LENGTH:
            message = f"the Lexicon's regex would be longer than {_MAX_LENGTH >> 20} MB"
            raise TokbuildError.of(message, "use fewer words or simpler patterns", ("words",))
    return "|".join(kept)
