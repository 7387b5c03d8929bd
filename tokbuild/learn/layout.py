"""Words laid end to end in one array, which the merge loop rewrites in place."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.count.words import WordCounts
from tokbuild.diagnostics import TokbuildError
from tokbuild.jit import helper, tight_kernel
from tokbuild.system import memory
from tokbuild.system.threads import side_by_side

Cells = NDArray[np.int16] | NDArray[np.int32]

GAP = 0  # a cell that no pair crosses: the end of a word, or an unknown character
BLOCK_BITS = 7  # 128 cells share a weight
MAX_CELLS = 2**30
_INT16_MAX = np.iinfo(np.int16).max
_MIN_SHARD = 2**15
_MAX_SHARDS = 8
_BYTES_PER_CELL = 12  # the cell itself and the merge loop's lists
_LESS_TEXT = "set `trainer.min_word_count: 2`, or `max_bytes` on the largest sources"

# The bits of a UTF-8 byte that belong to the code point, by the byte's high half.
_PAYLOAD = np.repeat([0x7F, 0x3F, 0x1F, 0x0F, 0x07], [8, 4, 2, 1, 1])


class Sequences(NamedTuple):
    """Words as numbers: bytes, code points or token ids."""

    symbols: NDArray[np.uint8] | NDArray[np.int32]  # the words end to end
    offsets: NDArray[np.int64]  # [words + 1]
    counts: NDArray[np.int64]  # [words]; a word that counts 0 is left out

    @classmethod
    def of(cls, words: WordCounts, threads: int = 1) -> "Sequences":
        """The bytes of byte-level words, and the code points of any others."""
        raw = cls(words.data, words.offsets, words.counts)
        if words.byte_level:
            return raw
        parts = raw.shards(threads)
        firsts = np.cumsum([0, *side_by_side(_count_characters, parts)]).tolist()
        points, offsets = np.empty(firsts.pop(), np.int32), np.zeros_like(words.offsets)
        ends = np.split(offsets[1:], np.cumsum([len(part.counts) for part in parts])[:-1])
        side_by_side(partial(_decode, points), parts, firsts, ends)
        return cls(points, offsets, words.counts)

    def at_least(self, count: int) -> "Sequences":
        """Without the words that count less."""
        return self._replace(counts=self.counts * (self.counts >= count)) if count else self

    def shards(self, threads: int) -> list["Sequences"]:
        """The words in shards, one for each thread. All share the same `symbols`."""
        count = min(threads, _MAX_SHARDS, 1 + len(self.counts) // _MIN_SHARD)
        bounds = pairwise(len(self.counts) * number // count for number in range(count + 1))
        return [
            Sequences(self.symbols, self.offsets[a : b + 1], self.counts[a:b]) for a, b in bounds
        ]


def symbol_counts(words: Sequences, size: int = 0, threads: int = 1) -> NDArray[np.int64]:
    """How often each symbol occurs in the corpus: for at least `size` symbols, without -1."""
    parts, size = words.shards(threads), max(size, int(words.symbols.max(initial=0)) + 1)
    totals = np.zeros((len(parts), size + 1), np.int64)  # the last takes the -1s
    side_by_side(_count_symbols, parts, list(totals))
    return np.asarray(totals.sum(axis=0)[:size])


class Layout(NamedTuple):
    """A token's first cell holds its id + 1. If it has more cells, all of them are negative, and
    the second and the last hold minus its length, which leads to both neighbours.

    With a=0, b=1 and abb=2, the word "abba" goes from [1, 2, 2, 1, GAP] to [3, -3, -3, 1, GAP].
    """

    cells: Cells
    weights: NDArray[np.int64]  # [blocks]: the count of every word in the block
    total: int  # how many cells the corpus would take with every word repeated


def lay_out(
    words: Sequences,
    ids: NDArray[np.int32] | None = None,
    threads: int = 1,
    tokens: int = MAX_CELLS,
) -> Layout:
    """Place words of equal count together, so that a position tells its weight.

    `ids[form, symbol]` is a symbol's token, or -1 for none. The form is 1 if the symbol continues
    a word, plus 2 if it ends one. The last column stands for all higher symbols too.
    Without `ids`, the symbols are tokens (or -1) already.
    `tokens` is how many there will be in the end.
    """
    if ids is None:
        same = np.append(np.arange(words.symbols.max(initial=0) + 1), -1)
        ids = np.tile(same.astype(np.int32), (4, 1))
    parts = words.shards(threads)
    weights = _distinct(np.concatenate(side_by_side(_distinct, [part.counts for part in parts])))
    groups, by_part = zip(*side_by_side(partial(_group, weights), parts), strict=True)
    sizes = np.sum(by_part, axis=0)
    # One block of gaps at either end lets the loop look past any word.
    blocks = np.concatenate(([1], -(-sizes >> BLOCK_BITS), [1]))
    ends = np.cumsum(blocks) << BLOCK_BITS
    check_room(int(ends[-1]), _BYTES_PER_CELL)
    # Merging is bound by memory access, so the cells are as small as they can be.
    is_small = tokens <= _INT16_MAX and np.diff(words.offsets).max(initial=0) <= _INT16_MAX
    cells = np.zeros(ends[-1], np.int16 if is_small else np.int32)
    cursors = np.cumsum([ends[:-2], *by_part[:-1]], axis=0)
    side_by_side(partial(_place, cells, ids), parts, groups, list(cursors))
    return Layout(cells, np.repeat(np.pad(weights, 1), blocks), int(sizes @ weights))


def _distinct(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.unique(counts, return_counts=True)[0]  # by sorting, which beats hashing


def _group(
    weights: NDArray[np.int64], words: Sequences
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Each word's index among the weights, and the cells that each weight needs."""
    groups = np.searchsorted(weights, words.counts)
    sizes = np.bincount(groups, np.diff(words.offsets) + 1, len(weights)).astype(np.int64)
    return groups, sizes * (weights > 0)


