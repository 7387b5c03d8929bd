"""A pattern as a lazy DFA: a transition table that is filled in as the text needs it.

A DFA state is a list of NFA states in order of priority. Dropping those that rank below an ACCEPT
gives the match that a backtracking engine finds (leftmost-first), without the backtracking.
"""

import mmap
import threading
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.regex.character_classes import PAGE, WHOLE_PAGE, mask_of, members, page_of
from tokbuild.regex.nfa import ACCEPT, NFA
from tokbuild.regex.parser import CharSet, Look

Cells = NDArray[np.uint32]

# Columns. The others are equivalence classes: the pattern cannot tell their members apart.
UNSEEN, AT_EDGE, RARE_FROM, RARE_TO = range(4)
# A Japanese word list names thousands of characters. Past the first few they get no column, but
# this flag on the class that they would otherwise have, and each row lists their transitions apart.
RARE = 1 << 31
MAX_LITERAL_COLUMNS = 200

# A transition is the offset of the next state's row, times four, plus these flags.
ENDS = 1  # a match ends before this character, unless a longer one follows
BEGINS = 2  # a new search begins at this character; with ENDS, the last one's match is final
UNKNOWN, DEAD = 0, 2  # not computed yet; and no match can go on
# Rows. A text is entered at START, or in its middle one character early, at BEHIND.
START, BEHIND = 1, 2

MAX_CELLS = 1 << 25
_ROWS_AT_ONCE = 32


class DFAState(NamedTuple):
    nfa_states: tuple[int, ...]
    previous: int = AT_EDGE  # the last character's class, if the pattern looks behind
    is_first: bool = False  # the search has read just one character


class Tables(NamedTuple):
    """Cells are only ever filled in, so one thread may read them while another writes."""

    classes: Cells  # [code point]
    transitions: Cells  # [row, column]
    rare: Cells  # [n, 2]: a code point and its transition, sorted in RARE_FROM:RARE_TO of a row
    states: list[DFAState]  # [row]


