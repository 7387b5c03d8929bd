"""Cutting many words with a BPE model at once, exactly as the library cuts each."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.kernels import helper, tight_kernel
from tokbuild.learn.layout import Sequences
from tokbuild.learn.token_index import TokenIndex, offsets_of
from tokbuild.schema.models import BPE, affixes_of
from tokbuild.schema.spelling import BYTE_CHARACTERS

_SPREAD = 0x1E3779B97F4A7C15
_JOINED = -2  # a symbol that has become part of the one before it


class _Table(NamedTuple):
    keys: NDArray[np.int64]  # [2 ** n]: left << 32 | right, or -1 in a free slot
    ranks: NDArray[np.int32]  # [2 ** n]
    products: NDArray[np.int32]  # [merges]


class Cut(NamedTuple):
    tokens: Sequences  # -1 stands for a character that the vocabulary lacks
    last_ranks: NDArray[np.int32]  # [words]: the last merge applied, or -1


class Cutter:
    """Applies the merges alone: `ignore_merges` and the byte fallback are the caller's."""

    def __init__(self, model: BPE) -> None:
        self.model = model
        self.index, merges = TokenIndex(model.vocab), model.merges
        parts = list(chain.from_iterable(merges))
        text, ends = "".join(parts), offsets_of(parts)
        ids = self.index.find(text, ends[:-1], ends[1:]).astype(np.int64)
        ends = ends[::2]
        if model.continuing_subword_prefix:
            parts = [model.product(*merge) for merge in merges]
            text, ends = "".join(parts), offsets_of(parts)
        products = self.index.find(text, ends[:-1], ends[1:])
        slots = 2 << len(merges).bit_length()
        self._table = _Table(np.full(slots, -1, np.int64), np.zeros(slots, np.int32), products)
        _fill(self._table, ids[::2] << 32 | ids[1::2])

    def cut_words(self, words: Sequences, byte_level: bool) -> Cut:
        """`words` are bytes or code points, and none is empty."""
        forms = np.ones(len(words.symbols), np.uint8)
        forms[words.offsets[:-1]] = 0
        forms[words.offsets[1:] - 1] += 2
        return self._cut(words, forms, byte_level)

    def cut_tokens(self, tokens: list[str]) -> Cut:
        """Each token from its own characters, at the place in a word that its affixes name."""
        prefix, suffix = affixes_of(self.model)
        texts = [bare_text(t, prefix, suffix) for t in tokens] if prefix or suffix else tokens
        symbols = np.frombuffer("".join(texts).encode("utf-32-le"), np.int32)
        offsets = offsets_of(texts)
        forms = np.ones(len(symbols), np.uint8)
        for index, text in enumerate(texts if prefix or suffix else ()):
            is_ending = bool(suffix) and tokens[index].endswith(text + suffix)
            forms[offsets[index]] = len(tokens[index]) > len(text) + is_ending * len(suffix)
            forms[offsets[index + 1] - 1] += 2 * is_ending
        return self._cut(Sequences(symbols, offsets, np.ones(len(texts), np.int64)), forms, False)

    def _cut(self, words: Sequences, forms: NDArray[np.uint8], byte_level: bool) -> Cut:
        """A form is 1 if the symbol continues a word, plus 2 if it ends one."""
        vocab, (prefix, suffix) = self.model.vocab, affixes_of(self.model)
        is_present = np.zeros(int(words.symbols.max(initial=0)) + 1, np.bool_)
        is_present[words.symbols] = True
        ids = np.full((4, len(is_present)), -1, np.int32)
        for symbol in np.flatnonzero(is_present).tolist():
            char = BYTE_CHARACTERS[symbol] if byte_level else chr(symbol)
            spellings = (char, prefix + char, char + suffix, prefix + char + suffix)
            ids[:, symbol] = [vocab.get(spelling, -1) for spelling in spellings]
        symbols, offsets = ids[forms, words.symbols], words.offsets.copy()
        longest = int(np.diff(offsets).max(initial=0))
        last_ranks = np.full(len(words.counts), -1, np.int32)
        space = np.empty((5, longest + 1), np.int64)
        _cut_all(self._table, symbols, offsets, last_ranks, space[0], space[1], space[2:].ravel())
        return Cut(Sequences(symbols[: offsets[-1]], offsets, words.counts), last_ranks)


def bare_text(token: str, prefix: str, suffix: str) -> str:
    """A token without its affixes: "##ab</w>" -> "ab". An affix alone is its own text."""
    token = token.removesuffix(suffix) or token
    return token.removeprefix(prefix) or token


@helper
def _slot(table: _Table, key: int) -> int:
    mask = len(table.keys) - 1
    slot = (key * _SPREAD >> 32) & mask
    while table.keys[slot] != key and table.keys[slot] >= 0:
        slot = (slot + 1) & mask
    return slot


@helper
def _rank(table: _Table, left: int, right: int) -> int:
    if left < 0 or right < 0:
        return -1
    slot = _slot(table, int(np.int64(left) << 32 | right))
    return int(table.ranks[slot]) if table.keys[slot] >= 0 else -1


@tight_kernel
def _fill(table: _Table, keys: NDArray[np.int64]) -> None:
    """A repeated merge ends up with its last rank, as in the library."""
    for rank in range(len(keys)):
        slot = _slot(table, keys[rank])
        table.keys[slot], table.ranks[slot] = keys[rank], rank


@helper
def _push(heap: NDArray[np.int64], size: int, rank: int, position: int) -> int:
    if rank < 0:
        return size
    at, entry = size, rank << 32 | position
    while at and heap[(at - 1) >> 1] > entry:
        heap[at], at = heap[(at - 1) >> 1], (at - 1) >> 1
    heap[at] = entry
    return size + 1


@helper
def _drop_first(heap: NDArray[np.int64], size: int) -> int:
    size -= 1
    at, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= heap[size]:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = heap[size]
    return size


@tight_kernel
def _cut_all(
    table: _Table,
    symbols: NDArray[np.int32],
    offsets: NDArray[np.int64],
    last_ranks: NDArray[np.int32],
    before: NDArray[np.int64],
    after: NDArray[np.int64],
    heap: NDArray[np.int64],
) -> None:
    """Merge in place, lowest rank first and then leftmost. With `a a`, "aaa" becomes aa, a."""
    start = written = 0
    for index in range(len(last_ranks)):
        word, size = symbols[start : offsets[index + 1]], 0
        for at in range(len(word)):
            before[at], after[at] = at - 1, at + 1
            if at:
                size = _push(heap, size, _rank(table, word[at - 1], word[at]), at - 1)
        while size:
            product, at = table.products[heap[0] >> 32], heap[0] & 0xFFFFFFFF
            size = _drop_first(heap, size)
            right = after[at]
            rank = _rank(table, word[at], word[right]) if right < len(word) else -1
            if rank < 0 or table.products[rank] != product:
                continue
            word[at], word[right], last_ranks[index] = product, _JOINED, rank
            after[at] = after[right]
            if before[at] >= 0:
                size = _push(heap, size, _rank(table, word[before[at]], product), before[at])
            if after[at] < len(word):
                before[after[at]] = at
                size = _push(heap, size, _rank(table, product, word[after[at]]), at)
        for at in range(len(word)):
            if word[at] != _JOINED:
                symbols[written] = word[at]
                written += 1
        start, offsets[index + 1] = offsets[index + 1], written
