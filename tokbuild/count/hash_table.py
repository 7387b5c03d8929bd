"""A hash table from byte strings to counts. It holds the distinct chunks, and the words."""

import mmap
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.corpus.block import PADDING, offsets_of
from tokbuild.count.utf8 import Bytes, Numbers, copy, first_bits, room_for
from tokbuild.jit import helper, signed, tight_kernel, unsigned
from tokbuild.jit.intrinsics import load, pick, prefetch, store
from tokbuild.system.threads import side_by_side

Words = NDArray[np.uint64]

INLINE = 23  # the longest key that fits in its slot
BATCH = 64  # keys that are hashed, and their slots fetched, before any is looked up
MAX_LOAD = 0.7
_LONG = unsigned(0xFF << 56)
_AHEAD = unsigned(4 * 32)
_HUGE_PAGE = 2 << 20
_KEYS, _KEY_BYTES, _ARENA_BYTES = range(3)
# Row n keeps the first n bytes of three words.
_MASKS = (np.tri(INLINE + 1, k=-1, dtype=np.uint8) * 255).view(np.uint64)


class _Store(NamedTuple):
    """Open addressing. A slot is four words, of which the third is zero if it is free:

    short key:  bytes 0-7 | bytes 8-15      | bytes 16-22, length | count
    long key:   hash      | place in arena  | length, 0xFF        | count
    """

    slots: Words
    arena: Bytes
    used: Numbers  # indexed by _KEYS, _KEY_BYTES and _ARENA_BYTES
    batch: Words  # [5, BATCH] of scratch
    seed: int  # with a shared seed, copying one table into another would crowd its slots
    shift: int  # a hash without this many low bits is a slot's number


class Table:
    def __init__(self) -> None:
        used, batch = np.zeros(3, np.int64), np.empty((5, BATCH), np.uint64)
        seed, bits = unsigned(int.from_bytes(os.urandom(8))), 10
        self._store = _Store(_free_slots(bits), room_for(0), used, batch, seed, unsigned(64 - bits))

    def __len__(self) -> int:
        return int(self._store.used[_KEYS])

    @property
    def key_bytes(self) -> int:
        return int(self._store.used[_KEY_BYTES])

    @property
    def nbytes(self) -> int:
        return self._store.slots.nbytes + int(self._store.used[_ARENA_BYTES])

    def add(self, data: Bytes, starts: Numbers, ends: Numbers, counts: Numbers) -> None:
        """Add counts[i] to the non-empty key data[starts[i]:ends[i]]."""
        self._insert(data, starts, ends, counts, numbering=False)

    def number(self, data: Bytes, starts: Numbers, ends: Numbers) -> Numbers:
        """Instead of counting, number the keys as they first come: a, b, a -> 0, 1, 0."""
        numbers = np.empty_like(starts)
        self._insert(data, starts, ends, numbers, numbering=True)
        return numbers

    def drain(self) -> tuple[Bytes, Numbers, Numbers]:
        """Empty the table: the keys end to end (and padded), their offsets, and their counts."""
        return drain_all([self])

    def _insert(
        self, data: Bytes, starts: Numbers, ends: Numbers, values: Numbers, numbering: bool
    ) -> None:
        done = 0
        while True:
            done = _insert(self._store, data, starts, ends, values, done, numbering)
            if done == len(starts):
                return
            if 4 * len(self) > MAX_LOAD * len(self._store.slots):
                self._grow()
            else:
                filled = self._store.used[_ARENA_BYTES]
                arena = room_for(2 * filled + (ends[done:][:BATCH] - starts[done:][:BATCH]).sum())
                arena[:filled] = self._store.arena[:filled]
                self._store = self._store._replace(arena=arena)

    def _grow(self) -> None:
        old, bits = self._store, 64 - int(self._store.shift)
        bits += 2 if bits < 18 else 1
        self._store = old._replace(slots=_free_slots(bits), shift=unsigned(64 - bits))
        _move(old.slots, self._store)


def drain_all(tables: Sequence[Table]) -> tuple[Bytes, Numbers, Numbers]:
    """Drain tables into the same three arrays, each on a thread of its own."""
    firsts = offsets_of(list(map(len, tables)))
    starts = offsets_of([table.key_bytes for table in tables])
    data, counts = room_for(starts[-1]), np.empty(firsts[-1], np.int64)
    offsets = np.zeros(len(counts) + 1, np.int64)

    def drain(n: int, table: Table) -> None:
        keys = slice(firsts[n], firsts[n + 1])
        _drain(table._store, data[: starts[n + 1]], starts[n], offsets[1:][keys], counts[keys])
        table._store.used.fill(0)

    side_by_side(drain, range(len(tables)), tables)
    return data, offsets, counts


