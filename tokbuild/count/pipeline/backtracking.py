r"""Matching what a DFA cannot: long lookaheads, atomic groups, `\G` and empty matches.

The kernel walks the NFA depth first, as Oniguruma does, and so finds the same matches.
"""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tokbuild.count.pipeline.pieces import Pieces, Spans
from tokbuild.count.utf8 import Numbers, decode, step_back
from tokbuild.jit import helper, tight_kernel, unsigned
from tokbuild.jit.intrinsics import pick
from tokbuild.regex.character_classes import PAGE, contains, page_text
from tokbuild.regex.nfa import ACCEPT, NFA, Mark
from tokbuild.regex.parser import CharSet, Look, Unsupported

MAX_RETRIES = 10_000_000  # from one place in the text, beyond which Oniguruma gives up too

_CHAR, _SET, _BEFORE, _AFTER, _FORK, _ATOMIC, _AHEAD, _NOT_AHEAD, _END, _SEARCH_START = range(10)
_OPS = dict(zip(Mark, (_ATOMIC, _AHEAD, _NOT_AHEAD, _END, _SEARCH_START), strict=True))
_INSTRUCTION = np.dtype([(name, "i8") for name in ("op", "operand", "next", "other")])
_CURSOR = np.dtype([(name, "i8") for name in ("count", "piece", "index", "origin", "last_end")])
# Bits of a character's mask. The higher ones say which of the pattern's sets hold it.
_KNOWN, _MAY_START, _FIRST_SET = 1, 2, 4
_MAX_SETS = 60
# Results below zero. Those from _UNKNOWN down stand for a code point that has no mask yet.
_NO_MATCH, _DONE, _FULL, _NO_STACK, _GAVE_UP, _UNKNOWN = range(-1, -7, -1)


class TooManyRetries(Exception):
    pass


class _Machine(NamedTuple):
    program: np.ndarray  # _INSTRUCTION, by NFA state
    start: int
    masks: Numbers  # [code point]
    stack: Numbers  # [n, 2]: a state to retry, or minus one that opened a group; and its place


