"""A pattern's matches in many pieces, by the quickest engine that can run it."""

from collections.abc import Iterator

from tokbuild.count.pipeline.backtracking import Backtracker, TooManyRetries
from tokbuild.count.pipeline.pieces import Pieces, Spans
from tokbuild.count.pipeline.scan import Scanner
from tokbuild.count.pipeline.segments import GAP, MATCH
from tokbuild.diagnostics import Key, TokbuildError, library_errors
from tokbuild.regex.character_classes import remover
from tokbuild.regex.nfa import NFA
from tokbuild.regex.parser import Node, Unsupported, parse

Sides = tuple[list[int], list[int]]  # on the left and on the right: a GAP, a MATCH, or either

SPANS_AT_ONCE = 1 << 16

_BACKTRACKS = "rewrite it so that no repeat can match the same text in several ways or over again"


class Matcher:
    def __init__(self, pattern: str | Node, key: Key = (), allows_empty: bool = False) -> None:
        self._regex, self._key = pattern if isinstance(pattern, str) else None, key
        self._nfa = nfa = NFA(parse(pattern, True) if isinstance(pattern, str) else pattern)
        if nfa.can_be_empty and not allows_empty:
            raise Unsupported("a pattern that can match nothing")
        self._engine = Backtracker(nfa) if nfa.has_marks or nfa.can_be_empty else Scanner(nfa)
        self._sides: dict[tuple[object, object], Sides | None] = {}

    def matches(self, pieces: Pieces) -> Iterator[Spans]:
        """The matches in each piece, a batch at a time."""
        capacity = min(SPANS_AT_ONCE, int(pieces.ends[-1] - pieces.starts[0])) + 1
        try:
            yield from self._engine.matches(pieces, capacity)
        except TooManyRetries:
            message = "the pattern reads a long stretch of the corpus over and over"
            raise TokbuildError.of(message, _BACKTRACKS, self._key) from None
        # A DFA never backtracks, but the library will, when it encodes such text.
        if self._regex and isinstance(self._engine, Scanner) and self._engine.dfa.is_ambiguous:
            with library_errors("the pattern fails on the corpus", _BACKTRACKS, self._key):
                for text in pieces.texts():
                    remover(self._regex).normalize_str(text)

    def sides(self, left: str, right: str) -> Sides | None:
        """What each character may be part of, if a cut between them changes no match."""
        key = self._engine.class_key(left), self._engine.class_key(right)
        if key not in self._sides:
            is_safe = self._nfa.separates(left, right)
            self._sides[key] = (self._segments(left), self._segments(right)) if is_safe else None
        return self._sides[key]

    def _segments(self, char: str) -> list[int]:
        if self._nfa.always_matches(char):
            return [MATCH]
        return [GAP, MATCH] if self._nfa.may_contain(char) else [GAP]
