"""The compiled half of the merge loop. Symbols here are as in `Layout`: a token's id + 1."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.jit import helper, tight_kernel
from tokbuild.jit.intrinsics import prefetch
from tokbuild.learn.bpe.pair_table import Records, find, home_slot, key_of, push, refresh_top
from tokbuild.learn.layout import BLOCK_BITS, GAP, Cells, Layout, after, before

# Totals for one neighbour of the merged pair: at 2 * symbol on the left, plus 1 on the right.
BUCKET = np.dtype([("weight", "i8"), ("size", "u4"), ("cursor", "u4")], align=True)
# A new pair: which bucket it belongs to, and where it starts.
NEW_PAIR = np.dtype([("side", "u4"), ("position", "u4")], align=True)
# How much of `positions`, `table` and `heap` is used, and the lowest count that is worth keeping.
USAGE = np.dtype([(name, "i8") for name in ("positions", "table", "heap", "threshold")], align=True)

_AHEAD = 32  # the prefetch distance


class Index(NamedTuple):
    """Every pair whose count is at least the threshold, with the positions where it may occur."""

    table: Records  # PAIR
    heap: Records  # HEAP_ENTRY
    positions: NDArray[np.uint32]  # the pairs' lists, each ascending. An entry may be stale
    usage: Records  # USAGE[1]


class Scratch(NamedTuple):
    """Working space for one merge."""

    buckets: Records  # BUCKET[2 * symbols], zero between merges
    touched: NDArray[np.uint32]  # the buckets in use, in the order of their first use
    new_pairs: Records  # NEW_PAIR[2 * positions]


@tight_kernel
def compact_positions(pairs: Records, positions: NDArray[np.uint32]) -> int:
    """Slide the lists of these pairs, which are sorted by `start`, together. Returns their end."""
    used = 0
    for number in range(len(pairs)):
        pair = pairs[number]
        for offset in range(pair["size"]):
            positions[np.uintp(used + offset)] = positions[np.uintp(pair["start"] + offset)]
        pair["start"] = used
        used += pair["size"]
    return used


@tight_kernel
def merge_best(
    layout: Layout, index: Index, scratch: Scratch, merged: int
) -> tuple[int, int, bool]:
    """Replace the pair on top of the heap by `merged`; for GAP, only forget the pair.

    Returns the next best pair's key (0 for none) and size, and whether there is room to merge it.
    """
    table, usage = index.table, index.usage[0]
    key = index.heap[0]["key"]
    pair = table[find(table, key)]
    if merged != GAP:
        left, right = key >> 32, key & 0xFFFFFFFF
        positions = index.positions[pair["start"] : pair["start"] + pair["size"]]
        count = _rewrite(layout.cells, positions, left, right, merged, scratch.new_pairs)
        new_pairs = scratch.new_pairs[:count]
        touched = scratch.touched[: _fill_buckets(new_pairs, layout.weights, scratch)]
        _update_counts(index, left, right, merged, scratch.buckets, touched)
        _list_new_positions(new_pairs, scratch.buckets, touched, index.positions)
    pair["count"] = 0
    usage["heap"] = refresh_top(index.heap, usage["heap"], table, usage["threshold"])
    if usage["heap"] == 0:
        return 0, 0, True
    key = index.heap[0]["key"]
    pair = table[find(table, key)]
    size: int = pair["size"]
    for entry in range(min(size, _AHEAD)):  # these arrive while Python spells the token
        prefetch(layout.cells, index.positions[pair["start"] + entry])
    has_room = (
        2 * size <= len(scratch.new_pairs)
        and usage["positions"] + 2 * size < len(index.positions)
        and usage["table"] + min(2 * size, len(scratch.buckets)) <= len(index.heap)
    )
    return key, size, has_room


@helper
def _rewrite(
    cells: Cells,
    positions: NDArray[np.uint32],
    left: int,
    right: int,
    merged: int,
    new_pairs: Records,
) -> int:
    """Merge at each position that still holds the pair, left to right: "aaa" becomes aa, a.

    Each merge adds two entries to `new_pairs`. Returns how many there are.
    """
    count, span = 0, 8  # the merged token's length in cells, once one is seen
    for entry in range(len(positions)):
        ahead = positions[np.uintp(min(entry + _AHEAD, len(positions) - 1))]
        prefetch(cells, ahead - 3)
        prefetch(cells, ahead + span)
        start: int = positions[entry]
        if cells[np.uintp(start)] != left:
            continue
        middle = after(cells, start)
        if cells[np.uintp(middle)] != right:
            continue
        previous, end = before(cells, start), after(cells, middle)
        to_left, to_right = new_pairs[np.uintp(count)], new_pairs[np.uintp(count + 1)]
        to_left["side"], to_left["position"] = 2 * cells[np.uintp(previous)], previous
        to_right["side"], to_right["position"] = 2 * cells[np.uintp(end)] + 1, start
        count, span = count + 2, end - start
        cells[np.uintp(start)] = merged
        cells[np.uintp(start + 1)] = cells[np.uintp(middle)] = start - end
        cells[np.uintp(end - 1)] = start - end
    return count


@helper
def _fill_buckets(new_pairs: Records, weights: NDArray[np.int64], scratch: Scratch) -> int:
    """Add up the new pairs by neighbour. Returns how many buckets that touched."""
    touched = 0
    for row in range(len(new_pairs)):
        bucket = scratch.buckets[new_pairs[row]["side"]]
        if bucket["size"] == 0:
            scratch.touched[touched] = new_pairs[row]["side"]
            touched += 1
        bucket["size"] += 1
        bucket["weight"] += weights[new_pairs[row]["position"] >> BLOCK_BITS]
    return touched


@helper
def _neighbour_key(side: int, left: int, right: int) -> int:
    """The key of a left neighbour with `left`, or of `right` with a right neighbour."""
    return key_of(right, side >> 1) if side & 1 else key_of(side >> 1, left)


@helper
def _update_counts(
    index: Index, left: int, right: int, merged: int, buckets: Records, touched: NDArray[np.uint32]
) -> None:
    """Move each neighbour's weight from its old pair to its new one, and reserve that one's list.

    In "abab" the first merge makes (ab, a) and the second ends it: `touched` has that order.
    """
    table, usage = index.table, index.usage[0]
    for side in touched:
        prefetch(table, home_slot(table, _neighbour_key(side, left, right)))
        if buckets[side]["weight"] >= usage["threshold"]:
            prefetch(table, home_slot(table, _neighbour_key(side, merged, merged)))
    for side in touched:
        bucket = buckets[side]
        old = table[find(table, _neighbour_key(side, left, right))]
        old["count"] -= bucket["weight"] * (old["key"] != 0)
        if bucket["weight"] < usage["threshold"] or side >> 1 == GAP:
            bucket["size"], bucket["cursor"] = 0, len(index.positions) - 1  # a dummy slot
            continue
        key = _neighbour_key(side, merged, merged)
        new = table[find(table, key)]
        new["key"], new["count"], new["size"] = key, bucket["weight"], bucket["size"]
        new["start"] = bucket["cursor"] = usage["positions"]
        push(index.heap, usage["heap"], key, bucket["weight"])
        usage["positions"] += bucket["size"]
        usage["table"] += 1
        usage["heap"] += 1


@helper
def _list_new_positions(
    new_pairs: Records, buckets: Records, touched: NDArray[np.uint32], positions: NDArray[np.uint32]
) -> None:
    """Sort the new pairs' positions into their lists, and clear the buckets."""
    for row in range(len(new_pairs)):
        bucket = buckets[new_pairs[row]["side"]]
        positions[bucket["cursor"]] = new_pairs[row]["position"]
        bucket["cursor"] += bucket["size"] != 0
    for side in touched:
        buckets[side]["weight"] = buckets[side]["size"] = 0
