"""The compiled half of the merge loop. Symbols here are as in `Layout`: a token's id + 1."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.jit import helper, tight_kernel
from tokbuild.jit.intrinsics import prefetch
from tokbuild.learn.bpe.pairs import Records, find, home, key_of, push, settle
from tokbuild.learn.layout import BLOCK_BITS, GAP, Cells, Layout, after, before

# What one merge found on one side of it: at 2 * symbol for the left, and one further for the right.
TALLY = np.dtype([("weight", "i8"), ("size", "u4"), ("cursor", "u4")], align=True)
# A new pair: which tally it belongs to, and where it starts.
MADE = np.dtype([("side", "u4"), ("place", "u4")], align=True)
# How much of `places`, `table` and `heap` is used, and the lowest count that is worth keeping.
USAGE = np.dtype([("places", "i8"), ("table", "i8"), ("heap", "i8"), ("floor", "i8")], align=True)

_AHEAD = 32  # how far ahead memory is requested


class Index(NamedTuple):
    """Every pair whose count is at least the floor, with the places where it may occur."""

    table: Records  # PAIR
    heap: Records  # RANKED
    places: NDArray[np.uint32]  # the pairs' lists, each rising. An entry may be out of date
    usage: Records  # USAGE[1]


class Scratch(NamedTuple):
    """Working space for one merge."""

    tallies: Records  # TALLY[2 * symbols], zero between merges
    touched: NDArray[np.uint32]  # the tallies in use, in the order of their first use
    made: Records  # MADE[2 * places]


@tight_kernel
def pack_places(pairs: Records, places: NDArray[np.uint32]) -> int:
    """Slide the lists of these pairs, which are sorted by `start`, together. Returns their end."""
    used = 0
    for number in range(len(pairs)):
        pair = pairs[number]
        for offset in range(pair["size"]):
            places[np.uintp(used + offset)] = places[np.uintp(pair["start"] + offset)]
        pair["start"] = used
        used += pair["size"]
    return used


@tight_kernel
def merge_best(
    layout: Layout, index: Index, scratch: Scratch, product: int
) -> tuple[int, int, bool]:
    """Replace the pair on top of the heap by `product`; for GAP, only forget the pair.

    Returns the next best pair's key (0 for none) and size, and whether there is room to merge it.
    """
    table, usage = index.table, index.usage[0]
    key = index.heap[0]["key"]
    pair = table[find(table, key)]
    if product != GAP:
        left, right = key >> 32, key & 0xFFFFFFFF
        places = index.places[pair["start"] : pair["start"] + pair["size"]]
        made = scratch.made[: _rewrite(layout.cells, places, left, right, product, scratch.made)]
        touched = scratch.touched[: _tally(made, layout.weights, scratch)]
        _recount(index, left, right, product, scratch.tallies, touched)
        _list_new_places(made, scratch.tallies, touched, index.places)
    pair["count"] = 0
    usage["heap"] = settle(index.heap, usage["heap"], table, usage["floor"])
    if usage["heap"] == 0:
        return 0, 0, True
    key = index.heap[0]["key"]
    pair = table[find(table, key)]
    size: int = pair["size"]
    for entry in range(min(size, _AHEAD)):  # these arrive while Python spells the product
        prefetch(layout.cells, index.places[pair["start"] + entry])
    has_room = (
        2 * size <= len(scratch.made)
        and usage["places"] + 2 * size < len(index.places)
        and usage["table"] + min(2 * size, len(scratch.tallies)) <= len(index.heap)
    )
    return key, size, has_room


@helper
def _rewrite(
    cells: Cells,
    places: NDArray[np.uint32],
    left: int,
    right: int,
    product: int,
    made: Records,
) -> int:
    """Merge at each place that still holds the pair, left to right: "aaa" becomes aa, a.

    Each merge notes two new pairs in `made`. Returns how many there are.
    """
    count, span = 0, 8  # the cells of the product, once one is seen
    for entry in range(len(places)):
        ahead = places[np.uintp(min(entry + _AHEAD, len(places) - 1))]
        prefetch(cells, ahead - 3)
        prefetch(cells, ahead + span)
        start: int = places[entry]
        if cells[np.uintp(start)] != left:
            continue
        middle = after(cells, start)
        if cells[np.uintp(middle)] != right:
            continue
        previous, end = before(cells, start), after(cells, middle)
        to_left, to_right = made[np.uintp(count)], made[np.uintp(count + 1)]
        to_left["side"], to_left["place"] = 2 * cells[np.uintp(previous)], previous
        to_right["side"], to_right["place"] = 2 * cells[np.uintp(end)] + 1, start
        count, span = count + 2, end - start
        cells[np.uintp(start)] = product
        cells[np.uintp(start + 1)] = cells[np.uintp(middle)] = start - end
        cells[np.uintp(end - 1)] = start - end
    return count


@helper
def _tally(made: Records, weights: NDArray[np.int64], scratch: Scratch) -> int:
    """Add up the new pairs by neighbour. Returns how many tallies that touched."""
    touched = 0
    for row in range(len(made)):
        tally = scratch.tallies[made[row]["side"]]
        if tally["size"] == 0:
            scratch.touched[touched] = made[row]["side"]
            touched += 1
        tally["size"] += 1
        tally["weight"] += weights[made[row]["place"] >> BLOCK_BITS]
    return touched


@helper
def _beside(side: int, left: int, right: int) -> int:
    """The key of a left neighbour with `left`, or of `right` with a right neighbour."""
    return key_of(right, side >> 1) if side & 1 else key_of(side >> 1, left)


@helper
def _recount(
    index: Index, left: int, right: int, product: int, tallies: Records, touched: NDArray[np.uint32]
) -> None:
    """Move each neighbour's weight from its old pair to its new one, and reserve that one's list.

    In "abab" the first merge makes (ab, a) and the second ends it: `touched` has that order.
    """
    table, usage = index.table, index.usage[0]
    for side in touched:
        prefetch(table, home(table, _beside(side, left, right)))
        if tallies[side]["weight"] >= usage["floor"]:
            prefetch(table, home(table, _beside(side, product, product)))
    for side in touched:
        tally = tallies[side]
        old = table[find(table, _beside(side, left, right))]
        old["count"] -= tally["weight"] * (old["key"] != 0)
        if tally["weight"] < usage["floor"] or side >> 1 == GAP:
            tally["size"], tally["cursor"] = 0, len(index.places) - 1  # a spare slot
            continue
        key = _beside(side, product, product)
        new = table[find(table, key)]
        new["key"], new["count"], new["size"] = key, tally["weight"], tally["size"]
        new["start"] = tally["cursor"] = usage["places"]
        push(index.heap, usage["heap"], key, tally["weight"])
        usage["places"] += tally["size"]
        usage["table"] += 1
        usage["heap"] += 1


@helper
def _list_new_places(
    made: Records, tallies: Records, touched: NDArray[np.uint32], places: NDArray[np.uint32]
) -> None:
    """Sort the new pairs' places into their lists, and clear the tallies."""
    for row in range(len(made)):
        tally = tallies[made[row]["side"]]
        places[tally["cursor"]] = made[row]["place"]
        tally["cursor"] += tally["size"] != 0
    for side in touched:
        tallies[side]["weight"] = tallies[side]["size"] = 0
