"""A lexicon's patterns, rewritten so that the first match is the longest.

A regex engine takes the first option that works, so `a|ab` finds `a` in `ab`. A regex that is read
off a DFA has at most one branch that fits each character. So it goes as far as it can,
and backtracks to the last position where a pattern ended: `ab?`.
"""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from tokenizers import Regex

from tokbuild.diagnostics import Diagnostic, TokbuildError, collecting, library_errors, refuse
from tokbuild.lexicon.minimal_dfa import MinimalDFA, TooComplex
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


class _Fragment(NamedTuple):
    regex: str
    nesting: int = 0


_EMPTY = _Fragment("")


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
            self._converter = _DFAToRegex(trees)
        except TooComplex:
            raise _too_complex(sources, trees) from None
        self.regex = self._converter.tails[0]
        if sources and not self.regex:
            message = "the patterns match no text"
            raise TokbuildError.of(message, "check their classes", ("patterns",))
        self._optional = [tail and f"(?:{tail})?" for tail in self._converter.tails]

    def after(self, word: str) -> str | None:
        """A regex for the longest continuation of `word`; None if a pattern matches all of it."""
        dfa = self._converter.dfa
        state = dfa.run(word)
        if state is None:
            return ""
        return None if dfa.accepts[state] else self._optional[state]

    def continuations(self, text: str) -> list[str]:
        """Regexes for all that can follow `text` to make a longer match."""
        converter = self._converter
        state = converter.dfa.run(text)
        transitions = {} if state is None else converter.dfa.transitions[state]
        return [converter.spell(mask) + converter.tails[to] for to, mask in transitions.items()]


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
    """The constructs whose meaning depends on context or on the order of backtracking."""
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


def _too_complex(sources: list[str], trees: list[Node]) -> TokbuildError:
    help = "use `+` in place of long counted repeats, and list fixed text under `words`"
    for index, tree in enumerate(trees):
        try:
            _DFAToRegex([tree])
        except TooComplex:
            message = f"`{sources[index]}` is too intricate to rewrite for the longest match"
            return TokbuildError.of(message, help, ("patterns", index))
    message = "together, the patterns are too intricate to rewrite for the longest match"
    return TokbuildError.of(message, help, ("patterns",))


class _DFAToRegex:
    """`tails` has, for each non-accepting state, the regex that leads on to acceptance."""

    def __init__(self, trees: list[Node]) -> None:
        self.dfa = MinimalDFA(trees)
        self.spell = functools.cache(self.dfa.spell)
        self._fragments: dict[tuple[int, int | None, frozenset[int]], _Fragment | None] = {}
        self._reach = [self._reachable(state) for state in range(len(self.dfa.transitions))]
        self.tails = [
            "" if accepts else (self._from(state, None, frozenset()) or _EMPTY).regex
            for state, accepts in enumerate(self.dfa.accepts)
        ]

    def _reachable(self, start: int) -> set[int]:
        seen, pending = {start}, [start]
        while pending:
            new = self.dfa.transitions[pending.pop()].keys() - seen
            seen |= new
            pending += new
        return seen

    def _from(self, state: int, goal: int | None, visited: frozenset[int]) -> _Fragment | None:
        """Every path from `state` to `goal`, or else to an accepting state, that avoids `visited`.

        That is any number of loops back to `state`, and then one path that never returns.
        """
        key = state, goal, visited & self._reach[state]
        if key not in self._fragments:
            if len(visited) > _MAX_PATH or len(self._fragments) > _MAX_WORK:
                raise TooComplex
            loops = self._branches(state, state, visited | {state})
            exits = self._branches(state, goal, visited | {state})
            may_end = goal is None and self.dfa.accepts[state]
            parts = [_group(loops, "*"), _group(exits, "?" * may_end)]
            whole = _Fragment(parts[0].regex + parts[1].regex, max(part.nesting for part in parts))
            if whole.nesting > MAX_NESTING or len(whole.regex) > _MAX_LENGTH:
                raise TooComplex
            self._fragments[key] = whole if exits or may_end else None
        return self._fragments[key]

    def _branches(
        self, state: int, goal: int | None, visited: frozenset[int]
    ) -> list[tuple[str, _Fragment]]:
        """Each path from `state`, as its first character and the rest."""
        branches = []
        for to, mask in self.dfa.transitions[state].items():
            if to == goal:
                branches.append((self.spell(mask), _EMPTY))
                continue
            is_open = to not in visited and (goal is None or goal in self._reach[to])
            if is_open and (rest := self._from(to, goal, visited)):
                branches.append((self.spell(mask), rest))
        return branches


def _group(branches: list[tuple[str, _Fragment]], repeat: str) -> _Fragment:
    """A choice among branches, in as few groups as will do: `(?:a(?:a)?)?` is `a{0,2}`."""
    if not branches:
        return _EMPTY
    (first, rest), *others = branches
    options = "|".join(
        f"{char}+{then.regex[len(char) + 1 :]}"
        if then.regex.startswith(char + "*")
        else char + then.regex
        for char, then in branches
    )
    if not others and not (repeat and rest.regex):
        return _Fragment(options + repeat, rest.nesting)
    more = rest.regex.startswith(first) and _AT_MOST.fullmatch(rest.regex, len(first))
    if more and not others and repeat == "?":
        return _Fragment(f"{first}{{0,{int(more[1] or 1) + 1}}}")
    return _Fragment(f"(?:{options}){repeat}", 1 + max(then.nesting for _, then in branches))
