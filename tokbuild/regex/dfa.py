"""A pattern as a table of moves, which is filled in as text asks for it.

A state is the list of steps that are still in the running, best first. Dropping those that rank
below an ACCEPT gives the match that a backtracking engine finds, without the backtracking.
"""

import mmap
import threading
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.regex.character_classes import PAGE, WHOLE_PAGE, mask_of, members, page_of
from tokbuild.regex.nfa import ACCEPT, Program
from tokbuild.regex.parser import Look, Node

Cells = NDArray[np.uint32]

# Columns. The others are kinds of character: characters of one kind pass the same tests.
UNSEEN, AT_EDGE, RARE_FROM, RARE_TO = range(4)
# A Japanese word list names thousands of characters. Past the first few they get no column, but
# this flag on the kind that they would otherwise have, and each row lists their moves apart.
RARE = 1 << 31
MAX_LITERAL_COLUMNS = 200

# A move is the place of the next state's row, times four, plus these flags.
ENDS = 1  # a match ends before this character, unless a longer one follows
BEGINS = 2  # a new search begins at this character; with ENDS, the last one's match is final
UNKNOWN, STUCK = 0, 2  # moves that lead nowhere: not worked out yet, and having read too far
# Rows. A text is entered at START, or in its middle one character early, at BEHIND.
START, BEHIND = 1, 2

MAX_CELLS = 1 << 25
_ROWS_AT_ONCE = 32


class State(NamedTuple):
    steps: tuple[int, ...]
    previous: int = AT_EDGE  # the last character's kind, if the pattern looks behind
    is_young: bool = False  # the search has read just one character


class Tables(NamedTuple):
    """Cells are only ever filled in, so one thread may read them while another writes."""

    kinds: Cells  # [code point]
    moves: Cells  # [row, column]
    rare: Cells  # [n, 2]: a code point and its move, in order from RARE_FROM to RARE_TO of a row
    states: list[State]  # [row]


