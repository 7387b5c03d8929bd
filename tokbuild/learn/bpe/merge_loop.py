"""The one merge loop, which BPE, WordPiece and `extend` share. See docs/learning.md."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tokbuild import progress
from tokbuild.jit import bound
from tokbuild.learn.bpe import merge_kernels as kernels
from tokbuild.learn.bpe.pair_counting import count_pairs
from tokbuild.learn.bpe.pair_table import HEAP_ENTRY, Records, heapify, pairs_in, table_of
from tokbuild.learn.layout import GAP, Layout

_REPORT_EVERY = 256


def learn_merges(
    layout: Layout,
    tokens: list[str],
    size: int,
    join: Callable[[str, str], str | None],
    min_count: int = 1,
    threads: int = 1,
) -> list[tuple[str, str]]:
    """Merge the most frequent pair until `tokens` (the spellings, by id) has grown to `size`.

    `join(left, right)` spells the merged token, or returns None to veto the pair. A token that is
    already in `tokens` keeps its id. The loop stops early if no pair counts `min_count`.
    """
    reported = len(tokens)
    if reported >= size:
        return []
    ids = {token: number for number, token in enumerate(tokens)}
    merges: list[tuple[str, str]] = []
    with progress.stage("Merging", size - reported, "tokens") as advance:
        pairs = _Pairs(layout, size, max(1, min_count), threads)
        while (number := len(tokens)) < size and (key := pairs.best or pairs.lower_threshold()):
            parts = tokens[(key >> 32) - 1], tokens[(key & 0xFFFFFFFF) - 1]
            merged = join(*parts)
            if merged is None:
                pairs.merge(GAP)
            elif ids.setdefault(merged, number) == number:
                tokens.append(merged)
                merges.append(parts)
                pairs.merge(number + 1)
            else:
                merges += [parts] * (parts not in merges)
                pairs.merge_into_existing(ids[merged] + 1)
            if number - reported == _REPORT_EVERY:
                advance(_REPORT_EVERY)
                reported = number
        advance(len(tokens) - reported)
    return merges


class _Pairs:
    """Owns the kernels' memory.

    Most pairs are too rare ever to be merged, so only those at or above a threshold are tracked.
    If they run out, it is lowered and all pairs are recounted, which changes no result.
    """

    def __init__(self, layout: Layout, size: int, min_count: int, threads: int) -> None:
        self._layout, self._min_count, self._threads = layout, min_count, threads
        sides = 2 * (size + 1)
        self._scratch = kernels.Scratch(
            np.zeros(sides, kernels.BUCKET),
            np.empty(sides, np.uint32),
            np.empty(0, kernels.NEW_PAIR),
        )
        # On prose, code and sequences, the last merge's count is more than twice this.
        self._threshold = max(min_count, layout.total // (size * 200))
        self.best = 0  # the key of the most frequent pair that is tracked, if any
        self._recount()

    def lower_threshold(self) -> int:
        """Look for rarer pairs until one is found, and return its key."""
        while not self.best and self._threshold > self._min_count:
            self._threshold = max(self._min_count, self._threshold // 8)
            self._recount()
        return self.best

    def merge(self, merged: int) -> None:
        self.best, size, has_room = self._merge(merged)
        if not has_room:
            self._make_room(size)

    def merge_into_existing(self, merged: int) -> None:
        """The kernel assumes that no pair with the merged token exists yet. If one did, recount."""
        keys = self._index.table["key"]
        had_pairs = merged in self._layout.cells or merged in keys >> 32
        had_pairs = had_pairs or merged in keys & 0xFFFFFFFF
        self.merge(merged)
        if had_pairs:
            self._recount()

    def _recount(self) -> None:
        pairs, positions = count_pairs(self._layout, self._threshold, self._threads)
        sizes = pairs["size"]
        self._index_pairs(pairs, positions, int(sizes.sum()), int(sizes.max(initial=0)))

    def _make_room(self, size: int) -> None:
        """Drop what has been merged or has become rare, before a merge at `size` positions."""
        table, _, positions, _ = self._index
        pairs = pairs_in(table, self._threshold)
        pairs = pairs.take(np.argsort(pairs["start"]))
        used = kernels.compact_positions(pairs, positions)
        if used * 9 // 8 + 2 * size >= len(positions):
            positions = np.resize(positions, used * 5 // 4 + 2 * size + 1)
        self._index_pairs(pairs, positions, used, size)

    def _index_pairs(
        self, pairs: Records, positions: NDArray[np.uint32], used: int, size: int
    ) -> None:
        """Index these pairs, whose lists fill `used` positions, with room for a merge at `size`."""
        table = table_of(pairs, len(pairs) // 2 + 1 + min(2 * size, len(self._scratch.buckets)))
        heap = np.zeros(len(table) // 2, HEAP_ENTRY)
        heapify(pairs, heap)
        usage = np.array([(used, len(pairs), len(pairs), self._threshold)], kernels.USAGE)
        self._index = kernels.Index(table, heap, positions, usage)
        self.best = int(heap[0]["key"])
        if len(self._scratch.new_pairs) < 2 * size:
            self._scratch = self._scratch._replace(new_pairs=np.empty(2 * size, kernels.NEW_PAIR))
        self._merge = bound(kernels.merge_best, self._layout, self._index, self._scratch)
