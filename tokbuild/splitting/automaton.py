"""A pattern as a table of moves, which is filled in as text asks for it.

A state is the list of steps that are still in the running, best first. Dropping those that rank
below an ACCEPT gives the match that a backtracking engine finds, without the backtracking.
"""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.splitting.characters import PAGE, members, page_of, page_text
from tokbuild.splitting.program import ACCEPT, Program
from tokbuild.splitting.syntax import Look, Node

# Kinds of character. Characters of one kind pass the same tests.
UNSEEN, AT_EDGE = 0, 1
# States. A search begins at START, or one character earlier at BEHIND if the pattern looks back.
UNKNOWN, DEAD, START, BEHIND = 0, 1, 2, 3

MAX_CELLS = 1 << 25

State = tuple[int, tuple[int, ...]]  # the kind of the previous character, and the steps


class Tables(NamedTuple):
    """Cells are only ever filled in, so one thread may read them while another writes."""

    kinds: NDArray[np.uint32]  # [code point]
    moves: NDArray[np.uint32]  # [state, kind]: 2 * the next state, + 1 if a match ends before it
    states: list[State]


class Automaton:
    def __init__(self, tree: Node) -> None:
        self.program = program = Program(tree)
        self.looks_behind = any(look.behind for look in program.looks)
        self.is_ambiguous = False  # a backtracking engine may need exponential time
        self._lock = threading.Lock()
        self._kind_of: dict[str | int, int] = {}  # by literal, or by the sets that hold it
        self._kind_count = AT_EDGE + 1
        self._held = dict.fromkeys(program.sets, 0)  # each set's kinds, as bits
        self._literals: dict[int, set[str]] = {}
        for char in program.literals:
            self._literals.setdefault(page_of(char), set()).add(char)
        self.tables = Tables(np.zeros(0x110000, np.uint32), np.zeros((16, 8), np.uint32), [])
        self._forget()
        for page in self._literals:
            self._meet(page)

    def kind(self, char: str) -> int:
        if self.tables.kinds[ord(char)] == UNSEEN:
            with self._lock:
                self._meet(page_of(char))
        return int(self.tables.kinds[ord(char)])

    def learn(self, stale: Tables, state: int, code: int) -> tuple[Tables, int]:
        """Fill in the move from a state on a code point. Returns the state's number from now on."""
        with self._lock:
            if self.tables.kinds[code] == UNSEEN:
                self._meet(code // PAGE)
            if len(self.tables.states) * self.tables.moves.shape[1] > MAX_CELLS:
                self._forget()
            if state > BEHIND and stale.states is not self.tables.states:
                state = self._number(stale.states[state])
            self._fill_row(state)
            return self.tables, state

    def _forget(self) -> None:
        start = (AT_EDGE, (self.program.start,))
        moves = np.zeros((16, self.tables.moves.shape[1]), np.uint32)
        self.tables = self.tables._replace(moves=moves, states=[start] * (BEHIND + 1))
        self._numbers: dict[State, int] = {}

    def _meet(self, page: int) -> None:
        """Give every character of a page its kind."""
        groups = {0: frozenset(page_text(page))}
        for bit, chars in enumerate(self._held):
            inside = members(chars, page)
            for sets, group in list(groups.items()) if inside else ():
                if common := group & inside:
                    groups[sets], groups[sets | 1 << bit] = group - common, common
        literals = self._literals.get(page, set())
        kinds = [UNSEEN] * PAGE
        for sets, group in groups.items():
            for char in group:
                key = char if char in literals else sets
                kinds[ord(char) % PAGE] = self._kind_of.get(key) or self._add_kind(key, sets)
        rows, width = self.tables.moves.shape
        if self._kind_count > width:
            # Whoever still reads the narrow table must never see a kind that it lacks.
            moves = np.pad(self.tables.moves, ((0, 0), (0, self._kind_count + 8 - width)))
            self.tables = self.tables._replace(kinds=self.tables.kinds.copy(), moves=moves)
        self.tables.kinds[page * PAGE : (page + 1) * PAGE] = kinds

    def _add_kind(self, key: str | int, sets: int) -> int:
        kind = self._kind_of[key] = self._kind_count
        self._kind_count += 1
        for bit, chars in enumerate(self._held):
            self._held[chars] |= (sets >> bit & 1) << kind
        return kind

    def _number(self, state: State) -> int:
        if state not in self._numbers:
            _, moves, states = self.tables
            if len(states) == len(moves):
                self.tables = self.tables._replace(moves=np.pad(moves, ((0, len(moves)), (0, 0))))
            self._numbers[state] = len(states)
            states.append(state)
        return self._numbers[state]

    def _fill_row(self, state: int) -> None:
        targets: dict[int, list[int]]
        if state == BEHIND:
            kinds = range(AT_EDGE + 1, self._kind_count)
            targets, accepting = {kind: [self.program.start] for kind in kinds}, 0
        else:
            targets, accepting = self._advance(*self.tables.states[state])
        row = [2 * DEAD + int(bit) for bit in f"{accepting:0{self._kind_count}b}"[::-1]]
        for kind, steps in targets.items():
            target = self._number((kind if self.looks_behind else AT_EDGE, tuple(steps)))
            row[kind] += 2 * (target - DEAD)
        row[UNSEEN] = UNKNOWN
        self.tables.moves[state, : len(row)] = row

    def _advance(self, previous: int, steps: tuple[int, ...]) -> tuple[dict[int, list[int]], int]:
        """For each kind of next character: the steps it leads to, and if a match ends before it.

        All kinds are followed at once, as the bits of a number.
        """
        every = (1 << self._kind_count) - 1
        targets: dict[int, list[int]] = {}
        visited: dict[int, int] = {}
        accepting, met_twice = 0, False
        waiting = [(step, every) for step in reversed(steps)]
        while waiting and accepting != every:
            step, kinds = waiting.pop()
            before = visited.get(step, 0)
            met_twice |= bool(kinds & before) and step in self.program.looped
            visited[step] = before | kinds
            if not (kinds := kinds & ~before & ~accepting):
                continue
            test, after = self.program.steps[step]
            if step == ACCEPT:
                accepting |= kinds
            elif test is None:
                waiting += [(option, kinds) for option in reversed(after)]
            elif isinstance(test, str):
                if kinds >> (kind := self._kind_of[test]) & 1:
                    targets.setdefault(kind, []).append(after[0])
            elif isinstance(test, Look):
                held = self._held[test.chars]
                passing = every * (held >> previous & 1) if test.behind else held
                waiting.append((after[0], kinds & (~passing if test.negated else passing)))
            else:
                for kind in _bits(kinds & self._held[test]):
                    targets.setdefault(kind, []).append(after[0])
        self.is_ambiguous |= met_twice and accepting != every
        return targets, accepting


def _bits(number: int) -> Iterator[int]:
    while number:
        yield (number & -number).bit_length() - 1
        number &= number - 1
