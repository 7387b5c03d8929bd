"""Running a pattern's DFA over pieces: the kernel behind nearly all splitting."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tokbuild.count.pipeline.backtracking import TooManyRetries
from tokbuild.count.pipeline.pieces import Pieces, Spans
from tokbuild.count.utf8 import Bytes, decode, first_bits, step_back
from tokbuild.jit import helper, signed, tight_kernel, unsigned
from tokbuild.jit.intrinsics import WINDOW, between, lowest_bit, pick
from tokbuild.regex.dfa import (
    AT_EDGE,
    BEGINS,
    BEHIND,
    DEAD,
    ENDS,
    RARE,
    RARE_FROM,
    RARE_TO,
    START,
    UNKNOWN,
    Cells,
    LazyDFA,
)
from tokbuild.regex.nfa import NFA

MAX_REREAD = 1 << 29  # bytes of one piece that searches may read beyond what they match

_DONE, _FULL, _GAVE_UP = -1, -2, -3  # any other result is a code point with no transition yet
_VARIOUS = -1  # for a first byte that matches do not share
# Where a scan stopped: the matches listed, the piece and the bytes read again within it, the place
# in the text, the best match so far, and the DFA state as the offset of its row.
_STATE_FIELDS = ("count", "piece", "reread", "index", "match_start", "match_end", "row")
_STATE = np.dtype([(name, "i8") for name in _STATE_FIELDS])


class _Search(NamedTuple):
    classes: Cells
    transitions: Cells  # flattened, `width` to a row
    rare: Cells
    width: int
    looks_behind: bool
    first_byte: int


class Scanner:
    def __init__(self, nfa: NFA) -> None:
        self.dfa, first_byte = LazyDFA(nfa), nfa.first_byte()
        self.class_key = self.dfa.class_key
        self._first_byte = _VARIOUS if first_byte is None else first_byte

    def matches(self, pieces: Pieces, capacity: int) -> Iterator[Spans]:
        dfa, tables = self.dfa, self.dfa.tables
        found, states = np.empty((3, capacity), np.int64), np.zeros(1, _STATE)
        state = states[0]
        state["index"] = state["match_start"] = state["match_end"] = pieces.starts[0]
        state["row"] = START * tables.transitions.shape[1]
        while True:
            classes, transitions, rare, _ = tables
            width, hints = transitions.shape[1], (dfa.looks_behind, self._first_byte)
            search = _Search(classes, transitions.ravel(), rare, width, *hints)
            result = _scan(states, search, pieces, Spans(*found))
            if result >= 0:
                tables, state["row"] = dfa.expand(tables, int(state["row"]), result)
                continue
            if result == _GAVE_UP:
                raise TooManyRetries
            if state["count"]:
                yield Spans(*found[:, : state["count"]])
            if result == _DONE:
                return
            found, state["count"] = np.empty_like(found), 0


@helper
def _rare_transition(transitions: Cells, rare: Cells, row: int, code: int, otherwise: int) -> int:
    """Binary search for a code point in a row's list of rare characters."""
    first = signed(transitions[row + RARE_FROM])
    size = signed(transitions[row + RARE_TO]) - first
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
def _scan(states: np.ndarray, search: _Search, pieces: Pieces, found: Spans) -> int:
    """List the matches in each piece. It stops when it needs Python, and resumes from `states[0]`.

    With `a(bc)?` on "aabd", the second "a" ENDS one match and BEGINS the next search. The "b" ENDS
    a match for now, and the "d" is DEAD: so the match is the second "a", and the search resumes
    at "b". As every match has the `first_byte` "a", it skips to the next "a" between searches.
    """
    classes, transitions, rare, width, looks_behind, first_byte = search
    (data, starts, ends, _, _), (match_starts, match_ends, owners), state = pieces, found, states[0]
    count, piece, reread, index = state["count"], state["piece"], state["reread"], state["index"]
    match_start, match_end, row = state["match_start"], state["match_end"], state["row"]
    end, result = ends[piece], _FULL
    while count + 1 < len(owners):
        stride = len(owners) - 1 - count
        if first_byte != _VARIOUS:
            stride = 1
            if row == START * width:
                index = _next(data, index, end, first_byte)
        # The usual case has no branch that depends on where words end.
        code, transition, stop = 0, DEAD + 1, min(end, index + stride)
        while index < stop:
            code, size = decode(data, index)
            class_id = signed(classes[unsigned(code)])
            transition = signed(transitions[unsigned(row + (class_id & ~RARE))])
            if class_id >= RARE and transition != UNKNOWN:
                if transition > DEAD and transition & BEGINS:
                    transition = (
                        _rare_transition(transitions, rare, START * width, code, transition)
                        | transition & ENDS
                    )
                transition = _rare_transition(transitions, rare, row, code, transition)
            if transition <= DEAD:
                break
            at = unsigned(count)
            match_starts[at], match_ends[at], owners[at] = match_start, index, piece
            count += transition & transition >> 1 & 1
            match_end = pick(transition & ENDS, index, match_end)
            match_start = pick(transition & BEGINS, index, match_start)
            row, index = transition >> 2, index + size
        if index == end:
            code, transition = 0, signed(transitions[unsigned(row + AT_EDGE)])
            match_end = pick(transition & ENDS, index, match_end)
            if transition > DEAD and not transition & ENDS:  # no search was under way
                match_start = end
        elif transition > DEAD:
            continue
        if transition == UNKNOWN:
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
    state["count"], state["piece"], state["reread"], state["index"] = count, piece, reread, index
    state["match_start"], state["match_end"], state["row"] = match_start, match_end, row
    return result
