"""The pairs worth merging: a hash table of their counts, and a max-heap of them."""

import numpy as np
from numpy.typing import NDArray

from tokbuild.jit import helper, tight_kernel
from tokbuild.jit.intrinsics import prefetch

Records = NDArray[np.void]

# `key` is left << 32 | right, or 0 in a free slot. `start` and `size` locate its list of positions.
PAIR = np.dtype([("key", "i8"), ("count", "i8"), ("start", "u4"), ("size", "u4")], align=True)
# The heap is updated lazily. Counts only fall, so an entry's count is an upper bound.
HEAP_ENTRY = np.dtype([("key", "i8"), ("count", "i8")], align=True)


def table_of(pairs: Records, room: int) -> Records:
    """A table of these pairs, duplicates summed, that is at most half full after `room` more."""
    table = np.zeros(1 << (2 * (len(pairs) + room)).bit_length(), PAIR)
    _add_all(pairs, table)
    return table


def pairs_in(table: Records, threshold: int = 1) -> Records:
    return table.compress(table["count"] >= threshold)  # for records, quicker than indexing


@helper
def key_of(left: int, right: int) -> int:
    return int(np.int64(left) << 32 | right)


@helper
def home_slot(table: Records, key: int) -> np.uint64:
    """The slot at which linear probing for a key begins."""
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32)


@helper
def find(table: Records, key: int) -> np.uint64:
    """The slot that holds a key, or else the free one where it belongs."""
    slot = home_slot(table, key)
    while table[slot]["key"] != key and table[slot]["key"] != 0:
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot


@helper
def _outranks(key: int, count: int, other: np.void) -> bool:
    """The higher count wins, and then the lower (left id, right id), as in the library."""
    return bool((count > other["count"]) | ((count == other["count"]) & (key < other["key"])))


@helper
def push(heap: Records, at: int, key: int, count: int) -> None:
    """Put a pair into the vacant leaf `at`, and sift it up."""
    while at > 0 and _outranks(key, count, heap[(at - 1) >> 1]):
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at]["key"], heap[at]["count"] = key, count


@helper
def refresh_top(heap: Records, size: int, table: Records, threshold: int) -> int:
    """Correct the top of the heap until its count is current, dropping pairs below the threshold.

    Returns the heap's new size.
    """
    while size:
        key = heap[0]["key"]
        count = table[find(table, key)]["count"]
        if count == heap[0]["count"]:
            break
        if count < threshold:
            size -= 1
            key, count = heap[size]["key"], heap[size]["count"]
        at, child = 0, 1
        while child < size:  # sink the vacancy to a leaf, which needs no unpredictable branch
            prefetch(heap, 4 * child + 5)
            rival = heap[min(child + 1, size - 1)]
            child += _outranks(rival["key"], rival["count"], heap[child])
            heap[at] = heap[child]
            at, child = child, 2 * child + 1
        push(heap, at, key, count)
    return size


@tight_kernel
def heapify(pairs: Records, heap: Records) -> None:
    for index in range(len(pairs)):
        push(heap, index, pairs[index]["key"], pairs[index]["count"])


@tight_kernel
def _add_all(pairs: Records, table: Records) -> None:
    for index in range(len(pairs)):
        pair = pairs[index]
        slot = table[find(table, pair["key"])]
        slot["key"], slot["start"] = pair["key"], pair["start"]
        slot["count"] += pair["count"]
        slot["size"] += pair["size"]
