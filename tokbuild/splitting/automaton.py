"""A pattern as a table of moves, which is filled in as text asks for it.

A state is the list of steps that are still in the running, best first. Dropping those that rank
below an ACCEPT gives the match that a backtracking engine finds, without the backtracking.
"""

import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.splitting.characters import PAGE, members, page_of, page_text
from tokbuild.splitting.program import ACCEPT, Program
from tokbuild.splitting.syntax import Look, Node

# Kinds of character. Characters of one kind pass the same tests.
UNSEEN, AT_EDGE = 0, 1
# A move is the place of the next state's row, times four, plus these flags.
ENDS = 1  # a match ends before this character, unless a longer one follows
BEGINS = 2  # a new search begins at this character; with ENDS, the last one's match is final
UNKNOWN, STUCK = 0, 2  # moves that lead nowhere: not worked out yet, and having read too far
# Rows. A text is entered at START, or in its middle one character early, at BEHIND.
START, BEHIND = 1, 2

MAX_CELLS = 1 << 25


class State(NamedTuple):
    steps: tuple[int, ...]
    previous: int = AT_EDGE  # the last character's kind, if the pattern looks behind
    is_young: bool = False  # the search has read just one character


class Tables(NamedTuple):
    """Cells are only ever filled in, so one thread may read them while another writes."""

    kinds: NDArray[np.uint32]  # [code point]
    moves: NDArray[np.uint32]  # [row, kind]
    states: list[State]  # [row]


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
        self._restart(np.zeros(0x110000, np.uint32))
        for page in self._literals:
            self._meet(page)

    def kind(self, char: str) -> int:
        if self.tables.kinds[ord(char)] == UNSEEN:
            with self._lock:
                self._meet(page_of(char))
        return int(self.tables.kinds[ord(char)])

    def learn(self, stale: Tables, place: int, code: int) -> tuple[Tables, int]:
        """Work out the move on `code` from the row at `place`. Returns that row's place now."""
        with self._lock:
            if self.tables.kinds[code] == UNSEEN:
                self._meet(code // PAGE)
            if len(self.tables.states) * self._width > MAX_CELLS:
                self._restart(self.tables.kinds)
            row = place // stale.moves.shape[1]
            if row != BEHIND:
                row = self._row_of(stale.states[row])
            self._fill(row)
            return self.tables, row * self._width

    def _restart(self, kinds: NDArray[np.uint32]) -> None:
        """Forget all moves. Whoever still reads the old ones never sees a kind that they lack."""
        start, self._width = State((self.program.start,)), self._kind_count * 5 // 4 + 16
        moves = np.zeros((16, self._width), np.uint32)
        self.tables = Tables(kinds.copy(), moves, [start] * (BEHIND + 1))
        self._rows = {start: START}
        self._known_beginnings: dict[tuple[int, int], list[int]] = {}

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
        if self._kind_count > self._width:
            self._restart(self.tables.kinds)
        self.tables.kinds[page * PAGE : (page + 1) * PAGE] = kinds

    def _add_kind(self, key: str | int, sets: int) -> int:
        kind = self._kind_of[key] = self._kind_count
        self._kind_count += 1
        for bit, chars in enumerate(self._held):
            self._held[chars] |= (sets >> bit & 1) << kind
        return kind

    def _row_of(self, state: State) -> int:
        if state not in self._rows:
            _, moves, states = self.tables
            if len(states) == len(moves):
                self.tables = self.tables._replace(moves=np.pad(moves, ((0, len(moves)), (0, 0))))
            self._rows[state] = len(states)
            states.append(state)
        return self._rows[state]

    def _move_to(self, kind: int, steps: Iterable[int], is_young: bool = False) -> int:
        state = State(tuple(steps), kind if self.looks_behind else AT_EDGE, is_young)
        return self._row_of(state) * self._width * 4

    def _fill(self, row: int) -> None:
        steps, previous, is_young = self.tables.states[row]
        if row == BEHIND:
            moves = [self._move_to(kind, steps) for kind in range(self._kind_count)]
        elif steps == (self.program.start,):
            moves = self._beginnings(previous)
        else:
            # Where a search is over without having read too far, the same move begins the next.
            targets, accepting = self._advance(previous, steps)
            moves = self._beginnings(previous) if is_young else [STUCK] * self._kind_count
            if accepting:
                beginnings = self._beginnings(previous)
                for kind in _bits(accepting):
                    moves[kind] = beginnings[kind] | ENDS
            for kind, after in targets.items():
                moves[kind] = self._move_to(kind, after) | moves[kind] & ENDS
        moves[UNSEEN] = UNKNOWN
        self.tables.moves[row, : len(moves)] = moves

    def _beginnings(self, previous: int) -> list[int]:
        """The first move of a search, for each kind. If nothing starts so, it begins again."""
        key = (previous, self._kind_count)
        if key not in self._known_beginnings:
            start = (self.program.start,)
            targets, _ = self._advance(previous, start)
            self._known_beginnings[key] = [
                self._move_to(kind, targets.get(kind, start), kind in targets) | BEGINS
                for kind in range(self._kind_count)
            ]
        return self._known_beginnings[key].copy()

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
