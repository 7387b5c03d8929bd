"""Many pieces of text at once, which is how distinct chunks go through a pipeline."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tokbuild.corpus.block import PADDING, Block
from tokbuild.count.hash_table import Table
from tokbuild.count.utf8 import Bytes, Numbers, copy, room_for
from tokbuild.jit import tight_kernel

# Marks, for the steps that care where a piece stood in its document.
OPENS = 1  # it starts the document or follows an added token
ORIGIN = 2  # it starts with the document's first character
DOUBT = 4  # a step rewrote that character, and only the library knows what now stands for it

_CHARACTER_SIZE = np.repeat([1, 2, 3, 4], [0xC0, 0x20, 0x10, 0x10])  # by first byte


class Spans(NamedTuple):
    """Parts of pieces, in order."""

    starts: Numbers
    ends: Numbers
    owners: Numbers  # the number of the piece that each lies in

    def only(self, chosen: Numbers) -> "Spans":
        return Spans(*(column[chosen] for column in self))


class Pieces(NamedTuple):
    """Piece i is data[starts[i]:ends[i]], and the corpus holds it counts[i] times."""

    data: Bytes
    starts: Numbers
    ends: Numbers
    counts: Numbers
    marks: Bytes = np.empty(0, np.uint8)  # empty if no step needs them

    @classmethod
    def of(cls, texts: Sequence[bytes], counts: Iterable[int]) -> "Pieces":
        block = Block.of_bytes(texts)
        offsets = np.asarray(block.offsets)
        return cls(block.array(), offsets[:-1], offsets[1:], np.fromiter(counts, np.int64))

    def texts(self) -> list[str]:
        view = self.data.data
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [str(view[start:end], "utf-8") for start, end in spans]

    def marked(self, mark: int) -> Numbers:
        """The numbers of the pieces that have this mark."""
        return np.flatnonzero(self.marks & mark)

    def only(self, chosen: Numbers | slice) -> "Pieces":
        marks = self.marks[chosen] if len(self.marks) else self.marks
        return Pieces(self.data, self.starts[chosen], self.ends[chosen], self.counts[chosen], marks)

    def distinct(self) -> "Pieces":
        """Each text once, with the sum of its counts, and no marks."""
        (table := Table()).add(*self[:4])
        data, offsets, counts = table.drain()
        return Pieces(data, offsets[:-1], offsets[1:], counts)

    def batches(self, size: int) -> Iterator["Pieces"]:
        """The pieces in runs that lie within about `size` bytes."""
        first = 0
        while first < len(self.starts):
            last = int(np.searchsorted(self.starts, self.starts[first] + size))
            yield self.only(slice(first, last))
            first = last

    def parts(self, spans: Spans, later_mark: int = 0) -> "Pieces":
        """The spans as pieces of their own. Those that do not start a piece get `later_mark`."""
        if len(marks := self.marks):
            marks = marks[spans.owners]
            is_first = spans.starts == self.starts[spans.owners]
            marks = np.where(is_first, marks, marks & DOUBT | later_mark)
        return Pieces(self.data, spans.starts, spans.ends, self.counts.take(spans.owners), marks)


class Edits(NamedTuple):
    """Span i is to be replaced by piece number choices[i] of `replacements`."""

    spans: Spans
    choices: Numbers
    replacements: Pieces

    @classmethod
    def constant(cls, spans: Spans, text: str) -> "Edits":
        return cls(spans, np.zeros_like(spans.starts), Pieces.of([text.encode()], [1]))


def rewrite(pieces: Pieces, batches: Iterable[Edits]) -> Pieces:
    """The pieces with these edits made. Those that become empty are dropped."""
    size, count = int((pieces.ends - pieces.starts).sum()), len(pieces.starts)
    output, offsets = np.empty(0, np.uint8), np.zeros(count + 1, np.int64)
    cursor = np.array([0, pieces.starts[0], 0])
    marks = pieces.marks.copy()

    for edits in batches:
        new = edits.replacements
        size += int((new.ends - new.starts).take(edits.choices).sum())
        if size + PADDING > len(output):
            output, written = room_for(2 * size), output[: cursor[2]]
            output[: len(written)] = written
        _splice(cursor, pieces, edits, output, offsets)
        if len(marks):
            moved = _moved_starts(pieces, edits)
            marks[moved[marks[moved] & ORIGIN > 0]] |= DOUBT
    if not len(output):
        return pieces
    end, last = pieces.ends[-1:], np.array([count - 1])
    _splice(cursor, pieces, Edits.constant(Spans(end, end, last), ""), output, offsets)
    offsets[count] = cursor[2]
    result = Pieces(output, offsets[:-1], offsets[1:], pieces.counts, marks)
    is_kept = result.starts < result.ends
    return result if is_kept.all() else result.only(np.flatnonzero(is_kept))


def _moved_starts(pieces: Pieces, edits: Edits) -> Numbers:
    """The pieces whose first character is edited, other than into one other character."""
    (starts, ends, owners), new = edits.spans, edits.replacements
    at_start = np.flatnonzero(starts == pieces.starts[owners])
    was_one = _is_one_character(pieces.data, starts[at_start], ends[at_start])
    is_one = _is_one_character(new.data, new.starts, new.ends)[edits.choices[at_start]]
    moved: Numbers = owners[at_start[~(was_one & is_one)]]
    return moved


def _is_one_character(data: Bytes, starts: Numbers, ends: Numbers) -> np.ndarray:
    return np.asarray(_CHARACTER_SIZE[data[starts]] == ends - starts)


@tight_kernel
def _splice(cursor: Numbers, old: Pieces, edits: Edits, output: Bytes, offsets: Numbers) -> None:
    """Copy the pieces to `output` as far as the last span, with each span replaced.

    "a b", "c", "d e" with "_" for each space give "a_bcd_" and the offsets 0, 3, 4. The cursor
    holds the piece, the place in `data` and the place in `output` where the next call goes on.
    """
    spans, choices, new = edits
    piece, position, at = cursor[0], cursor[1], cursor[2]
    for span in range(len(choices)):
        while piece < spans.owners[span]:
            at = copy(output, at, old.data, position, old.ends[piece])
            piece += 1
            offsets[piece], position = at, old.starts[piece]
        at = copy(output, at, old.data, position, spans.starts[span])
        at = copy(output, at, new.data, new.starts[choices[span]], new.ends[choices[span]])
        position = spans.ends[span]
    cursor[0], cursor[1], cursor[2] = piece, position, at
