"""The compiled half of the merge loop. Symbols here are as in `Layout`: a token's id + 1."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.kernels import helper, prefetch, tight_kernel
from tokbuild.learn.layout import BLOCK_BITS, GAP, Layout, after, before
from tokbuild.learn.pairs import Records, find, home, key_of, push, settle

# What one merge found on one side of it: at 2 * symbol for the left, and one further for the right.
TALLY = np.dtype([("weight", "i8"), ("size", "u4"), ("cursor", "u4")], align=True)
# How much of `places`, `table` and `heap` is used, and the lowest count that is worth keeping.
USAGE = np.dtype([("places", "i8"), ("table", "i8"), ("heap", "i8"), ("floor", "i8")], align=True)

_BATCH = 256  # places checked at a time: their cells are still cached when they are merged
_AHEAD = 24  # how far ahead memory is requested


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
    made: NDArray[np.uint32]  # [2 * places, 2]: the tally and the place of each new pair


@tight_kernel
def count_pairs(layout: Layout, table: Records, at: int, room: int) -> int:
    """Add up the pairs from cell `at` on: "aaa" x 3 gives (a, a) a count of 6 and a size of 2.

    Stops after `room` new pairs, and returns the cell that it reached.
    """
    cells = layout.cells
    while at < len(cells) - 1 and room:
        following = after(cells, at)
        left, right = cells[np.uintp(at)], cells[np.uintp(following)]
        if left != GAP and right != GAP:
            pair = table[find(table, key_of(left, right))]
            room -= pair["key"] == 0
            pair["key"] = key_of(left, right)
            pair["count"] += layout.weights[np.uintp(at >> BLOCK_BITS)]
            pair["size"] += 1
        at = following
    return at


@tight_kernel
def list_places(cells: NDArray[np.int32], index: Index) -> None:
    """Fill the list of each pair in the table, from its `start` and a `size` of 0."""
    at = 0
    while at < len(cells) - 1:
        following = after(cells, at)
        left, right = cells[np.uintp(at)], cells[np.uintp(following)]
        if left != GAP and right != GAP:
            pair = index.table[find(index.table, key_of(left, right))]
            if pair["key"]:
                index.places[pair["start"] + pair["size"]] = at
                pair["size"] += 1
        at = following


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
        places = index.places[pair["start"] : pair["start"] + pair["size"]]
        made, touched = _rewrite(layout, places, key >> 32, key & 0xFFFFFFFF, product, scratch)
        _recount(index, key >> 32, key & 0xFFFFFFFF, product, scratch, touched)
        _list_new_places(index.places, scratch, made, touched)
    pair["count"] = 0
    usage["heap"] = settle(index.heap, usage["heap"], table, usage["floor"])
    if usage["heap"] == 0:
        return 0, 0, True
    key = index.heap[0]["key"]
    size = np.int64(table[find(table, key)]["size"])
    has_room = (
        2 * size <= len(scratch.made)
        and usage["places"] + 2 * size < len(index.places)
        and usage["table"] + min(2 * size, len(scratch.tallies)) <= len(index.heap)
    )
    return key, int(size), has_room


@helper
def _rewrite(
    layout: Layout, places: NDArray[np.uint32], left: int, right: int, product: int, out: Scratch
) -> tuple[int, int]:
    """Merge at each place that still holds the pair, left to right, and tally the neighbours.

    Returns how many rows of `made` and of `touched` are filled.
    """
    cells = layout.cells
    made = touched = 0
    for batch in range(0, len(places), _BATCH):
        # First drop the places that are out of date, without a branch.
        kept = batch
        for entry in range(batch, min(batch + _BATCH, len(places))):
            ahead = places[np.uintp(min(entry + _AHEAD, len(places) - 1))]
            prefetch(cells, ahead)
            prefetch(layout.weights, ahead >> BLOCK_BITS)
            start = np.int64(places[np.uintp(entry)])
            is_left = cells[np.uintp(start)] == left
            middle = start + is_left * (after(cells, start) - start)
            places[np.uintp(kept)] = start
            kept += is_left & (cells[np.uintp(middle)] == right)
        for entry in range(batch, kept):
            start = np.int64(places[np.uintp(entry)])
            if cells[np.uintp(start)] != left:  # the second pair of "aaa" went with the first
                continue
            previous, middle = before(cells, start), after(cells, start)
            end = after(cells, middle)
            cells[np.uintp(start)] = product
            cells[np.uintp(start + 1)] = cells[np.uintp(middle)] = start - end
            cells[np.uintp(end - 1)] = start - end
            weight = layout.weights[np.uintp(start >> BLOCK_BITS)]
            touched = _tally(out, made, touched, 2 * cells[np.uintp(previous)], previous, weight)
            touched = _tally(out, made + 1, touched, 2 * cells[np.uintp(end)] + 1, start, weight)
            made += 2
    return made, touched


@helper
def _tally(out: Scratch, row: int, touched: int, side: int, place: int, weight: int) -> int:
    tally = out.tallies[np.uintp(side)]
    out.touched[np.uintp(touched)] = side
    touched += tally["size"] == 0
    tally["size"] += 1
    tally["weight"] += weight
    out.made[np.uintp(row), 0], out.made[np.uintp(row), 1] = side, place
    return touched


@helper
def _beside(side: int, left: int, right: int) -> int:
    """The key of a left neighbour with `left`, or of `right` with a right neighbour."""
    return key_of(right, side >> 1) if side & 1 else key_of(side >> 1, left)


@helper
def _recount(
    index: Index, left: int, right: int, product: int, scratch: Scratch, touched: int
) -> None:
    """Move each neighbour's weight from its old pair to its new one, and reserve that one's list.

    In "abab" the first merge makes (ab, a) and the second ends it: `touched` has that order.
    """
    table, usage = index.table, index.usage[0]
    for entry in range(touched):
        ahead = scratch.touched[min(entry + _AHEAD // 2, touched - 1)]
        prefetch(table, home(table, _beside(ahead, left, right)))
        side = scratch.touched[entry]
        tally = scratch.tallies[side]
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
def _list_new_places(places: NDArray[np.uint32], scratch: Scratch, made: int, touched: int) -> None:
    """Sort the new pairs' places into their lists, and clear the tallies."""
    for row in range(made):
        tally = scratch.tallies[scratch.made[row, 0]]
        places[tally["cursor"]] = scratch.made[row, 1]
        tally["cursor"] += tally["size"] != 0
    for entry in range(touched):
        tally = scratch.tallies[scratch.touched[entry]]
        tally["weight"] = tally["size"] = 0