class LazyDFA:
    tables: Tables

    def __init__(self, tree: Node) -> None:
        self.program = program = Program(tree)
        self.looks_behind = program.looks_behind
        self.is_ambiguous = False  # a backtracking engine may need exponential time
        self._lock = threading.Lock()
        self._kind_of: dict[str | int, int] = {}  # by literal, or by the sets that hold it
        self._kind_count = RARE_TO + 1
        self._held = dict.fromkeys(program.sets, 0)  # each set's kinds, as bits
        by_use = sorted(program.literals, key=lambda char: (-len(program.successors[char]), char))
        self._rare = set() if self.looks_behind else set(by_use[MAX_LITERAL_COLUMNS:])
        self._pages: set[int] = set()  # whose characters have their kinds
        by_page = groupby(sorted(program.literals), page_of)
        self._literals = {page: mask_of(chars) for page, chars in by_page}
        self._restart()
        for page in self._literals:
            self._meet(page)

    def likeness(self, char: str) -> int | str:
        """Something that is equal for characters which the pattern cannot tell apart."""
        if self.tables.kinds.item(ord(char)) == UNSEEN:
            with self._lock:
                self._meet(page_of(char))
        return char if char in self._rare else self.tables.kinds.item(ord(char))

    def learn(self, stale: Tables, place: int, code: int) -> tuple[Tables, int]:
        """Work out the move on `code` from the row at `place`. Returns that row's place now."""
        with self._lock:
            self._meet(code // PAGE)
            if len(self.tables.states) * self._width + 2 * self._rare_count > MAX_CELLS:
                self._restart()
            row = place // stale.moves.shape[1]
            if row != BEHIND:
                row = self._row_of(stale.states[row])
            if self.tables.moves[START, AT_EDGE] == UNKNOWN:
                self._fill(START)  # other rows fall back on its rare moves
            self._fill(row)
            for _ in range(_ROWS_AT_ONCE):  # to fill a row ahead costs less than to be asked for it
                if self._unfilled:
                    self._fill(self._unfilled.pop())
            return self.tables, row * self._width

    def _restart(self) -> None:
        """Forget all moves. Whoever still reads the old ones never sees a kind that they lack."""
        start, self._width = State((self.program.start,)), self._kind_count + 12
        moves, rare = np.zeros((16, self._width), np.uint32), np.zeros((16, 2), np.uint32)
        kinds = _untouched(0x110000)
        for page in self._pages:
            kinds[page * PAGE :][:PAGE] = self.tables.kinds[page * PAGE :][:PAGE]
        self.tables = Tables(kinds, moves, rare, [start] * (BEHIND + 1))
        self._rows, self._rare_count, self._unfilled = {start: START}, 0, list[int]()
        self._known_beginnings: dict[tuple[int, int], tuple[Cells, dict[str, int]]] = {}

    def _meet(self, page: int) -> None:
        """Give every character of a page its kind, unless that is done."""
        if page in self._pages:
            return
        groups = {0: WHOLE_PAGE}  # from the sets that hold them to characters, both as bits
        for bit, chars in enumerate(self._held):
            inside = members(chars, page)
            for sets, group in list(groups.items()) if inside else ():
                if common := group & inside:
                    groups[sets], groups[sets | 1 << bit] = group ^ common, common
        kinds, literals = np.empty(PAGE, np.uint32), self._literals.get(page, 0)
        largest_first = sorted(groups, key=lambda sets: -groups[sets].bit_count())
        for sets in filter(groups.get, largest_first):
            named = [chr(page * PAGE + at) for at in _bits(groups[sets] & literals)]
            if groups[sets] & ~literals or not self._rare.isdisjoint(named):
                plain = self._kind_of.get(sets) or self._add_kind(sets, sets)
                is_most = sets == largest_first[0]  # the others overwrite it
                kinds[slice(None) if is_most else list(_bits(groups[sets]))] = plain
            for char in named:
                is_rare = char in self._rare
                kind = self._kind_of[char] = plain if is_rare else self._add_kind(char, sets)
                kinds[ord(char) % PAGE] = kind | RARE * is_rare
        if self._kind_count > self._width:
            self._restart()
        self.tables.kinds[page * PAGE : (page + 1) * PAGE] = kinds
        self._pages.add(page)

    def _add_kind(self, key: str | int, sets: int) -> int:
        kind = self._kind_of[key] = self._kind_count
        self._kind_count += 1
        for bit, chars in enumerate(self._held):
            self._held[chars] |= (sets >> bit & 1) << kind
        return kind

    def _row_of(self, state: State) -> int:
        states = self.tables.states
        if (row := self._rows.setdefault(state, len(states))) == len(states):
            states.append(state)
            self._unfilled.append(row)
            if row == len(self.tables.moves):
                self.tables = self.tables._replace(moves=_longer(self.tables.moves, row))
        return row

    def _move_to(self, steps: Iterable[int], after: int | str, is_young: bool = False) -> int:
        state = State(tuple(steps), int(after) if self.looks_behind else AT_EDGE, is_young)
        return self._row_of(state) * self._width * 4

    def _fill(self, row: int) -> None:
        steps, previous, is_young = self.tables.states[row]
        moves, rare = self._beginnings(previous)
        if row == BEHIND:
            moves = np.array([self._move_to(steps, kind) for kind in range(self._kind_count)])
        elif steps != (self.program.start,):
            # Where a search is over without having read too far, the same move begins the next.
            targets, accepting = self._advance(steps, previous)
            beginnings, rare = moves, {}
            moves = beginnings.copy()
            if not is_young:
                moves.fill(STUCK)
            ending = slice(None) if accepting.bit_count() == len(moves) else list(_bits(accepting))
            if accepting:
                moves[ending] = beginnings[ending] | ENDS
            for key, after in targets.items():
                move = self._move_to(after, key)
                if isinstance(key, str):
                    rare[key] = move | accepting >> self._kind_of[key] & ENDS
                else:
                    moves[key] = move | accepting >> key & ENDS
        if rare and not self.tables.moves[row, RARE_TO]:
            self._list_rare(row, rare)
        self.tables.moves[row, AT_EDGE] = moves[AT_EDGE]
        self.tables.moves[row, RARE_TO + 1 : len(moves)] = moves[RARE_TO + 1 :]

    def _list_rare(self, row: int, moves: dict[str, int]) -> None:
        first, last = self._rare_count, self._rare_count + len(moves)
        if last > len(self.tables.rare):
            rare = _longer(self.tables.rare, last)  # so the old `moves` must not name these
            self.tables = self.tables._replace(rare=rare, moves=self.tables.moves.copy())
        self.tables.rare[first:last] = sorted((ord(char), move) for char, move in moves.items())
        self.tables.moves[row, RARE_FROM : RARE_TO + 1] = first, last
        self._rare_count = last

    def _beginnings(self, previous: int) -> tuple[Cells, dict[str, int]]:
        """The first moves of a search. Where no match can start, it begins over again."""
        if (key := (previous, self._kind_count)) not in self._known_beginnings:
            start = (self.program.start,)
            targets, _ = self._advance(start, previous)
            moves = {
                on: self._move_to(targets.get(on, start), on, is_young=on in targets) | BEGINS
                for on in [*range(self._kind_count), *targets]
            }
            self._known_beginnings[key] = (
                np.array([moves[kind] for kind in range(self._kind_count)], np.uint32),
                {on: move for on, move in moves.items() if isinstance(on, str)},
            )
        return self._known_beginnings[key]

    def _advance(
        self, steps: tuple[int, ...], previous: int
    ) -> tuple[dict[int | str, list[int]], int]:
        """The steps that each kind or rare character leads to, and before which a match ends.

        All kinds are followed at once, as the bits of a number.
        """
        every = (1 << self._kind_count) - 1
        targets: dict[int | str, list[int]] = {}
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
                    key = test if test in self._rare else kind
                    targets.setdefault(key, targets.get(kind, []).copy()).append(after[0])
            elif isinstance(test, Look):
                held = self._held[test.chars]
                passing = every * (held >> previous & 1) if test.behind else held
                waiting.append((after[0], kinds & (~passing if test.negated else passing)))
            else:
                kinds &= self._held[test]
                keys: list[int | str] = [*_bits(kinds)]
                keys += [c for c in targets if isinstance(c, str) and kinds >> self._kind_of[c] & 1]
                for key in keys:
                    targets.setdefault(key, []).append(after[0])
        self.is_ambiguous |= met_twice and accepting != every
        return targets, accepting


def _untouched(size: int) -> Cells:
    """Zeros that take memory only where they are written. numpy's own come in pages of 2 MB."""
    return np.frombuffer(mmap.mmap(-1, 4 * size, access=mmap.ACCESS_COPY), np.uint32)


def _longer(cells: Cells, more: int) -> Cells:
    longer = np.zeros((len(cells) + more, cells.shape[1]), np.uint32)
    longer[: len(cells)] = cells
    return longer


def _bits(number: int) -> Iterator[int]:
    while number:
        yield (number & -number).bit_length() - 1
        number &= number - 1
