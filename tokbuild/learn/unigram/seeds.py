"""Unigram's seed pieces: the substrings that the corpus holds most often."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.jit import tight_kernel
from tokbuild.jit.intrinsics import prefetch
from tokbuild.learn.bpe.merge_kernels import BUCKET
from tokbuild.learn.bpe.pair_table import Records
from tokbuild.learn.layout import BLOCK_BITS, GAP, Cells, Layout, check_room

# A substring: its longest proper prefix in the same array, its length, one of its positions,
# and how often it occurs. Item 0 is the empty string.
PIECE = np.dtype(
    [("prefix", "u4"), ("length", "u4"), ("position", "u4"), ("size", "u4"), ("count", "i8")],
    align=True,
)

_AHEAD = 24  # the prefetch distance
_BYTES_PER_CELL = 20


class Substrings(NamedTuple):
    pieces: Records  # PIECE, shortest first
    longest: NDArray[np.uint32]  # [cells]: the longest piece that starts there; 0 at a gap
    order: NDArray[np.intp]  # the pieces by length and then by symbols, whatever the words' order


class _Scratch(NamedTuple):
    buckets: Records  # BUCKET[symbols], zero between groups
    touched: NDArray[np.uint32]  # the buckets in use
    following: Cells  # [positions]: the symbol after the piece at each position


def common_substrings(layout: Layout, max_length: int, threshold: int) -> Substrings:
    """Every character, and every longer substring that counts at least `threshold`.

    This is a radix sort of the suffixes, a character a round, which abandons rare groups.
    """
    cells = layout.cells
    check_room(len(cells), _BYTES_PER_CELL)
    symbols = int(cells.max()) + 1
    scratch = _Scratch(np.zeros(symbols, BUCKET), np.empty(symbols + 1, np.uint32), cells.copy())
    positions, spare = np.arange(len(cells), dtype=np.uint32), np.empty(len(cells) + 1, np.uint32)
    longest = np.zeros(len(cells), np.uint32)
    levels = [np.array([(0, 0, 0, len(cells), 0)], PIECE)]
    orders = [np.zeros(1, np.intp)]
    found = np.empty(min(len(cells), layout.total // threshold + symbols), PIECE)
    first = 0
    while len(level := levels[-1]):
        length = len(levels)
        least = 2**63 - 1 if length > max_length else 1 if length == 1 else threshold
        count = _refine(layout, level, first, least, positions, spare, found, longest, scratch)
        positions, spare = spare, positions
        levels.append(longer := found[:count].copy())
        ranks = np.argsort(orders[-1])[longer["prefix"] - first]
        first += len(level)
        orders.append(
            first + np.argsort(ranks * symbols + cells[longer["position"] + (length - 1)])
        )
    return Substrings(np.concatenate(levels), longest, np.concatenate(orders))


@tight_kernel
def _refine(
    layout: Layout,
    level: Records,
    first: int,
    threshold: int,
    positions: NDArray[np.uint32],
    sorted_positions: NDArray[np.uint32],
    found: Records,
    longest: NDArray[np.uint32],
    scratch: _Scratch,
) -> int:
    """Split the positions of each piece, `size` of them in a row, by the next character.

    "a" in "ab ab ac" at threshold 2 finds "ab", and is the longest piece at its third position.
    The pieces of `level` are numbered from `first`. Returns how many were found.
    """
    buckets, touched, following = scratch
    count = used = end = 0
    for number in range(len(level)):
        start, end, length = end, end + level[number]["size"], level[number]["length"]
        kinds = 0
        for entry in range(start, end):
            prefetch(layout.cells, positions[min(entry + _AHEAD, len(positions) - 1)] + length)
            symbol = following[entry] = layout.cells[positions[entry] + length]
            touched[kinds] = symbol
            kinds += buckets[symbol]["size"] == 0
            buckets[symbol]["size"] += 1
            buckets[symbol]["weight"] += layout.weights[positions[entry] >> BLOCK_BITS]
            buckets[symbol]["cursor"] = positions[entry]
        for symbol in touched[:kinds]:
            bucket = buckets[symbol]
            if symbol == GAP or bucket["weight"] < threshold:
                bucket["size"] = 0
                continue
            piece = found[count]
            piece["prefix"], piece["length"] = first + number, length + 1
            piece["position"], piece["size"] = bucket["cursor"], bucket["size"]
            piece["count"], bucket["cursor"] = bucket["weight"], used
            used += bucket["size"]
            count += 1
        for entry in range(start, end):
            bucket = buckets[following[entry]]
            if bucket["size"]:
                sorted_positions[bucket["cursor"]] = positions[entry]
                bucket["cursor"] += 1
            else:
                longest[positions[entry]] = first + number
        for symbol in touched[:kinds]:
            buckets[symbol]["weight"] = buckets[symbol]["size"] = 0
    return count