class LazyDFA:
    tables: Tables

    def __init__(self, nfa: NFA) -> None:
        """The NFA has no marks, and no empty match."""
        self.nfa = nfa
        self.looks_behind = nfa.looks_behind
        self.is_ambiguous = False  # a backtracking engine may need exponential time
        self._lock = threading.Lock()
        self._class_of: dict[str | int, int] = {}  # by literal, or by the sets that hold it
        self._class_count = RARE_TO + 1
        self._classes_in = dict.fromkeys(nfa.sets, 0)  # each set's classes, as bits
        by_use = sorted(nfa.literals, key=lambda char: (-len(nfa.successors[char]), char))
        self._rare = set() if self.looks_behind else set(by_use[MAX_LITERAL_COLUMNS:])
        self._pages: set[int] = set()  # whose characters have their classes
        by_page = groupby(sorted(nfa.literals), page_of)
        self._literals = {page: mask_of(chars) for page, chars in by_page}
        self._restart()
        for page in self._literals:
            self._classify(page)

    def class_key(self, char: str) -> int | str:
        """Something that is equal for characters which the pattern cannot tell apart."""
        if self.tables.classes.item(ord(char)) == UNSEEN:
            with self._lock:
                self._classify(page_of(char))
        return char if char in self._rare else self.tables.classes.item(ord(char))

    def expand(self, stale: Tables, offset: int, code: int) -> tuple[Tables, int]:
        """Compute the transition on `code` from the row at `offset`. Returns its offset now."""
        with self._lock:
            self._classify(code // PAGE)
            if len(self.tables.states) * self._width + 2 * self._rare_count > MAX_CELLS:
                self._restart()
            row = offset // stale.transitions.shape[1]
            if row != BEHIND:
                row = self._row_of(stale.states[row])
            if self.tables.transitions[START, AT_EDGE] == UNKNOWN:
                self._fill(START)  # other rows fall back on its rare transitions
            self._fill(row)
            for _ in range(_ROWS_AT_ONCE):  # to fill a row ahead costs less than to be asked for it
                if self._unfilled:
                    self._fill(self._unfilled.pop())
            return self.tables, row * self._width

    def _restart(self) -> None:
        """Forget all transitions. A thread that reads the old ones sees no class that they lack."""
        start, self._width = DFAState((self.nfa.start,)), self._class_count + 12
        transitions, rare = np.zeros((16, self._width), np.uint32), np.zeros((16, 2), np.uint32)
        classes = _untouched(0x110000)
        for page in self._pages:
            classes[page * PAGE :][:PAGE] = self.tables.classes[page * PAGE :][:PAGE]
        self.tables = Tables(classes, transitions, rare, [start] * (BEHIND + 1))
        self._rows, self._rare_count, self._unfilled = {start: START}, 0, list[int]()
        self._known_firsts: dict[tuple[int, int], tuple[Cells, dict[str, int]]] = {}

    def _classify(self, page: int) -> None:
        """Give every character of a page its class, unless that is done."""
        if page in self._pages:
            return
        groups = {0: WHOLE_PAGE}  # from the sets that hold them to characters, both as bits
        for bit, chars in enumerate(self._classes_in):
            inside = members(chars, page)
            for sets, group in list(groups.items()) if inside else ():
                if common := group & inside:
                    groups[sets], groups[sets | 1 << bit] = group ^ common, common
        classes, literals = np.empty(PAGE, np.uint32), self._literals.get(page, 0)
        largest_first = sorted(groups, key=lambda sets: -groups[sets].bit_count())
        for sets in filter(groups.get, largest_first):
            named = [chr(page * PAGE + at) for at in _bits(groups[sets] & literals)]
            if groups[sets] & ~literals or not self._rare.isdisjoint(named):
                plain = self._class_of.get(sets) or self._add_class(sets, sets)
                is_most = sets == largest_first[0]  # the others overwrite it
                classes[slice(None) if is_most else list(_bits(groups[sets]))] = plain
            for char in named:
                is_rare = char in self._rare
                class_id = self._class_of[char] = plain if is_rare else self._add_class(char, sets)
                classes[ord(char) % PAGE] = class_id | RARE * is_rare
        if self._class_count > self._width:
            self._restart()
        self.tables.classes[page * PAGE : (page + 1) * PAGE] = classes
        self._pages.add(page)

    def _add_class(self, key: str | int, sets: int) -> int:
        class_id = self._class_of[key] = self._class_count
        self._class_count += 1
        for bit, chars in enumerate(self._classes_in):
            self._classes_in[chars] |= (sets >> bit & 1) << class_id
        return class_id

    def _row_of(self, state: DFAState) -> int:
        states = self.tables.states
        if (row := self._rows.setdefault(state, len(states))) == len(states):
            states.append(state)
            self._unfilled.append(row)
            if row == len(self.tables.transitions):
                self.tables = self.tables._replace(
                    transitions=_longer(self.tables.transitions, row)
                )
        return row

    def _transition_to(
        self, nfa_states: Iterable[int], after: int | str, is_first: bool = False
    ) -> int:
        state = DFAState(tuple(nfa_states), int(after) if self.looks_behind else AT_EDGE, is_first)
        return self._row_of(state) * self._width * 4

    def _fill(self, row: int) -> None:
        nfa_states, previous, is_first = self.tables.states[row]
        transitions, rare = self._first_transitions(previous)
        if row == BEHIND:
            transitions = np.array(
                [self._transition_to(nfa_states, class_id) for class_id in range(self._class_count)]
            )
        elif nfa_states != (self.nfa.start,):
            # Where a search ends without having read too far, one transition begins the next.
            targets, accepting = self._advance(nfa_states, previous)
            firsts, rare = transitions, {}
            transitions = firsts.copy()
            if not is_first:
                transitions.fill(DEAD)
            ending = (
                slice(None) if accepting.bit_count() == len(transitions) else list(_bits(accepting))
            )
            if accepting:
                transitions[ending] = firsts[ending] | ENDS
            for key, after in targets.items():
                transition = self._transition_to(after, key)
                if isinstance(key, str):
                    rare[key] = transition | accepting >> self._class_of[key] & ENDS
                else:
                    transitions[key] = transition | accepting >> key & ENDS
        if rare and not self.tables.transitions[row, RARE_TO]:
            self._list_rare(row, rare)
        self.tables.transitions[row, AT_EDGE] = transitions[AT_EDGE]
        self.tables.transitions[row, RARE_TO + 1 : len(transitions)] = transitions[RARE_TO + 1 :]

    def _list_rare(self, row: int, transitions: dict[str, int]) -> None:
        first, last = self._rare_count, self._rare_count + len(transitions)
        if last > len(self.tables.rare):
            rare = _longer(self.tables.rare, last)  # so the old `transitions` must not name these
            self.tables = self.tables._replace(
                rare=rare, transitions=self.tables.transitions.copy()
            )
        self.tables.rare[first:last] = sorted(
            (ord(char), transition) for char, transition in transitions.items()
        )
        self.tables.transitions[row, RARE_FROM : RARE_TO + 1] = first, last
        self._rare_count = last

    def _first_transitions(self, previous: int) -> tuple[Cells, dict[str, int]]:
        """The first transitions of a search. Where no match can start, it begins over again."""
        if (key := (previous, self._class_count)) not in self._known_firsts:
            start = (self.nfa.start,)
            targets, _ = self._advance(start, previous)
            transitions = {
                on: self._transition_to(targets.get(on, start), on, is_first=on in targets) | BEGINS
                for on in [*range(self._class_count), *targets]
            }
            self._known_firsts[key] = (
                np.array(
                    [transitions[class_id] for class_id in range(self._class_count)], np.uint32
                ),
                {on: transition for on, transition in transitions.items() if isinstance(on, str)},
            )
        return self._known_firsts[key]

    def _advance(
        self, nfa_states: tuple[int, ...], previous: int
    ) -> tuple[dict[int | str, list[int]], int]:
        """Where each class or rare character leads, and before which a match ends.

        All classes are followed at once, as the bits of a number.
        """
        every = (1 << self._class_count) - 1
        targets: dict[int | str, list[int]] = {}
        visited: dict[int, int] = {}
        accepting, met_twice = 0, False
        stack = [(nfa_state, every) for nfa_state in reversed(nfa_states)]
        while stack and accepting != every:
            nfa_state, classes = stack.pop()
            before = visited.get(nfa_state, 0)
            met_twice |= bool(classes & before) and nfa_state in self.nfa.looped
            visited[nfa_state] = before | classes
            if not (classes := classes & ~before & ~accepting):
                continue
            test, after = self.nfa.states[nfa_state]
            if nfa_state == ACCEPT:
                accepting |= classes
            elif test is None:
                stack += [(option, classes) for option in reversed(after)]
            elif isinstance(test, str):
                if classes >> (class_id := self._class_of[test]) & 1:
                    key = test if test in self._rare else class_id
                    targets.setdefault(key, targets.get(class_id, []).copy()).append(after[0])
            elif isinstance(test, Look):
                inside = self._classes_in[test.chars]
                passing = every * (inside >> previous & 1) if test.behind else inside
                stack.append((after[0], classes & (~passing if test.negated else passing)))
            elif isinstance(test, CharSet):
                classes &= self._classes_in[test]
                keys: list[int | str] = [*_bits(classes)]
                keys += [
                    c for c in targets if isinstance(c, str) and classes >> self._class_of[c] & 1
                ]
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
