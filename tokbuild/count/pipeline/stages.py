"""The few things that any step of a pipeline does to text, done to many pieces at once."""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Sequence

import numpy as np

from tokbuild.count.hash_table import Table
from tokbuild.count.pipeline.matcher import Matcher
from tokbuild.count.pipeline.pieces import OPENS, Edits, Pieces, Spans, rewrite
from tokbuild.count.pipeline.segments import GAP, MATCH, Rule, arrange
from tokbuild.regex.character_classes import SPACE, contains
from tokbuild.regex.parser import ANY, Choice, Concat, Look, Node, Repeat, Selected
from tokbuild.schema.pre_tokenizers import Behavior

Pairs = set[tuple[str, str]]


class Stage(ABC):
    @abstractmethod
    def apply(self, pieces: Pieces) -> Iterator[Pieces]:
        """What becomes of the pieces, of which there is at least one."""

    @abstractmethod
    def across(self, left: str, right: str) -> Pairs | None:
        """What may stand on the two sides of this point after the stage.

        No pairs if the stage always ends a piece there; None if a cut could change its result.
        """


def run(stages: Sequence[Stage], pieces: Pieces) -> Iterator[Pieces]:
    if not len(pieces.starts):
        return
    if not stages:
        yield pieces
        return
    for result in stages[0].apply(pieces):
        yield from run(stages[1:], result)


class Cut(Stage):
    """Split at a pattern, as the `Split` pre-tokenizer does."""

    def __init__(self, matcher: Matcher, behavior: Behavior, invert: bool = False) -> None:
        delimiter, other = (GAP, MATCH) if invert else (MATCH, GAP)
        joined = {
            "Contiguous": [(MATCH, MATCH)],
            "MergedWithPrevious": [(other, delimiter)],
            "MergedWithNext": [(delimiter, other)],
        }.get(behavior, [])
        keeps = 1 << other | (behavior != "Removed") << delimiter
        self._rule = Rule(keeps, sum(1 << 2 * first + second for first, second in joined))
        self._matcher = matcher
        self._unbroken = {*joined, (GAP, GAP)} if keeps >> GAP & 1 else set()

    def apply(self, pieces: Pieces) -> Iterator[Pieces]:
        return map(pieces.parts, arrange(pieces, self._matcher.matches(pieces), self._rule))

    def across(self, left: str, right: str) -> Pairs | None:
        if not (sides := self._matcher.sides(left, right)):
            return None
        firsts, seconds = sides
        is_unbroken = any(a in firsts and b in seconds for a, b in self._unbroken)
        return {(left, right)} if is_unbroken else set()


class Rewrite(Stage):
    """A stage that changes text and cuts none."""

    @abstractmethod
    def edits(self, pieces: Pieces) -> Iterator[Edits]: ...

    def apply(self, pieces: Pieces) -> Iterator[Pieces]:
        yield rewrite(pieces, self.edits(pieces))


class Substitute(Rewrite):
    """Put the same text in place of every match."""

    def __init__(self, matcher: Matcher, content: str) -> None:
        self._matcher, self._content = matcher, content

    def edits(self, pieces: Pieces) -> Iterator[Edits]:
        return (Edits.constant(spans, self._content) for spans in self._matcher.matches(pieces))

    def across(self, left: str, right: str) -> Pairs | None:
        if not (sides := self._matcher.sides(left, right)):
            return None
        lefts = {self._content[-1:] if segment == MATCH else left for segment in sides[0]}
        rights = {self._content[:1] if segment == MATCH else right for segment in sides[1]}
        if "" in lefts | rights:
            return None
        return {(first, second) for first in lefts for second in rights}


class Trim(Rewrite):
    """Remove the white space at one end of each stretch between added tokens."""

    def __init__(self, at_start: bool) -> None:
        spaces, self._at_start = Repeat(SPACE, 1), at_start
        start = (Look(ANY, behind=True, negated=True), spaces)
        end = (Look(SPACE, behind=True, negated=True), spaces, Look(ANY, negated=True))
        self._matcher = Matcher(Concat(start if at_start else end))

    def edits(self, pieces: Pieces) -> Iterator[Edits]:
        for spans in self._matcher.matches(pieces):
            if self._at_start:
                spans = spans.only(pieces.only(spans.owners).marked(OPENS))
            yield Edits.constant(spans, "")

    def across(self, left: str, right: str) -> Pairs | None:
        return None if contains(SPACE, left) else {(left, right)}


class Prefix(Rewrite):
    """Put text before the pieces that have a mark, or before all."""

    def __init__(self, text: str, mark: int = 0, unless_there: bool = True) -> None:
        self._text, self.mark, self._unless_there = text, mark, unless_there

    def edits(self, pieces: Pieces) -> Iterator[Edits]:
        owners = pieces.marked(self.mark) if self.mark else np.arange(len(pieces.starts))
        if self._unless_there:
            starts = pieces.starts[owners]
            differs = [
                pieces.data[starts + i] != byte for i, byte in enumerate(self._text.encode())
            ]
            owners = owners[np.any(differs, axis=0)]
        if len(owners):
            starts = pieces.starts[owners]
            yield Edits.constant(Spans(starts, starts, owners), self._text)

    def across(self, left: str, right: str) -> Pairs | None:
        return {(left, right)} if self.mark or right == self._text else None


class Translate(Rewrite):
    """Apply a function that looks at one character at a time, or at one small cluster.

    The function is called once for each distinct unit. `cluster` matches the units of several
    characters, each of which holds a `combining` one. A `stable` character's translation starts
    the same way whatever combines with it.
    """

    def __init__(
        self,
        function: Callable[[str], str],
        cluster: Node | None = None,
        combining: Selected | None = None,
        stable: Container[str] = (),
    ) -> None:
        self._function = functools.lru_cache(maxsize=1 << 17)(function)
        self._combining, self._stable = combining, stable
        changing = Selected(self._changing)
        self._matcher = Matcher(Choice((cluster, changing)) if cluster else changing)

    def edits(self, pieces: Pieces) -> Iterator[Edits]:
        for spans in self._matcher.matches(pieces):
            table = Table()
            choices = table.number(pieces.data, spans.starts, spans.ends)
            data, offsets, numbers = table.drain()
            units = Pieces(data, offsets[:-1], offsets[1:], numbers).only(np.argsort(numbers))
            old = units.texts()
            new = list(map(self._function, old))
            chosen = np.flatnonzero(np.array(list(map(operator.ne, old, new)))[choices])
            if len(chosen):
                texts = [text.encode(errors="surrogateescape") for text in new]
                yield Edits(spans.only(chosen), choices[chosen], Pieces.of(texts, units.counts))

    def _changing(self, page: str) -> list[str]:
        if self._function(spaced := " ".join(page)) == spaced:
            return []
        return [char for char in page if self._function(char) != char]

    def across(self, left: str, right: str) -> Pairs | None:
        if self._combining and (
            right not in self._stable
            or contains(self._combining, left)
            or contains(self._combining, right)
        ):
            return None
        before, after = self._function(left), self._function(right)
        return {(before[-1], after[0])} if before and after else None


class TranslateWhole(Translate):
    """Apply a function that may look at all of a piece."""

    def __init__(self, function: Callable[[str], str]) -> None:
        super().__init__(function)
        self._matcher = Matcher(Repeat(ANY, 1))

    def across(self, left: str, right: str) -> None:
        return None
