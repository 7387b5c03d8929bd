"""Count every pair in a layout and list where it occurs, a shard of cells on each thread."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from tokbuild.jit import helper, tight_kernel
from tokbuild.jit.intrinsics import prefetch
from tokbuild.learn.bpe.pair_table import PAIR, Records, find, key_of, pairs_in, table_of
from tokbuild.learn.layout import BLOCK_BITS, GAP, Cells, Layout, after
from tokbuild.system.threads import side_by_side

_MIN_SHARD = 2**18
_MAX_SHARDS = 4  # each needs its own table


def count_pairs(layout: Layout, threshold: int, threads: int) -> tuple[Records, NDArray[np.uint32]]:
    """The pairs that count at least `threshold`, and their position lists, with spare room."""
    last = len(layout.cells) - 1
    count = min(threads, _MAX_SHARDS, 1 + last // _MIN_SHARD)
    bounds = [last * number // count for number in range(count + 1)]
    parts = side_by_side(partial(_pairs_between, layout), bounds[:-1], bounds[1:])
    pairs = pairs_in(table_of(np.concatenate(parts), 0), threshold)
    sizes = pairs["size"]
    pairs["start"] = np.cumsum(sizes) - sizes
    positions = np.empty(int(sizes.sum()) * 3 // 2 + 2 * int(sizes.max(initial=0)) + 1, np.uint32)
    # Each shard starts writing a pair's list where the previous shard will stop.
    cursors = [table_of(pairs, min(last, 2**15))]
    for part in parts[:-1]:
        cursors.append(cursors[-1].view(np.uint8).copy().view(PAIR))  # records copy slowly
        _skip(part, cursors[-1])
    side_by_side(
        partial(_list_positions, layout.cells, positions), bounds[:-1], bounds[1:], cursors
    )
    return pairs, positions


def _pairs_between(layout: Layout, at: int, stop: int) -> Records:
    pairs = np.zeros(0, PAIR)
    while at < stop:
        room = max(2 * len(pairs), min(stop, 2**15 - 1))
        table = table_of(pairs, room)
        at = _count_pairs(layout, at, stop, table, room)
        pairs = pairs_in(table)
    return pairs


@helper
def _key_at(cells: Cells, start: int) -> int:
    """The pair that starts at a cell, or 0."""
    if cells[np.uintp(start)] <= GAP:
        return 0
    right = cells[np.uintp(after(cells, start))]
    return key_of(cells[np.uintp(start)], right) if right != GAP else 0


@tight_kernel
def _count_pairs(layout: Layout, at: int, stop: int, table: Records, room: int) -> int:
    """Add up pairs, overlaps too: "aaa" x 3 gives (a, a) a count of 6 and a size of 2.

    Stops after `room` new pairs, and returns the cell that it reached.
    """
    for start in range(at, stop):
        key = _key_at(layout.cells, start)
        if key:
            pair = table[find(table, key)]
            if pair["key"] == 0:
                if room == 0:
                    return start
                pair["key"] = key
                room -= 1
            pair["count"] += layout.weights[np.uintp(start >> BLOCK_BITS)]
            pair["size"] += 1
    return stop


@tight_kernel
def _list_positions(
    cells: Cells, positions: NDArray[np.uint32], at: int, stop: int, cursors: Records
) -> None:
    """Write each position of a pair in `cursors` at that pair's `start`, and advance that."""
    for start in range(at, stop):
        key = _key_at(cells, start)
        if key:
            cursor = cursors[find(cursors, key)]
            if cursor["key"]:
                positions[cursor["start"]] = start
                prefetch(positions, cursor["start"] + 16)
                cursor["start"] += 1


@tight_kernel
def _skip(pairs: Records, cursors: Records) -> None:
    for index in range(len(pairs)):
        cursors[find(cursors, pairs[index]["key"])]["start"] += pairs[index]["size"]
