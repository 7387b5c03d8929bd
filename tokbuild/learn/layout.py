"""Words laid end to end in one array, which the merge loop rewrites in place."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.count import memory
from tokbuild.count.words import WordCounts
from tokbuild.diagnostics import TokbuildError
from tokbuild.kernels import helper, tight_kernel

GAP = 0  # a cell that no pair crosses: the end of a word, or an unknown character
BLOCK_BITS = 7  # 128 cells share a weight
MAX_CELLS = 2**30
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
    def of(cls, words: WordCounts) -> "Sequences":
        """The bytes of byte-level words, and the code points of any others."""
        if words.byte_level:
            return cls(words.data, words.offsets, words.counts)
        code_points, offsets = np.empty(len(words.data), np.int32), np.zeros_like(words.offsets)
        _decode(words.data, words.offsets, code_points, offsets)
        return cls(code_points[: offsets[-1]], offsets, words.counts)


class Layout(NamedTuple):
    """A token's first cell holds its id + 1. If it has more cells, all of them are negative, and
    the second and the last hold minus its length, which leads to both neighbours.

    With a=0, b=1 and abb=2, the word "abba" goes from [1, 2, 2, 1, GAP] to [3, -3, -3, 1, GAP].
    """

    cells: NDArray[np.int32]
    weights: NDArray[np.int64]  # [blocks]: the count of every word in the block
    total: int  # how many cells the corpus would take with every word repeated


def lay_out(words: Sequences, ids: NDArray[np.int32] | None = None) -> Layout:
    """Place words of equal count together, so that a position tells its weight.

    `ids[form, symbol]` is a symbol's token, or -1 for none. The form is 1 if the symbol continues
    a word, plus 2 if it ends one. Without `ids`, the symbols are tokens (or -1) already.
    """
    if ids is None:
        same = np.append(np.arange(words.symbols.max(initial=0) + 1), -1)
        ids = np.tile(same.astype(np.int32), (4, 1))
    weights = np.unique(words.counts, return_counts=True)[0]  # by sorting, which beats hashing
    groups = np.searchsorted(weights, words.counts)
    sizes = np.bincount(groups, np.diff(words.offsets) + 1).astype(np.int64)
    sizes[weights == 0] = 0
    # One block of gaps at either end lets the loop look past any word.
    blocks = np.concatenate(([1], -(-sizes >> BLOCK_BITS), [1]))
    ends = np.cumsum(blocks) << BLOCK_BITS
    check_room(int(ends[-1]), _BYTES_PER_CELL)
    cells = np.zeros(ends[-1], np.int32)
    _place(words, ids, groups, ends, cells)
    return Layout(cells, np.repeat(np.pad(weights, 1), blocks), int(sizes @ weights))


def check_room(cells: int, bytes_each: int) -> None:
    if cells > MAX_CELLS:
        raise TokbuildError.of(
            f"the distinct words hold {cells:,} characters, and the limit is {MAX_CELLS:,}",
            _LESS_TEXT,
            ("corpus",),
        )
    memory.require(cells * bytes_each, "learning from the distinct words", _LESS_TEXT)


@helper
def after(cells: NDArray[np.int32], start: int) -> int:
    """Where the next token starts."""
    return start + max(1, -int(cells[np.uintp(start + 1)]))


@helper
def before(cells: NDArray[np.int32], start: int) -> int:
    """Where the previous token starts."""
    return start - max(1, -int(cells[np.uintp(start - 1)]))


@tight_kernel
def _place(
    words: Sequences,
    ids: NDArray[np.int32],
    groups: NDArray[np.intp],
    cursors: NDArray[np.int64],
    cells: NDArray[np.int32],
) -> None:
    """Write each word, and a gap, at the cursor of its group."""
    for word in range(len(groups)):
        if words.counts[word] == 0:
            continue
        first, last = words.offsets[word], words.offsets[word + 1] - 1
        at = cursors[groups[word]]
        for index in range(first, last + 1):
            form = (index > first) + 2 * (index == last)
            cells[np.uintp(at)] = ids[form, words.symbols[np.uintp(index)]] + 1
            at += 1
        cursors[groups[word]] = at + 1


@tight_kernel
def _decode(
    data: NDArray[np.uint8],
    byte_offsets: NDArray[np.int64],
    code_points: NDArray[np.int32],
    offsets: NDArray[np.int64],
) -> None:
    """Decode valid UTF-8 and move its offsets: "aé", "b" at bytes [0, 3, 4] -> [0, 2, 3]."""
    count = point = 0
    for word in range(1, len(offsets)):
        for byte in data[byte_offsets[word - 1] : byte_offsets[word]]:
            is_first = byte & 0xC0 != 0x80
            count += is_first
            point = (0 if is_first else point << 6) | byte & _PAYLOAD[byte >> 4]
            code_points[np.uintp(count - 1)] = point
        offsets[word] = count
