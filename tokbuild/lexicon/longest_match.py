"""A lexicon's patterns, rewritten so that the first match is the longest.

A regex engine takes the first option that works, so `a|ab` finds `a` in `ab`. A regex that is read
off a deterministic automaton has at most one way on at each character. It goes as far as it can,
and falls back to the last place where a pattern ended: `ab?`.
"""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from tokenizers import Regex

from tokbuild.diagnostics import Diagnostic, TokbuildError, collecting, library_errors, refuse
from tokbuild.lexicon.minimal_dfa import MinimalDFA, TooIntricate
from tokbuild.regex.parser import (
    Choice,
    Concat,
    Look,
    Node,
    Repeat,
    Unsupported,
    can_be_empty,
    parse,
)

MAX_NESTING = 24
_MAX_LENGTH = 1 << 20
_MAX_PATH = 150
_MAX_WORK = 20_000
_AT_MOST = re.compile(r"\?|\{0,(\d+)\}")
_SUBSET = "keep to text, classes, groups, `|`, `?`, `*`, `+` and `{m,n}`; or use a `Split` step"


class _Written(NamedTuple):
    regex: str
    nesting: int = 0


_NOTHING = _Written("")


class Patterns:
    """`regex` finds the longest match of any of the `sources`."""

    def __init__(self, sources: list[str]) -> None:
        self.sources = sources
        trees, faults = [], list[Diagnostic]()
        for index, source in enumerate(sources):
            with collecting(faults, ("patterns", index)):
                trees.append(_parse(source))
        refuse(faults)
        try:
            self._writer = _Writer(trees)
        except TooIntricate:
            raise _too_intricate(sources, trees) from None
        self.regex = self._writer.tails[0]
        if sources and not self.regex:
            raise TokbuildError.of(
                "the patterns match no text", "check their classes", ("patterns",)
            )
        self._optional = [tail and f"(?:{tail})?" for tail in self._writer.tails]

    def after(self, word: str) -> str | None:
        """A regex for the longest way to go on from `word`; None if a pattern matches all of it."""
        automaton = self._writer.automaton
        state = automaton.run(word)
        if state is None:
            return ""
        return None if automaton.accepts[state] else self._optional[state]


def _parse(source: str) -> Node:
    with library_errors(f"`{source}` is not a valid pattern", "the syntax is Oniguruma's"):
        Regex(source)
    try:
        tree = parse(source)
        if construct := next(_order_dependent(tree), None):
            raise Unsupported(construct)
    except Unsupported as error:
        message = f"a Lexicon cannot use {error}, as in `{source}`"
        raise TokbuildError.of(message, _SUBSET) from None
    if can_be_empty(tree):
        message = f"`{source}` matches the empty text"
        raise TokbuildError.of(message, "make it take at least one character: `+`, not `*`")
    if source.endswith("\n") or "\b" in source:
        message = f"`{source}` ends in a line break or holds a backspace"
        raise TokbuildError.of(message, "write it in single quotes, with `\\n` for a line break")
    return tree


def _order_dependent(node: Node) -> Iterator[str]:
    """The parts whose meaning is more than a set of texts, which has a longest member."""
    match node:
        case Look():
            yield "an anchor, a look ahead or behind, or a possessive repeat"
        case Repeat(greedy=False):
            yield "a lazy repeat"
        case Repeat(body):
            yield from _order_dependent(body)
        case Concat(parts) | Choice(parts):
            for part in parts:
                yield from _order_dependent(part)


def _too_intricate(sources: list[str], trees: list[Node]) -> TokbuildError:
    help = "use `+` in place of long counted repeats, and list fixed text under `words`"
    for index, tree in enumerate(trees):
        try:
            _Writer([tree])
        except TooIntricate:
            message = f"`{sources[index]}` is too intricate to rewrite for the longest match"
            return TokbuildError.of(message, help, ("patterns", index))
    message = "together, the patterns are too intricate to rewrite for the longest match"
    return TokbuildError.of(message, help, ("patterns",))


class _Writer:
    """`tails` has the regex that goes on from each state in which no pattern ends."""

    def __init__(self, trees: list[Node]) -> None:
        self.automaton = MinimalDFA(trees)
        self._spell = functools.cache(self.automaton.spell)
        self._written: dict[tuple[int, int | None, frozenset[int]], _Written | None] = {}
        self._reach = [self._reachable(state) for state in range(len(self.automaton.moves))]
        self.tails = [
            "" if accepts else (self._from(state, None, frozenset()) or _NOTHING).regex
            for state, accepts in enumerate(self.automaton.accepts)
        ]

    def _reachable(self, start: int) -> set[int]:
        seen, pending = {start}, [start]
        while pending:
            new = self.automaton.moves[pending.pop()].keys() - seen
            seen |= new
            pending += new
        return seen

    def _from(self, state: int, goal: int | None, passed: frozenset[int]) -> _Written | None:
        """Every way from `state` to `goal`, or else to a pattern's end, that avoids `passed`.

        That is any number of rounds back to `state`, and then one way that never returns.
        """
        key = state, goal, passed & self._reach[state]
        if key not in self._written:
            if len(passed) > _MAX_PATH or len(self._written) > _MAX_WORK:
                raise TooIntricate
            rounds = self._steps(state, state, passed | {state})
            exits = self._steps(state, goal, passed | {state})
            may_end = goal is None and self.automaton.accepts[state]
            parts = [_group(rounds, "*"), _group(exits, "?" * may_end)]
            whole = _Written(parts[0].regex + parts[1].regex, max(part.nesting for part in parts))
            if whole.nesting > MAX_NESTING or len(whole.regex) > _MAX_LENGTH:
                raise TooIntricate
            self._written[key] = whole if exits or may_end else None
        return self._written[key]

    def _steps(
        self, state: int, goal: int | None, passed: frozenset[int]
    ) -> list[tuple[str, _Written]]:
        """Each way on from `state`, as its first character and the rest."""
        steps = []
        for to, mask in self.automaton.moves[state].items():
            if to == goal:
                steps.append((self._spell(mask), _NOTHING))
                continue
            is_open = to not in passed and (goal is None or goal in self._reach[to])
            if is_open and (rest := self._from(to, goal, passed)):
                steps.append((self._spell(mask), rest))
        return steps


def _group(steps: list[tuple[str, _Written]], repeat: str) -> _Written:
    """A choice among steps, in as few groups as will do: `(?:a(?:a)?)?` is `a{0,2}`."""
    if not steps:
        return _NOTHING
    (first, rest), *others = steps
    options = "|".join(
        f"{char}+{then.regex[len(char) + 1 :]}"
        if then.regex.startswith(char + "*")
        else char + then.regex
        for char, then in steps
    )
    if not others and not (repeat and rest.regex):
        return _Written(options + repeat, rest.nesting)
    more = rest.regex.startswith(first) and _AT_MOST.fullmatch(rest.regex, len(first))
    if more and not others and repeat == "?":
        return _Written(f"{first}{{0,{int(more[1] or 1) + 1}}}")
    return _Written(f"(?:{options}){repeat}", 1 + max(then.nesting for _, then in steps))