class Backtracker:
    def __init__(self, nfa: NFA) -> None:
        if len(nfa.sets) > _MAX_SETS:
            raise Unsupported(f"more than {_MAX_SETS} classes beside a lookahead or atomic group")
        self.nfa, self._lock = nfa, threading.Lock()
        self._bits = {chars: _FIRST_SET << index for index, chars in enumerate(nfa.sets)}
        self._masks = np.zeros(0x110000, np.int64)
        self._program = self._assemble()

    def class_key(self, char: str) -> int | str:
        """Something that is equal for characters which the pattern cannot tell apart."""
        self._classify(ord(char))
        return char if char in self.nfa.literals else self._masks.item(ord(char))

    def matches(self, pieces: Pieces, capacity: int) -> Iterator[Spans]:
        """An empty match is listed only inside a piece: at either end it cuts nothing."""
        machine = _Machine(self._program, self.nfa.start, self._masks, np.empty((64, 2), np.int64))
        first, found = pieces.starts[0], np.empty((3, capacity), np.int64)
        cursor = np.array([(0, 0, first, first, -1)], _CURSOR)
        while True:
            result = _search(cursor, machine, pieces, Spans(*found))
            if result <= _UNKNOWN:
                self._classify(_UNKNOWN - result)
            elif result == _NO_STACK:
                machine = machine._replace(stack=np.empty((4 * len(machine.stack), 2), np.int64))
            elif result == _GAVE_UP:
                raise TooManyRetries
            else:
                if count := cursor["count"][0]:
                    yield Spans(*found[:, :count])
                if result == _DONE:
                    return
                found, cursor["count"] = np.empty_like(found), 0

    def _classify(self, code: int) -> None:
        with self._lock:
            for char in "" if self._masks[code] else page_text(code // PAGE):
                sets = sum(bit for chars, bit in self._bits.items() if contains(chars, char))
                self._masks[ord(char)] = _KNOWN | _MAY_START * self.nfa.may_start(char) | sets

    def _assemble(self) -> np.ndarray:
        """An instruction for each state. A fork has two ways, so a wider one becomes a chain."""
        states, program = list(self.nfa.states), []
        for test, after in states:  # which grows meanwhile
            first, other, *_ = *after, -1, -1
            if len(after) > 2:
                other = len(states)
                states.append(states[ACCEPT]._replace(after=after[1:]))
            if isinstance(test, str):
                program.append((_CHAR, ord(test), first, other))
            elif isinstance(test, CharSet):
                program.append((_SET, self._bits[test], first, other))
            elif isinstance(test, Look):
                op = _AFTER if test.behind else _BEFORE
                program.append((op, self._bits[test.chars], first, test.negated))
            else:
                program.append((_OPS[test] if test else _FORK, 0, first, other))
        return np.array(program, _INSTRUCTION)


@tight_kernel
def _search(cursor: np.ndarray, machine: _Machine, pieces: Pieces, found: Spans) -> int:
    r"""List matches until Python is needed, and resume from the cursor.

    `\d{1,3}(?=(?:\d{3})*\b)` finds "1" and "234" in "1234 a". As in the library, an empty match
    right after another match does not count.
    """
    at = cursor[0]
    while at["count"] < len(found.owners):
        first, end, index = pieces.starts[at["piece"]], pieces.ends[at["piece"]], at["index"]
        code, size = 0, 0
        while index < end:
            code, size = decode(pieces.data, index)
            if machine.masks[unsigned(code)] & (_KNOWN | _MAY_START) != _KNOWN:
                break
            index += size
        at["index"] = index
        if index == end:
            if at["piece"] + 1 == len(pieces.starts):
                return _DONE
            at["piece"], at["last_end"] = at["piece"] + 1, -1
            at["index"] = at["origin"] = pieces.starts[at["piece"]]
            continue
        if not machine.masks[unsigned(code)]:
            return _UNKNOWN - code
        stop = _match(machine, pieces.data, first, end, index, at["origin"])
        if stop < _NO_MATCH:
            return stop
        if stop > index or (stop == index > first and index != at["last_end"]):
            found.starts[at["count"]], found.ends[at["count"]] = index, stop
            found.owners[at["count"]] = at["piece"]
            at["count"] += 1
        at["index"] = stop if stop > index else index + size
        if stop != _NO_MATCH:
            # After an empty match the library searches once more from the same place.
            is_retried = stop == index != at["last_end"] and index != at["origin"]
            at["index"] = index if is_retried else at["index"]
            at["origin"], at["last_end"] = at["index"], stop
    return _FULL


@helper
def _match(
    machine: _Machine, data: np.ndarray, first: int, end: int, index: int, origin: int
) -> int:
    """Where the best match from `index` ends, in the piece from `first` to `end`."""
    program, masks, stack = machine.program, machine.masks, machine.stack
    state, depth, retries = machine.start, 0, 0
    while state != ACCEPT:
        now, passes = program[unsigned(state)], True
        op, operand, other = now["op"], now["operand"], now["other"]
        if op <= _AFTER:
            code, size, mask, place = -1, 0, 0, index
            if op == _AFTER:
                place = step_back(data, index) if index > first else end
            if place < end:
                code, size = decode(data, place)
                mask = masks[unsigned(code)]
                if not mask:
                    return _UNKNOWN - code
            passes = code == operand if op == _CHAR else mask & operand != 0
            if op <= _SET:
                index += size
            elif other:  # negated
                passes = not passes
        elif op == _SEARCH_START:
            passes = index == origin
        elif op == _END:  # forget the group's other ways to match
            depth -= 1
            while stack[depth, 0] >= 0:
                depth -= 1
            opener = program[-stack[depth, 0]]
            if opener["op"] == _AHEAD:
                state, index = opener["other"], stack[depth, 1]
                continue
            passes = opener["op"] == _ATOMIC
        elif op != _FORK or other >= 0:
            if depth == len(stack):
                return _NO_STACK
            stack[depth, 0], stack[depth, 1] = pick(op == _FORK, other, -state), index
            depth += 1
        state = now["next"]
        while not passes:
            if depth == 0 or retries > MAX_RETRIES:
                return _GAVE_UP if depth else _NO_MATCH
            depth, retries = depth - 1, retries + 1
            state, index = stack[depth, 0], stack[depth, 1]
            passes = state >= 0
            if not passes and program[-state]["op"] == _NOT_AHEAD:
                state, passes = program[-state]["other"], True
    return index
