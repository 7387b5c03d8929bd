"""Running a pattern's automaton over pieces: the one kernel behind every kind of splitting."""

from collections.abc import Iterator

import numpy as np

from tokbuild.count.pipeline.pieces import Pieces, Spans
from tokbuild.count.pipeline.segments import GAP, MATCH
from tokbuild.count.utf8 import Bytes, Numbers, decode, first_bits, step_back
from tokbuild.diagnostics import Key, TokbuildError, library_errors
from tokbuild.jit import helper, signed, tight_kernel, unsigned
from tokbuild.jit.intrinsics import WINDOW, between, lowest_bit, pick
from tokbuild.regex.character_classes import remover
from tokbuild.regex.dfa import (
    AT_EDGE,
    BEGINS,
    BEHIND,
    ENDS,
    RARE,
    RARE_FROM,
    RARE_TO,
    START,
    STUCK,
    UNKNOWN,
    Cells,
    LazyDFA,
)
from tokbuild.regex.parser import Node, parse

Sides = tuple[list[int], list[int]]  # on the left and on the right: a GAP, a MATCH, or either

SPANS_AT_ONCE = 1 << 16
MAX_REREAD = 1 << 29  # bytes of one piece that searches may read beyond what they match

_DONE, _FULL, _GAVE_UP = -1, -2, -3  # any other result is a code point whose move is unknown
_VARIOUS = -1  # for a first byte that matches do not share
_BACKTRACKS = "rewrite it so that no repeat can match the same text in several ways or over again"


class Matcher:
    def __init__(self, pattern: str | Node, key: Key = ()) -> None:
        self._regex, self._key = pattern if isinstance(pattern, str) else None, key
        self._automaton = LazyDFA(parse(pattern) if isinstance(pattern, str) else pattern)
        first_byte = self._automaton.program.first_byte()
        self._first_byte = _VARIOUS if first_byte is None else first_byte
        self._sides: dict[tuple[object, object], Sides | None] = {}

    def matches(self, pieces: Pieces) -> Iterator[Spans]:
        """The matches in each piece, a batch at a time."""
        automaton, tables = self._automaton, self._automaton.tables
        capacity = min(SPANS_AT_ONCE, int(pieces.ends[-1] - pieces.starts[0])) + 1
        found, first = np.empty((3, capacity), np.int64), pieces.starts[0]
        cursor = np.array([0, 0, 0, first, first, first, START * tables.moves.shape[1]])
        while True:
            search = (tables.kinds, tables.moves.ravel(), tables.rare, tables.moves.shape[1])
            looks_behind, first_byte = automaton.looks_behind, self._first_byte
            result = _scan(cursor, *search, looks_behind, first_byte, *pieces[:3], *found)
            if result >= 0:
                tables, cursor[-1] = automaton.learn(tables, int(cursor[-1]), result)
                continue
            if result == _GAVE_UP:
                message = "the pattern reads a long stretch of the corpus over and over"
                raise TokbuildError.of(message, _BACKTRACKS, self._key)
            if cursor[0]:
                yield Spans(*found[:, : cursor[0]])
            if result == _DONE:
                return self._check_backtracking(pieces)
            found, cursor[0] = np.empty_like(found), 0

    def sides(self, left: str, right: str) -> Sides | None:
        """What each character may be part of, if a cut between them changes no match."""
        key = self._automaton.likeness(left), self._automaton.likeness(right)
        if key not in self._sides:
            is_safe = self._automaton.program.separates(left, right)
            self._sides[key] = (self._segments(left), self._segments(right)) if is_safe else None
        return self._sides[key]

    def _segments(self, char: str) -> list[int]:
        program = self._automaton.program
        if program.always_matches(char):
            return [MATCH]
        return [GAP, MATCH] if program.may_hold(char) else [GAP]

    def _check_backtracking(self, pieces: Pieces) -> None:
        """The automaton never backtracks, but the library will, when it encodes such text."""
        if self._regex and self._automaton.is_ambiguous:
            with library_errors("the pattern fails on the corpus", _BACKTRACKS, self._key):
                for text in pieces.texts():
                    remover(self._regex).normalize_str(text)