def _free_slots(bits: int) -> Words:
    """No slot lies across cache lines, and a large table lies in huge pages alone."""
    size = 32 << bits
    align = _HUGE_PAGE if size >= _HUGE_PAGE else 64
    padded = np.zeros(size + align, np.uint8)
    slots = padded[-padded.ctypes.data % align :][:size].view(np.uint64)
    slots[:: mmap.PAGESIZE // 8] = 0  # a page that is read first faults again, and halts all cores
    return slots


@helper
def _mix(state: int, word: int) -> int:
    return (state ^ state >> unsigned(32) ^ word) * unsigned(0x9E3779B97F4A7C15)


@helper
def _home(table: _Store, head: int, middle: int, tail: int) -> int:
    return (_mix(_mix(_mix(table.seed, head), middle), tail) >> table.shift) * unsigned(4)


@helper
def _equal(arena: Bytes, at: int, data: Bytes, start: int, end: int) -> bool:
    while end - start > 8 and load(arena, at) == load(data, start):
        at, start = at + 8, start + 8
    return not (load(arena, at) ^ load(data, start)) & first_bits(8 * (end - start))


@tight_kernel
def _insert(
    table: _Store,
    data: Bytes,
    starts: Numbers,
    ends: Numbers,
    values: Numbers,
    first: int,
    numbering: bool,
) -> int:
    """Add the keys from number `first` on. Returns the first of a batch that might not fit.

    "to", "be", "to" with values 1, 1, 5 leave the slots ("to", 0, 2 << 56, 6), ("be", ..., 1).
    """
    slots, arena, used, batch, seed, _ = table
    heads, middles, tails, homes, missed = batch[0], batch[1], batch[2], batch[3], batch[4]
    one, two, three, four = unsigned(1), unsigned(2), unsigned(3), unsigned(4)
    for base in range(unsigned(first), unsigned(len(starts)), unsigned(BATCH)):
        size, long_bytes = unsigned(min(BATCH, len(starts) - signed(base))), 0
        for i in range(size):
            start, end = starts[base + i], ends[base + i]
            length = unsigned(end - start)
            if length <= INLINE:
                head = load(data, start) & _MASKS[length, 0]
                middle = load(data, start + 8) & _MASKS[length, 1]
                tail = load(data, start + 16) & _MASKS[length, 2] | length << unsigned(56)
            else:
                head, middle, tail = seed, _LONG, length | _LONG  # no slot has this middle
                for index in range(start, end - 8, 8):
                    head = _mix(head, load(data, index))
                head, long_bytes = _mix(head, load(data, end - 8)), long_bytes + end - start
            slot = _home(table, head, middle, tail)
            prefetch(slots, slot)
            heads[i], middles[i], tails[i], homes[i] = head, middle, tail, slot
        arena_is_full = used[_ARENA_BYTES] + long_bytes + PADDING > len(arena)
        if arena_is_full or 4 * used[_KEYS] > MAX_LOAD * len(slots):
            return signed(base)

        # Most keys are in their home slots. Counting those takes no branch.
        misses = 0
        for i in range(size):
            slot = homes[i]
            differs = slots[slot] ^ heads[i] | slots[slot + one] ^ middles[i]
            is_miss = (differs | slots[slot + two] ^ tails[i] | unsigned(numbering)) != 0
            slots[slot + three] += unsigned(pick(is_miss, 0, values[base + i]))
            missed[unsigned(misses)] = i
            misses += is_miss

        for miss in range(misses):
            i = missed[miss]
            head, middle, tail, slot = heads[i], middles[i], tails[i], homes[i]
            start, end = starts[base + i], ends[base + i]
            while slots[slot + two] and not (
                (slots[slot] ^ head | slots[slot + two] ^ tail) == 0
                and (
                    slots[slot + one] == middle
                    or (
                        tail >= _LONG and _equal(arena, signed(slots[slot + one]), data, start, end)
                    )
                )
            ):
                slot = (slot + four) & unsigned(len(slots) - 1)
            if not slots[slot + two]:
                if tail >= _LONG:
                    middle = unsigned(used[_ARENA_BYTES])
                    used[_ARENA_BYTES] = copy(arena, used[_ARENA_BYTES], data, start, end)
                slots[slot], slots[slot + one], slots[slot + two] = head, middle, tail
                slots[slot + three] = used[_KEYS] * numbering
                used[_KEYS] += 1
                used[_KEY_BYTES] += end - start
            if numbering:
                values[base + i] = slots[slot + three]
            else:
                slots[slot + three] += unsigned(values[base + i])
    return len(starts)


@tight_kernel
def _move(old: Words, table: _Store) -> None:
    """Put every key of the `old` slots into a larger table. Both are walked nearly in order."""
    slots = table.slots
    one, two, three, four = unsigned(1), unsigned(2), unsigned(3), unsigned(4)
    for source in range(unsigned(0), unsigned(len(old)), four):
        head, middle, tail = old[source], old[source + one], old[source + two]
        if tail:
            slot = _home(table, head, _LONG if tail >= _LONG else middle, tail)
            while slots[slot + two]:
                slot = (slot + four) & unsigned(len(slots) - 1)
            slots[slot], slots[slot + one], slots[slot + two] = head, middle, tail
            slots[slot + three] = old[source + three]


@tight_kernel
def _drain(table: _Store, data: Bytes, at: int, ends: Numbers, counts: Numbers) -> None:
    """Move the keys to data[at:]. A free slot is written too, then overwritten, to spare a branch.

    Nothing is written past the end of `data`, where another table's keys may lie.
    """
    slots, arena, slot, count = table.slots, table.arena, unsigned(0), 0
    one, two, three = unsigned(1), unsigned(2), unsigned(3)
    while count < len(counts):
        ahead = (slot + _AHEAD) & unsigned(len(slots) - 1)
        prefetch(arena, pick(slots[ahead + two] >= _LONG, slots[ahead + one], 0))
        tail, start = slots[slot + two], signed(slots[slot + one])
        length = signed(pick(tail >= _LONG, tail ^ _LONG, tail >> unsigned(56)))
        if at + length + PADDING > len(data):
            for i in range(length):
                if tail >= _LONG:
                    data[at + i] = arena[start + i]
                else:
                    data[at + i] = slots[slot + unsigned(i // 8)] >> unsigned(i % 8 * 8)
        elif tail >= _LONG:
            copy(data, at, arena, start, start + length)
        else:
            store(data, at, slots[slot])
            store(data, at + 8, slots[slot + one])
            store(data, at + 16, tail)
        at += length
        counts[unsigned(count)], ends[unsigned(count)] = slots[slot + three], at
        slots[slot + two] = slots[slot + three] = 0
        slot, count = slot + unsigned(4), count + (tail != 0)
