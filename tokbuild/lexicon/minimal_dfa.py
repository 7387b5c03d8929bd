"""The smallest deterministic automaton for some patterns. It knows no order among them."""

import bisect
import re
from collections.abc import Iterator

from tokbuild.lexicon.ranges import END, Bounds, bounds_of, spell
from tokbuild.regex.parser import CharClass, Choice, Concat, Literal, Node, Repeat

_MAX_PLACES = 5000
_MAX_STATES = 1000
_DONE = 0
_FEW_BOUNDS = 16
# What tokenizers 1.0 may read otherwise, so that it is always written out as ranges.
_UNPORTABLE = re.compile(r"\[:|\(\?|--|~~")


class TooIntricate(Exception):
    """The patterns need a larger automaton or regex than the limits allow."""


class MinimalDFA:
    """State 0 is the start. Bit n of a mask stands for the characters from `points[n]` on."""

    def __init__(self, patterns: list[Node]) -> None:
        # A place in a pattern either takes a character of a set, or leads on to other places.
        self._takes: list[Bounds | None] = [None]
        self._leads: list[list[int]] = [[]]
        self._sources: dict[Bounds, str] = {}
        start = self._build(Choice(tuple(patterns)), _DONE)
        self.points = sorted({0, END}.union(*filter(None, self._takes)))
        self.moves: list[dict[int, int]] = []  # for each state, the mask that leads to each other
        self.accepts: list[bool] = []
        self._determinize(start)
        self._minimize()

    def run(self, text: str) -> int | None:
        """The state after `text`, unless no pattern begins that way."""
        state = 0
        for char in text:
            bit = 1 << (bisect.bisect(self.points, ord(char)) - 1)
            for to, mask in self.moves[state].items():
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

    def _place(self, takes: Bounds | None, *leads: int) -> int:
        if len(self._takes) > _MAX_PLACES:
            raise TooIntricate
        self._takes.append(takes)
        self._leads.append(list(leads))
        return len(self._takes) - 1

    def _build(self, node: Node, then: int) -> int:
        """The place from which `node` is matched, and `then` is reached."""
        match node:
            case Literal(text):
                for code in map(ord, reversed(text)):
                    then = self._place((code, code + 1), then)
            case CharClass(source):
                if len(bounds_of(node)) > _FEW_BOUNDS and not _UNPORTABLE.search(source):
                    self._sources.setdefault(bounds_of(node), source)
                then = self._place(bounds_of(node), then)
            case Concat(parts):
                for part in reversed(parts):
                    then = self._build(part, then)
            case Choice(options):
                then = self._place(None, *(self._build(option, then) for option in options))
            case Repeat(body, low, high):
                end = then
                if high is None:
                    then = self._place(None, end)
                    self._leads[then].append(self._build(body, then))
                for _ in range((high or 0) - low):
                    then = self._place(None, end, self._build(body, then))
                for _ in range(low):
                    then = self._build(body, then)
        return then

    def _closure(self, places: list[int]) -> frozenset[int]:
        seen, pending = set(places), list(places)
        while pending:
            if self._takes[place := pending.pop()] is None:
                pending += set(self._leads[place]) - seen
                seen.update(self._leads[place])
        return frozenset(place for place in seen if self._takes[place] or place == _DONE)

    def _determinize(self, start: int) -> None:
        masks = {takes: self._mask(takes) for takes in set(filter(None, self._takes))}
        states = [self._closure([start])]
        numbers = {states[0]: 0}
        for places in states:
            onward: dict[int, list[int]] = {}
            for place in sorted(places):
                if takes := self._takes[place]:
                    onward.setdefault(masks[takes], []).extend(self._leads[place])
            moves: dict[int, int] = {}
            for mask, reached in _disjoint(onward):
                after = self._closure(reached)
                if numbers.setdefault(after, len(states)) == len(states):
                    states.append(after)
                moves[numbers[after]] = moves.get(numbers[after], 0) | mask
            if len(states) > _MAX_STATES:
                raise TooIntricate
            self.moves.append(moves)
            self.accepts.append(_DONE in places)

    def _minimize(self) -> None:
        """Part the states into kinds until those of one kind behave alike."""
        kinds, count = [0] * len(self.moves), 0
        while True:
            found: dict[tuple[bool, tuple[tuple[int, int], ...]], int] = {}
            refined = []
            for accepts, moves in zip(self.accepts, self.moves, strict=True):
                merged: dict[int, int] = {}
                for to, mask in moves.items():
                    merged[kinds[to]] = merged.get(kinds[to], 0) | mask
                behaviour = accepts, tuple(sorted(merged.items()))
                refined.append(found.setdefault(behaviour, len(found)))
            if len(found) == count:
                break
            kinds, count = refined, len(found)
        self.accepts = [accepts for accepts, _ in found]
        self.moves = [dict(moves) for _, moves in found]


def _disjoint(onward: dict[int, list[int]]) -> Iterator[tuple[int, list[int]]]:
    """Cut overlapping masks into parts, each with the places of all the masks that hold it."""
    parts: list[tuple[int, list[int]]] = [(-1, [])]
    for mask, places in onward.items():
        inside = [(part & mask, known + places) for part, known in parts if part & mask]
        parts = inside + [(part & ~mask, known) for part, known in parts if part & ~mask]
    return (part for part in parts if part[1])
