"""Running a pattern's automaton over pieces: the one kernel behind every kind of splitting."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.count.pieces import Pieces, Spans
from tokbuild.count.text import Bytes, Numbers, decode, step_back
from tokbuild.diagnostics import Key, TokbuildError, library_errors
from tokbuild.kernels import tight_kernel, unsigned
from tokbuild.splitting.automaton import AT_EDGE, BEHIND, DEAD, START, UNKNOWN, Automaton
from tokbuild.splitting.characters import remover
from tokbuild.splitting.syntax import Node, parse

# Text falls into segments: matches, and the gaps between them.
GAP, MATCH, _NOTHING = 0, 1, 2

SPANS_AT_ONCE = 1 << 17
MAX_REREAD = 1 << 29  # bytes of one piece that searches may read beyond what they match

_DONE, _FULL, _GAVE_UP = -1, -2, -3  # any other result is a code point whose move is unknown
_BACKTRACKS = "rewrite it so that no repeat can match the same text in several ways or over again"


class Rule(NamedTuple):
    """What becomes of segments, as bits."""

    keeps: int  # bit GAP, bit MATCH
    joins: int = 0  # bit 2 * first + second: two such neighbours stay together


MATCHES = Rule(keeps=1 << MATCH)


class Matcher:
    def __init__(self, pattern: str | Node, key: Key = ()) -> None:
        self._regex, self._key = pattern if isinstance(pattern, str) else None, key
        self._automaton = Automaton(parse(pattern) if isinstance(pattern, str) else pattern)
        self._proofs: dict[tuple[object, ...], bool] = {}

    def spans(self, pieces: Pieces, rule: Rule = MATCHES) -> Iterator[Spans]:
        """What the rule makes of each piece, a batch at a time."""
        automaton, tables = self._automaton, self._automaton.tables
        capacity = min(SPANS_AT_ONCE, int(pieces.ends[-1] - pieces.starts[0]) + 1)
        found = Spans(*np.empty((3, capacity + 1), np.int64))
        cursor = np.zeros(9, np.int64)
        cursor[1:4] = pieces.starts[0], pieces.starts[0], _NOTHING
        while True:
            search = (tables.kinds, tables.moves, automaton.looks_behind)
            result = _scan(*search, *pieces[:3], *rule, *found, cursor)
            if result >= 0:
                tables, cursor[-1] = automaton.learn(tables, int(cursor[-1]), result)
            elif result == _GAVE_UP:
                message = "the pattern reads a long stretch of the corpus over and over"
                raise TokbuildError.of(message, _BACKTRACKS, self._key)
            elif result == _FULL:  # the last span may still grow, so it moves to the next batch
                full, found = found, Spans(*np.empty((3, capacity + 1), np.int64))
                for old, new in zip(full, found, strict=True):
                    new[0] = old[cursor[0] - 1]
                yield Spans(*(column[: cursor[0] - 1] for column in full))
                cursor[0] = 1
            else:
                self._check_backtracking(pieces)
                if cursor[0]:
                    yield Spans(*(column[: cursor[0]] for column in found))
                return

    def separates(self, left: str, right: str) -> bool:
        return self._proved(self._automaton.program.separates, left, right)

    def segments(self, char: str) -> list[int]:
        """What this character may be part of: a GAP, a MATCH, or either."""
        program = self._automaton.program
        if self._proved(program.always_matches, char):
            return [MATCH]
        return [GAP, MATCH] if self._proved(program.may_hold, char) else [GAP]

    def _proved(self, claim: Callable[..., bool], *chars: str) -> bool:
        key = (claim, *map(self._automaton.kind, chars))
        if key not in self._proofs:
            self._proofs[key] = claim(*chars)
        return self._proofs[key]

    def _check_backtracking(self, pieces: Pieces) -> None:
        """The automaton never backtracks, but the library will, when it encodes such text."""
        if self._regex and self._automaton.is_ambiguous:
            with library_errors("the pattern fails on the corpus", _BACKTRACKS, self._key):
                for text in pieces.texts():
                    remover(self._regex).normalize_str(text)


@tight_kernel
def _scan(
    kinds: NDArray[np.uint32],
    moves: NDArray[np.uint32],
    looks_behind: bool,
    data: Bytes,
    starts: Numbers,
    ends: Numbers,
    keeps: int,
    joins: int,
    span_starts: Numbers,
    span_ends: Numbers,
    owners: Numbers,
    cursor: Numbers,
) -> int:
    """Part each piece into matches and gaps, and list the spans that the rule makes of them.

    `\\d` parts "a12b" into the gap "a", the matches "1" and "2", and the gap "b". If matches
    join each other and everything is kept, the spans are "a", "12" and "b".
    It stops wherever it needs Python, and the cursor holds all that it needs to go on.
    """
    count, done, position, previous = cursor[0], cursor[1], cursor[2], cursor[3]
    piece, reread, index, match_end, state = cursor[4], cursor[5], cursor[6], cursor[7], cursor[8]
    result, end = _DONE, ends[piece]
    while True:
        # Search from `position`. All before `done` is already in segments.
        if state == UNKNOWN:
            if count + 2 > len(owners):
                result = _FULL
                break
            state, index, match_end = START, position, position
            if looks_behind and position > starts[piece]:
                state, index = BEHIND, step_back(data, position)
        while True:
            code, size = decode(data, index) if index < end else (0, 0)
            kind = kinds[unsigned(code)] if size else AT_EDGE
            move = moves[unsigned(state), unsigned(kind)]
            match_end = index if move & 1 else match_end
            if move >> 1 <= DEAD:
                break
            state, index = move >> 1, index + size
        if move == UNKNOWN:
            result = code
            break
        state, reread = UNKNOWN, reread + index - match_end
        if reread > MAX_REREAD:
            if reread > MAX_REREAD + 16 * (end - starts[piece]):
                result = _GAVE_UP
                break

        if match_end == position:
            match_end = position = position + decode(data, position)[1]
            if position < end:
                continue
        while done < match_end:
            segment, stop = (GAP, position) if done < position else (MATCH, match_end)
            if joins >> (2 * previous + segment) & 1:
                span_ends[unsigned(count - 1)] = stop
            else:
                at = unsigned(count)
                span_starts[at], span_ends[at], owners[at] = done, stop, piece
                count += keeps >> segment & 1
            previous, done = segment, stop
        position = done

        if position == end:
            piece += 1
            if piece == len(starts):
                break
            position = done = starts[unsigned(piece)]
            end, previous, reread = ends[unsigned(piece)], _NOTHING, 0
    cursor[0], cursor[1], cursor[2], cursor[3] = count, done, position, previous
    cursor[4], cursor[5], cursor[6], cursor[7], cursor[8] = piece, reread, index, match_end, state
    return result
