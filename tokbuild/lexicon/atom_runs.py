"""A regex that matches the longest of some tokens, each of which is a run of a lexicon's atoms.

A token must not match where the lexicon would read its end as part of a longer atom. With the atoms
`C` and `Cl`, the token `CC` becomes `CC(?!l)`. All of a token's other atoms are settled by its own
text, so one negative lookahead at its end is enough.
"""

import bisect
import functools
from collections.abc import Iterable

from tokbuild.lexicon.longest_match import Patterns
from tokbuild.lexicon.ranges import escape
from tokbuild.lexicon.trie import trie_regex

# The first branch of a `Split` that holds learned tokens, by which such a file is recognized.
# As one piece, the text "<0x41>" would be taken for that byte's token, and would decode as "A".
SIGNATURE = "<(?=0x[0-9A-F]{2}>)|"


def longest_run(merges: Iterable[tuple[str, str]], words: Iterable[str], patterns: Patterns) -> str:
    """The regex for the tokens that the merges make, in their order, of atoms and each other."""
    sorted_words = sorted(set(words))

    @functools.cache
    def continuations(text: str) -> list[str]:
        return [*map(escape, _completions(sorted_words, text)), *patterns.continuations(text)]

    # For each token, its suffixes that start at an atom and are a proper prefix of a longer atom.
    open_ends: dict[str, list[str]] = {}
    for left, right in merges:
        across = [end + right for end in open_ends.get(left, [left])]
        ends = across + open_ends.get(right, [right])
        open_ends[left + right] = [end for end in ends if continuations(end)]

    def lookahead(token: str) -> str:
        options = sorted({option for end in open_ends[token] for option in continuations(end)})
        return f"(?!{'|'.join(options)})" if options else ""

    return trie_regex([(token, lookahead(token)) for token in sorted(open_ends)])


def _completions(words: list[str], text: str) -> list[str]:
    """What completes `text` to one of the sorted words, without what extends another of these."""
    found: list[str] = []
    for index in range(bisect.bisect(words, text), len(words)):
        if not words[index].startswith(text):
            break
        if not (found and words[index].startswith(found[-1], len(text))):
            found.append(words[index][len(text) :])
    return found