def _count_characters(words: Sequences) -> int:
    text = words.symbols[words.offsets[0] : words.offsets[-1]]
    return int(np.count_nonzero(text.view(np.int8) >= -0x40))  # all but 0x80 to 0xBF


def check_room(cells: int, bytes_each: int) -> None:
    if cells > MAX_CELLS:
        raise TokbuildError.of(
            f"the distinct words hold {cells:,} characters, and the limit is {MAX_CELLS:,}",
            _LESS_TEXT,
            ("corpus",),
        )
    memory.require(cells * bytes_each, "learning from the distinct words", _LESS_TEXT)


@helper
def after(cells: Cells, start: int) -> int:
    """Where the next token starts."""
    return start + max(1, -int(cells[np.uintp(start + 1)]))


@helper
def before(cells: Cells, start: int) -> int:
    """Where the previous token starts."""
    return start - max(1, -int(cells[np.uintp(start - 1)]))


@tight_kernel
def _place(
    cells: Cells,
    ids: NDArray[np.int32],
    words: Sequences,
    groups: NDArray[np.intp],
    cursors: NDArray[np.int64],
) -> None:
    """Write each word, and a gap, at the cursor of its group."""
    highest = np.uintp(ids.shape[1] - 1)  # also the column of -1, which as unsigned is huge
    for word in range(len(groups)):
        if words.counts[word] == 0:
            continue
        first, last = words.offsets[word], words.offsets[word + 1] - 1
        at = cursors[groups[word]]
        for index in range(first, last + 1):
            form = (index > first) + 2 * (index == last)
            symbol = min(np.uintp(words.symbols[np.uintp(index)]), highest)
            cells[np.uintp(at)] = ids[form, symbol] + 1
            at += 1
        cursors[groups[word]] = at + 1


@tight_kernel
def _decode(
    points: NDArray[np.int32], words: Sequences, count: int, ends: NDArray[np.int64]
) -> None:
    """Decode valid UTF-8 into `points`, after the `count` that are there: "aé", "b" end at 2, 3."""
    point = 0
    for word in range(len(ends)):
        for byte in words.symbols[words.offsets[word] : words.offsets[word + 1]]:
            is_first = byte & 0xC0 != 0x80
            count += is_first
            point = (0 if is_first else point << 6) | byte & _PAYLOAD[byte >> 4]
            points[np.uintp(count - 1)] = point
        ends[word] = count


@tight_kernel
def _count_symbols(words: Sequences, totals: NDArray[np.int64]) -> None:
    for word in range(len(words.counts)):
        for symbol in words.symbols[words.offsets[word] : words.offsets[word + 1]]:
            totals[symbol] += words.counts[word]


def token_counts(layout: Layout, size: int) -> NDArray[np.int64]:
    """How often each of `size` tokens occurs in the corpus, as the layout now stands."""
    totals = np.zeros(size + 1, np.int64)
    _count_cells(layout, totals)
    return totals[1:]


@tight_kernel
def _count_cells(layout: Layout, totals: NDArray[np.int64]) -> None:
    for position in range(len(layout.cells)):
        if layout.cells[position] > GAP:
            totals[layout.cells[position]] += layout.weights[position >> BLOCK_BITS]
