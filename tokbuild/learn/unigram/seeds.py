"""Unigram's starting pieces: the substrings that the corpus holds most often."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.jit import tight_kernel
from tokbuild.jit.intrinsics import prefetch
from tokbuild.learn.bpe.merge_kernels import TALLY
from tokbuild.learn.bpe.pairs import Records
from tokbuild.learn.layout import BLOCK_BITS, GAP, Cells, Layout, check_room

# A substring: its longest proper prefix in the same array, its length, one place where it starts,
# and how often it occurs. Item 0 is the empty string.
PIECE = np.dtype(
    [("shorter", "u4"), ("length", "u4"), ("place", "u4"), ("size", "u4"), ("count", "i8")],
    align=True,
)

_AHEAD = 24
_BYTES_PER_CELL = 20


class Substrings(NamedTuple):
    pieces: Records  # PIECE, shortest first
    longest: NDArray[np.uint32]  # [cells]: the longest piece that starts there; 0 at a gap
    order: NDArray[np.intp]  # the pieces by length and then by symbols, whatever the words' order


class _Scratch(NamedTuple):
    tallies: Records  # TALLY[symbols], zero between groups
    touched: NDArray[np.uint32]  # the tallies in use
    following: Cells  # [places]: the symbol after the piece at each place


def common_substrings(layout: Layout, max_length: int, floor: int) -> Substrings:
    """Every character, and every longer substring that counts at least `floor`.

    This is a radix sort of the suffixes, a character a round, which abandons rare groups.
    """
    cells = layout.cells
    check_room(len(cells), _BYTES_PER_CELL)
    symbols = int(cells.max()) + 1
    scratch = _Scratch(np.zeros(symbols, TALLY), np.empty(symbols + 1, np.uint32), cells.copy())
    places, spare = np.arange(len(cells), dtype=np.uint32), np.empty(len(cells) + 1, np.uint32)
    longest = np.zeros(len(cells), np.uint32)
    levels = [np.array([(0, 0, 0, len(cells), 0)], PIECE)]
    orders = [np.zeros(1, np.intp)]
    found = np.empty(min(len(cells), layout.total // floor + symbols), PIECE)
    first = 0
    while len(level := levels[-1]):
        length = len(levels)
        least = 2**63 - 1 if length > max_length else 1 if length == 1 else floor
        count = _lengthen(layout, level, first, least, places, spare, found, longest, scratch)
        places, spare = spare, places
        levels.append(longer := found[:count].copy())
        ranks = np.argsort(orders[-1])[longer["shorter"] - first]
        first += len(level)
        orders.append(first + np.argsort(ranks * symbols + cells[longer["place"] + (length - 1)]))
    return Substrings(np.concatenate(levels), longest, np.concatenate(orders))


@tight_kernel
def _lengthen(
    layout: Layout,
    level: Records,
    first: int,
    floor: int,
    places: NDArray[np.uint32],
    sorted_places: NDArray[np.uint32],
    found: Records,
    longest: NDArray[np.uint32],
    scratch: _Scratch,
) -> int:
    """Split the places of each piece, `size` of them in a row, by the next character.

    "a" in "ab ab ac" with a floor of 2 finds "ab", and is the longest piece at its third place.
    The pieces of `level` are numbered from `first`. Returns how many were found.
    """
    tallies, touched, following = scratch
    count = used = end = 0
    for number in range(len(level)):
        start, end, length = end, end + level[number]["size"], level[number]["length"]
        kinds = 0
        for entry in range(start, end):
            prefetch(layout.cells, places[min(entry + _AHEAD, len(places) - 1)] + length)
            symbol = following[entry] = layout.cells[places[entry] + length]
            touched[kinds] = symbol
            kinds += tallies[symbol]["size"] == 0
            tallies[symbol]["size"] += 1
            tallies[symbol]["weight"] += layout.weights[places[entry] >> BLOCK_BITS]
            tallies[symbol]["cursor"] = places[entry]
        for symbol in touched[:kinds]:
            tally = tallies[symbol]
            if symbol == GAP or tally["weight"] < floor:
                tally["size"] = 0
                continue
            piece = found[count]
            piece["shorter"], piece["length"] = first + number, length + 1
            piece["place"], piece["size"] = tally["cursor"], tally["size"]
            piece["count"], tally["cursor"] = tally["weight"], used
            used += tally["size"]
            count += 1
        for entry in range(start, end):
            tally = tallies[following[entry]]
            if tally["size"]:
                sorted_places[tally["cursor"]] = places[entry]
                tally["cursor"] += 1
            else:
                longest[places[entry]] = first + number
        for symbol in touched[:kinds]:
            tallies[symbol]["weight"] = tallies[symbol]["size"] = 0
    return count