@helper
def _rare_move(moves: Cells, rare: Cells, row: int, code: int, otherwise: int) -> int:
    """Look for a code point in a row's list, by halves."""
    first = signed(moves[row + RARE_FROM])
    size = signed(moves[row + RARE_TO]) - first
    while size > 1:
        half = size >> 1
        first, size = first + half * (rare[first + half, 0] <= code), size - half
    return signed(rare[first, 1]) if size == 1 and rare[first, 0] == code else otherwise


@helper
def _next(data: Bytes, index: int, end: int, byte: int) -> int:
    """Where a byte next occurs, or else `end`."""
    while True:
        found = between(data, index, byte, byte) | ~first_bits(end - index)
        if found:
            return index + signed(lowest_bit(found))
        index += WINDOW


@tight_kernel
def _scan(
    cursor: Numbers,
    kinds: Cells,
    moves: Cells,
    rare: Cells,
    width: int,
    looks_behind: bool,
    first_byte: int,
    data: Bytes,
    starts: Numbers,
    ends: Numbers,
    match_starts: Numbers,
    match_ends: Numbers,
    owners: Numbers,
) -> int:
    """List the matches in each piece. It stops when it needs Python, and goes on from `cursor`.

    With `a(bc)?` on "aabd", the move on the second "a" ENDS one match and BEGINS the next search.
    The move on "b" ENDS a match for now, and that on "d" is STUCK: so the match is the second "a",
    and the search goes on from "b". As every match has the `first_byte` "a", it leaps to the next
    one of those whenever no search is under way.
    """
    count, piece, reread = cursor[0], cursor[1], cursor[2]
    index, match_start, match_end, row = cursor[3], cursor[4], cursor[5], cursor[6]
    end, result = ends[piece], _FULL
    while count + 1 < len(owners):
        stride = len(owners) - 1 - count
        if first_byte != _VARIOUS:
            stride = 1
            if row == START * width:
                index = _next(data, index, end, first_byte)
        # The usual case has no branch that depends on where words end.
        code, move, stop = 0, STUCK + 1, min(end, index + stride)
        while index < stop:
            code, size = decode(data, index)
            kind = signed(kinds[unsigned(code)])
            move = signed(moves[unsigned(row + (kind & ~RARE))])
            if kind >= RARE and move != UNKNOWN:
                if move > STUCK and move & BEGINS:
                    move = _rare_move(moves, rare, START * width, code, move) | move & ENDS
                move = _rare_move(moves, rare, row, code, move)
            if move <= STUCK:
                break
            at = unsigned(count)
            match_starts[at], match_ends[at], owners[at] = match_start, index, piece
            count += move & move >> 1 & 1
            match_end = pick(move & ENDS, index, match_end)
            match_start = pick(move & BEGINS, index, match_start)
            row, index = move >> 2, index + size
        if index == end:
            code, move = 0, signed(moves[unsigned(row + AT_EDGE)])
            match_end = pick(move & ENDS, index, match_end)
            if move > STUCK and not move & ENDS:  # no search was under way
                match_start = end
        elif move > STUCK:
            continue
        if move == UNKNOWN:
            result = code
            break

        # This search is over. The next begins after its match, or else one character further.
        if match_end > match_start:
            at = unsigned(count)
            match_starts[at], match_ends[at], owners[at] = match_start, match_end, piece
            count, match_start = count + 1, match_end
        elif match_start < end:
            match_start += decode(data, match_start)[1]
        reread += index - match_start
        row, index = START * width, match_start
        if index == end:
            piece += 1
            if piece == len(starts):
                result = _DONE
                break
            index = match_start = match_end = starts[unsigned(piece)]
            end, reread = ends[unsigned(piece)], 0
        elif reread > MAX_REREAD + 16 * (end - starts[unsigned(piece)]):
            result = _GAVE_UP
            break
        elif looks_behind:
            row, index = BEHIND * width, step_back(data, index)
    cursor[0], cursor[1], cursor[2] = count, piece, reread
    cursor[3], cursor[4], cursor[5], cursor[6] = index, match_start, match_end, row
    return result
