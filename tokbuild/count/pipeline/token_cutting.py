"""Cutting added tokens out of the text, as the library does before it encodes."""

from collections.abc import Iterator, Mapping

import numpy as np

from tokbuild.count.pipeline.matcher import Matcher
from tokbuild.count.pipeline.pieces import OPENS, Pieces, Spans
from tokbuild.count.pipeline.segments import GAP, Rule, arrange
from tokbuild.count.pipeline.stages import Pairs, Stage
from tokbuild.count.utf8 import Bytes
from tokbuild.lexicon.longest_match import Patterns
from tokbuild.lexicon.trie import longest_match
from tokbuild.regex.character_classes import SPACE, WORD, contains
from tokbuild.regex.parser import CharSet
from tokbuild.schema.added_tokens import TokenOptions


class CutTokens(Stage):
    """`tokens` are keyed by the text to look for. The leftmost match wins, then the longest."""

    def __init__(self, tokens: Mapping[str, TokenOptions], opening_matters: bool) -> None:
        self._matcher = Matcher(longest_match(tokens, Patterns([])))
        self._with_flags = {
            text.encode(): token
            for text, token in tokens.items()
            if token.single_word or token.lstrip or token.rstrip
        }
        self._strips = any(token.lstrip or token.rstrip for token in tokens.values())
        # A token that ends or starts at a point may depend on, or change, what lies beyond it.
        self._lasts = {t[-1] for t, token in tokens.items() if opening_matters or token.rstrip}
        self._word_lasts = {text[-1] for text, token in tokens.items() if token.single_word}
        self._word_firsts = {text[0] for text, token in tokens.items() if token.single_word}

    def apply(self, pieces: Pieces) -> Iterator[Pieces]:
        batches = list(self._matcher.matches(pieces))
        if batches and self._with_flags:
            adjusted = list(self._apply_flags(pieces, Spans(*np.concatenate(batches, axis=1))))
            batches = [Spans(*np.array(adjusted).T.copy())] if adjusted else []
        if not batches:
            yield pieces
            return
        for spans in arrange(pieces, batches, Rule(keeps=1 << GAP)):
            yield pieces.parts(spans, OPENS)

    def across(self, left: str, right: str) -> Pairs | None:
        looks_across = (
            left in self._lasts
            or (self._strips and contains(SPACE, left))
            or (left in self._word_lasts and contains(WORD, right))
            or (right in self._word_firsts and contains(WORD, left))
        )
        return None if looks_across or not self._matcher.sides(left, right) else {(left, right)}

    def _apply_flags(self, pieces: Pieces, found: Spans) -> Iterator[tuple[int, int, int]]:
        """Drop the matches that `single_word` rules out, and widen those that swallow space."""
        data, last_owner, done = pieces.data, -1, 0
        for start, end, owner in zip(*(column.tolist() for column in found), strict=True):
            first, last = int(pieces.starts[owner]), int(pieces.ends[owner])
            if token := self._with_flags.get(data[start:end].tobytes()):
                if token.single_word and (
                    _size_before(data, first, start, WORD) or _size_at(data, end, last, WORD)
                ):
                    continue
                floor = done if owner == last_owner else first
                while token.lstrip and (size := _size_before(data, floor, start, SPACE)):
                    start -= size
                while token.rstrip and (size := _size_at(data, end, last, SPACE)):
                    end += size
            last_owner, done = owner, end
            yield start, end, owner


def _size_at(data: Bytes, start: int, limit: int, chars: CharSet) -> int:
    """The size of the character at `start` if it is one of these, or else 0."""
    return _size_if(
        data[start : min(start + 4, limit)].tobytes().decode(errors="ignore")[:1], chars
    )


def _size_before(data: Bytes, limit: int, end: int, chars: CharSet) -> int:
    return _size_if(data[max(end - 4, limit) : end].tobytes().decode(errors="ignore")[-1:], chars)


def _size_if(char: str, chars: CharSet) -> int:
    return len(char.encode()) if char and contains(chars, char) else 0
