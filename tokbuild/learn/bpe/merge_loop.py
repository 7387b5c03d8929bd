"""The one merge loop, which BPE, WordPiece and `extend` share. See docs/learning.md."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tokbuild import progress
from tokbuild.jit import bound
from tokbuild.learn.bpe import merge_kernels as kernels
from tokbuild.learn.bpe.census import take_census
from tokbuild.learn.bpe.pairs import RANKED, Records, pairs_in, rank_all, table_of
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
    """Merge the commonest pair until `tokens`, which lists spellings by id, has grown to `size`.

    `join(left, right)` spells the product, or returns None to rule the pair out. A product that is
    in `tokens` keeps its id. The loop stops early if no pair counts `min_count`.
    """
    reported = len(tokens)
    if reported >= size:
        return []
    ids = {token: number for number, token in enumerate(tokens)}
    merges: list[tuple[str, str]] = []
    with progress.stage("Merging", size - reported, "tokens") as advance:
        pairs = _Pairs(layout, size, max(1, min_count), threads)
        while (number := len(tokens)) < size and (key := pairs.best or pairs.lower_floor()):
            parts = tokens[(key >> 32) - 1], tokens[(key & 0xFFFFFFFF) - 1]
            product = join(*parts)
            if product is None:
                pairs.merge(GAP)
            elif ids.setdefault(product, number) == number:
                tokens.append(product)
                merges.append(parts)
                pairs.merge(number + 1)
            else:
                merges += [parts] * (parts not in merges)
                pairs.merge_into_old(ids[product] + 1)
            if number - reported == _REPORT_EVERY:
                advance(_REPORT_EVERY)
                reported = number
        advance(len(tokens) - reported)
    return merges


class _Pairs:
    """Owns the kernels' memory.

    Most pairs are too rare ever to be merged, so only those at or above a floor are tracked. If
    they run out, the floor is lowered and all pairs are counted afresh: it changes no result.
    """

    def __init__(self, layout: Layout, size: int, min_count: int, threads: int) -> None:
        self._layout, self._min_count, self._threads = layout, min_count, threads
        sides = 2 * (size + 1)
        self._scratch = kernels.Scratch(
            np.zeros(sides, kernels.TALLY), np.empty(sides, np.uint32), np.empty(0, kernels.MADE)
        )
        # On prose, code and sequences, the last merge counts over twice this.
        self._floor = max(min_count, layout.total // (size * 200))
        self.best = 0  # the key of the commonest pair that is tracked, if any
        self._count_afresh()

    def lower_floor(self) -> int:
        """Look for rarer pairs until there is a best one, and return that."""
        while not self.best and self._floor > self._min_count:
            self._floor = max(self._min_count, self._floor // 8)
            self._count_afresh()
        return self.best

    def merge(self, product: int) -> None:
        self.best, size, has_room = self._merge(product)
        if not has_room:
            self._make_room(size)

    def merge_into_old(self, product: int) -> None:
        """The kernel takes the product's pairs for new. If it had some before, count again."""
        keys = self._index.table["key"]
        had_pairs = product in self._layout.cells or product in keys >> 32
        had_pairs = had_pairs or product in keys & 0xFFFFFFFF
        self.merge(product)
        if had_pairs:
            self._count_afresh()

    def _count_afresh(self) -> None:
        pairs, places = take_census(self._layout, self._floor, self._threads)
        sizes = pairs["size"]
        self._index_pairs(pairs, places, int(sizes.sum()), int(sizes.max(initial=0)))

    def _make_room(self, size: int) -> None:
        """Drop what has been merged or has become rare, before a merge at `size` places."""
        table, _, places, _ = self._index
        pairs = pairs_in(table, self._floor)
        pairs = pairs.take(np.argsort(pairs["start"]))
        used = kernels.pack_places(pairs, places)
        if used * 9 // 8 + 2 * size >= len(places):
            places = np.resize(places, used * 5 // 4 + 2 * size + 1)
        self._index_pairs(pairs, places, used, size)

    def _index_pairs(
        self, pairs: Records, places: NDArray[np.uint32], used: int, size: int
    ) -> None:
        """Index these pairs, whose lists fill `used` places, with room for a merge at `size`."""
        table = table_of(pairs, len(pairs) // 2 + 1 + min(2 * size, len(self._scratch.tallies)))
        heap = np.zeros(len(table) // 2, RANKED)
        rank_all(pairs, heap)
        usage = np.array([(used, len(pairs), len(pairs), self._floor)], kernels.USAGE)
        self._index = kernels.Index(table, heap, places, usage)
        self.best = int(heap[0]["key"])
        if len(self._scratch.made) < 2 * size:
            self._scratch = self._scratch._replace(made=np.empty(2 * size, kernels.MADE))
        self._merge = bound(kernels.merge_best, self._layout, self._index, self._scratch)
