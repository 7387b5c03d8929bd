"""A pattern as an NFA, and what can be proved about it from two adjacent characters alone."""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from tokbuild.regex.character_classes import contains
from tokbuild.regex.parser import (
    Atomic,
    CharSet,
    Choice,
    Concat,
    Literal,
    Look,
    Lookahead,
    Node,
    Repeat,
    SearchStart,
    Unsupported,
    as_set,
    can_be_empty,
    listed,
)

ACCEPT = 0
MAX_STATES = 2_000_000
_MAX_SPELLED_OUT = 300
EDGE = ""  # stands for the character before the start of a text, or after its end


class Mark(Enum):
    """The states that only a backtracking engine can run. A group has a first state and a last."""

    ATOMIC = auto()  # leads into the body
    AHEAD = auto()  # leads into the body, and then to what follows if the body matched
    NOT_AHEAD = auto()  # or if it did not
    GROUP_END = auto()  # leads on only in an atomic group
    SEARCH_START = auto()


Test = str | CharSet | Look | Mark | None


class NFAState(NamedTuple):
    """Consume a character (`test` is it, or a set), pass a lookaround, or move on for free."""

    test: Test
    after: tuple[int, ...]  # the next states, highest priority first


class NFA:
    """Thompson's construction: `ab?` is a -> fork(b -> ACCEPT, ACCEPT)."""

    def __init__(self, tree: Node) -> None:
        self.states = [NFAState(None, ())]
        self.looped: set[int] = set()  # states of a repeat whose body is more than one character
        try:
            self.can_be_empty = can_be_empty(tree)
            self.start = self._add(None, self._build(tree, ACCEPT))  # no state leads back to it
        except RecursionError:
            raise Unsupported("groups nested this deep") from None
        self.successors: dict[str | CharSet, list[int]] = {}
        self.looks: set[Look] = set()
        for test, after in self.states:
            if isinstance(test, Look):
                self.looks.add(test)
            elif isinstance(test, str | CharSet):
                self.successors.setdefault(test, []).append(after[0])
        self.has_marks = any(isinstance(test, Mark) for test, _ in self.states)
        self.looks_behind = any(look.behind for look in self.looks)
        self._firsts = [s for s in self._closure([self.start], _never) if self.states[s].test]
        self.literals = {test for test in self.successors if isinstance(test, str)}
        taken = [test for test in self.successors if not isinstance(test, str)]
        self.sets = list(dict.fromkeys([*taken, *(look.chars for look in self.looks)]))

    def separates(self, left: str, right: str) -> bool:
        """Whether cutting any text between these two characters leaves its matches as they were.

        No match may go on from `left` to `right`, and no test may tell either from an edge.
        """
        states = {state for test in self._tests(left) for state in self.successors.get(test, ())}
        passes, passes_if_cut = _between(left, right), _between(left, EDGE)
        if self.may_contain(right) and self._consume(self._closure(states, passes), right):
            return False
        if self.has_marks or self.can_be_empty:
            return self._is_blind_to_cut(states, right, passes, passes_if_cut) and (
                self._is_blind_to_cut([self.start], right, passes, _between(EDGE, right))
            )
        if any(passes(look) != passes_if_cut(look) for look in self.looks) and any(
            (ACCEPT in self._closure([state], passes))
            != (ACCEPT in self._closure([state], passes_if_cut))
            for state in states
        ):
            return False
        if not self.looks_behind:
            return True
        whole, cut = (self._closure([self.start], _between(char, right)) for char in (left, EDGE))
        return self._consume(whole, right) == self._consume(cut, right)

    def _is_blind_to_cut(
        self, states: Iterable[int], right: str, *ways: Callable[[Look], bool]
    ) -> bool:
        """Whether these states, before `right`, fail anyway or meet no test that a cut changes."""
        reached = [state for passes in ways for state in self._closure(states, passes)]
        tests = [self.states[state].test for state in reached]
        if not (ACCEPT in reached or Mark.GROUP_END in tests or self._consume(reached, right)):
            return True
        looks = (test for test in tests if isinstance(test, Look))
        return Mark.SEARCH_START not in tests and all(ways[0](x) == ways[1](x) for x in looks)

    def always_matches(self, char: str) -> bool:
        """Whether a match starts at this character, whatever is around it."""
        if self.has_marks or self.can_be_empty:
            return False
        return ACCEPT in self._closure(self._consume(self._firsts, char), _never)

    def may_start(self, char: str) -> bool:
        """Whether a match, or an empty one, can start at this character."""
        return self._starts_blindly or bool(self._consume(self._openers, char))

    @cached_property
    def _openers(self) -> list[int]:
        return self._closure([self.start], lambda look: True)

    @cached_property
    def _starts_blindly(self) -> bool:
        """Whether it can match with no character read. A lookahead that must match reads one."""
        stack, seen = [self.start], set[int]()
        while stack:
            if (state := stack.pop()) not in seen:
                seen.add(state)
                test, after = self.states[state]
                if not after:
                    return True
                if not isinstance(test, str | CharSet):
                    stack += after[:1] if test is Mark.AHEAD else after
        return False

    def first_byte(self) -> int | None:
        """The byte with which every match starts, if there is one."""
        firsts = {
            test.encode(errors="surrogatepass")[0] if isinstance(test, str) else None
            for test, _ in map(self.states.__getitem__, self._firsts)
        }
        return firsts.pop() if len(firsts) == 1 and not self.looks_behind else None

    def may_contain(self, char: str) -> bool:
        """Whether this character can be part of a match."""
        return any(test in self.successors for test in self._tests(char))

    def _tests(self, char: str) -> set[str | CharSet]:
        return {char, *(chars for chars in self.sets if contains(chars, char))}

    def _closure(self, states: Iterable[int], passes: Callable[[Look], bool]) -> list[int]:
        """The epsilon closure, in order of priority. It takes any mark to pass."""
        seen: dict[int, None] = {}
        stack = list(states)[::-1]
        while stack:
            if (state := stack.pop()) not in seen:
                seen[state] = None
                test, after = self.states[state]
                if isinstance(test, Mark | None) or (isinstance(test, Look) and passes(test)):
                    stack += after[::-1]
        return list(seen)

    def _consume(self, states: list[int], char: str) -> list[int]:
        """Where these states lead on consuming `char`."""
        tests = self._tests(char)
        return [after[0] for test, after in map(self.states.__getitem__, states) if test in tests]

    def _add(self, test: Test, *after: int) -> int:
        if len(self.states) > MAX_STATES:
            raise Unsupported("a pattern this large")
        self.states.append(NFAState(test, after))
        return len(self.states) - 1

    def _build(self, node: Node, then: int) -> int:
        """Add the states of `node`, leading on to `then`, and return the first."""
        if isinstance(node, Literal):
            for char in reversed(node.text):
                then = self._add(char, then)
            return then
        if isinstance(node, Concat):
            for part in reversed(node.parts):
                then = self._build(part, then)
            return then
        if isinstance(node, Choice):
            return self._add(None, *[self._build(option, then) for option in node.options])
        if isinstance(node, Repeat):
            return self._build_repeat(node, then)
        if isinstance(node, Atomic):
            return self._add(Mark.ATOMIC, self._build(node.body, self._add(Mark.GROUP_END, then)))
        if isinstance(node, Lookahead):
            body = self._build(node.body, self._add(Mark.GROUP_END))
            return self._add(Mark.NOT_AHEAD if node.negated else Mark.AHEAD, body, then)
        if isinstance(node, SearchStart):
            return self._add(Mark.SEARCH_START, then)
        # A long list of words holds thousands of different classes. As sets they would be slow.
        if isinstance(node, Look):
            return then if self._only_guards(node, then) else self._add(node, then)
        if (ranges := listed(node)) and sum(map(len, ranges)) <= _MAX_SPELLED_OUT:
            chars = {chr(code) for codes in ranges for code in codes}
            return self._add(None, *[self._add(char, then) for char in sorted(chars)])
        return self._add(node, then)

    def _only_guards(self, look: Look, then: int) -> bool:
        """Whether what follows passes the test anyway, as in `(?=[ab])(?:ax|by)`."""
        if look.behind or look.negated or not (ranges := listed(look.chars)):
            return False
        firsts = map(self.states.__getitem__, self._closure([then], _never))
        return all(
            any(ord(test) in codes for codes in ranges) if isinstance(test, str) else False
            for test, after in firsts
            if test is not None or not after
        )

    def _build_repeat(self, node: Repeat, done: int) -> int:
        is_loop_of_set = node.high != 1 and isinstance(node.body, CharSet)
        build: Callable[..., int] = self._add if is_loop_of_set else self._build
        first_new, order = len(self.states), 1 if node.greedy else -1
        then, required = done, node.low
        if node.high is None:
            fork = self._add(None)
            body = build(node.body, fork)
            self.states[fork] = NFAState(None, (body, done)[::order])
            then, required = (body, required - 1) if required else (fork, 0)
        else:
            for _ in range(node.high - node.low):
                then = self._add(None, *(build(node.body, then), done)[::order])
        for _ in range(required):
            then = build(node.body, then)
        if node.high != 1 and not as_set(node.body):
            self.looped.update(range(first_new, len(self.states)))
        return then


def _between(left: str, right: str) -> Callable[[Look], bool]:
    def passes(look: Look) -> bool:
        char = left if look.behind else right
        return (char != EDGE and contains(look.chars, char)) != look.negated

    return passes


def _never(look: Look) -> bool:
    return False
