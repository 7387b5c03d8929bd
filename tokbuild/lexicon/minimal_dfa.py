"""The minimal DFA for the union of some patterns, with no priority among them."""

import bisect
import re
from collections.abc import Iterator

from tokbuild.lexicon.ranges import END, Bounds, bounds_of, spell
from tokbuild.regex.parser import CharClass, Choice, Concat, Literal, Node, Repeat

_MAX_NFA_STATES = 5000
_MAX_DFA_STATES = 1000
_ACCEPT = 0
_FEW_BOUNDS = 16
# What tokenizers 1.0 may read otherwise, so that it is always written out as ranges.
_UNPORTABLE = re.compile(r"\[:|\(\?|--|~~")


class TooComplex(Exception):
    """The patterns need a larger DFA or regex than the limits allow."""


class MinimalDFA:
    """State 0 is the start. Bit n of a mask stands for the characters from `points[n]` on."""

    def __init__(self, patterns: list[Node]) -> None:
        # The NFA: a state either consumes a character of its label, or has epsilon transitions.
        self._labels: list[Bounds | None] = [None]
        self._targets: list[list[int]] = [[]]
        self._sources: dict[Bounds, str] = {}
        start = self._build(Choice(tuple(patterns)), _ACCEPT)
        self.points = sorted({0, END}.union(*filter(None, self._labels)))
        self.transitions: list[dict[int, int]] = []  # for each state, next state -> mask
        self.accepts: list[bool] = []
        self._determinize(start)
        self._minimize()

    def run(self, text: str) -> int | None:
        """The state after `text`, unless no pattern begins that way."""
        state = 0
        for char in text:
            bit = 1 << (bisect.bisect(self.points, ord(char)) - 1)
            for to, mask in self.transitions[state].items():
                if mask & bit:
                    state = to
                    break
            else:
                return None
        return state

    def spell(self, mask: int) -> str:
        r"""One of these characters, in the user's terms if those are shorter: `(?:(?!\d)\w)`."""
        spellings = [spell(self._bounds(mask))]
        named = {self._mask(bounds): source for bounds, source in self._sources.items()}
        for whole, source in named.items():
            if whole == mask:
                spellings.append(source)
            elif whole & mask == mask:
                # Not `&&`: inside brackets, Oniguruma's \w loses a few characters, such as ².
                rest = whole & ~mask
                removed: list[str] = []
                for other, name in named.items():
                    if other & rest and not other & mask:
                        rest, removed = rest & ~other, [*removed, name]
                removed += [spell(self._bounds(rest))] if rest else []
                spellings.append(f"(?:{''.join(f'(?!{name})' for name in removed)}{source})")
        return min(spellings, key=len)

    def _bounds(self, mask: int) -> Bounds:
        flips = mask ^ (mask << 1)
        return tuple(point for index, point in enumerate(self.points) if flips >> index & 1)

    def _mask(self, bounds: Bounds) -> int:
        bits = [1 << bisect.bisect_left(self.points, point) for point in bounds]
        return sum(bits[1::2]) - sum(bits[::2])

    def _nfa_state(self, label: Bounds | None, *targets: int) -> int:
        if len(self._labels) > _MAX_NFA_STATES:
            raise TooComplex
        self._labels.append(label)
        self._targets.append(list(targets))
        return len(self._labels) - 1

    def _build(self, node: Node, then: int) -> int:
        """Thompson's construction: the NFA state that matches `node` and then reaches `then`."""
        match node:
            case Literal(text):
                for code in map(ord, reversed(text)):
                    then = self._nfa_state((code, code + 1), then)
            case CharClass(source):
                if len(bounds_of(node)) > _FEW_BOUNDS and not _UNPORTABLE.search(source):
                    self._sources.setdefault(bounds_of(node), source)
                then = self._nfa_state(bounds_of(node), then)
            case Concat(parts):
                for part in reversed(parts):
                    then = self._build(part, then)
            case Choice(options):
                then = self._nfa_state(None, *(self._build(option, then) for option in options))
            case Repeat(body, low, high):
                end = then
                if high is None:
                    then = self._nfa_state(None, end)
                    self._targets[then].append(self._build(body, then))
                for _ in range((high or 0) - low):
                    then = self._nfa_state(None, end, self._build(body, then))
                for _ in range(low):
                    then = self._build(body, then)
        return then

    def _epsilon_closure(self, nfa_states: list[int]) -> frozenset[int]:
        seen, pending = set(nfa_states), list(nfa_states)
        while pending:
            if self._labels[state := pending.pop()] is None:
                pending += set(self._targets[state]) - seen
                seen.update(self._targets[state])
        return frozenset(state for state in seen if self._labels[state] or state == _ACCEPT)

    def _determinize(self, start: int) -> None:
        masks = {label: self._mask(label) for label in set(filter(None, self._labels))}
        states = [self._epsilon_closure([start])]
        numbers = {states[0]: 0}
        for nfa_states in states:
            outgoing: dict[int, list[int]] = {}
            for state in sorted(nfa_states):
                if label := self._labels[state]:
                    outgoing.setdefault(masks[label], []).extend(self._targets[state])
            transitions: dict[int, int] = {}
            for mask, reached in _disjoint(outgoing):
                after = self._epsilon_closure(reached)
                if numbers.setdefault(after, len(states)) == len(states):
                    states.append(after)
                transitions[numbers[after]] = transitions.get(numbers[after], 0) | mask
            if len(states) > _MAX_DFA_STATES:
                raise TooComplex
            self.transitions.append(transitions)
            self.accepts.append(_ACCEPT in nfa_states)

    def _minimize(self) -> None:
        """Moore's partition refinement: split blocks of states until each holds equivalent ones."""
        blocks, count = [0] * len(self.transitions), 0
        while True:
            found: dict[tuple[bool, tuple[tuple[int, int], ...]], int] = {}
            refined = []
            for accepts, transitions in zip(self.accepts, self.transitions, strict=True):
                merged: dict[int, int] = {}
                for to, mask in transitions.items():
                    merged[blocks[to]] = merged.get(blocks[to], 0) | mask
                behaviour = accepts, tuple(sorted(merged.items()))
                refined.append(found.setdefault(behaviour, len(found)))
            if len(found) == count:
                break
            blocks, count = refined, len(found)
        self.accepts = [accepts for accepts, _ in found]
        self.transitions = [dict(transitions) for _, transitions in found]


def _disjoint(outgoing: dict[int, list[int]]) -> Iterator[tuple[int, list[int]]]:
    """Cut overlapping masks into parts, each with the NFA states of the masks that hold it."""
    parts: list[tuple[int, list[int]]] = [(-1, [])]
    for mask, nfa_states in outgoing.items():
        inside = [(part & mask, known + nfa_states) for part, known in parts if part & mask]
        parts = inside + [(part & ~mask, known) for part, known in parts if part & ~mask]
    return (part for part in parts if part[1])
