"""Encoding many words with a BPE model at once, exactly as the library encodes each."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.corpus.block import offsets_of
from tokbuild.jit import helper, tight_kernel
from tokbuild.jit.intrinsics import pick
from tokbuild.learn.bpe.pair_table import Records, find, home_slot, key_of
from tokbuild.learn.layout import Sequences, symbol_counts
from tokbuild.schema.models import BPE, affixes_of
from tokbuild.schema.spelling import BYTE_CHARACTERS, affixed_forms, bare_text
from tokbuild.system.threads import side_by_side

# A table as in pair_table.py. Its keys hold ids + 1, so that 0 is left for what has no id.
_MERGE = np.dtype([("key", "i8"), ("rank", "i4"), ("merged", "i4")], align=True)
# The word being encoded is a doubly linked list, with a token's node at its first character: the
# positions of its neighbours, its own id + 1, and what it would merge into with the next.
_CHARACTER = np.dtype([(name, "u4") for name in ("previous", "next", "symbol", "merged")])
_NO_MERGE = 2**62
_CACHE_SLOTS = 2**14


class _Merges(NamedTuple):
    table: Records
    cache: Records  # recent lookups, misses included; small enough to stay in the CPU's cache


class Segmentation(NamedTuple):
    tokens: Sequences  # -1 stands for a character that the vocabulary lacks
    last_ranks: NDArray[np.int32]  # [words]: the last merge applied, or -1


class BatchEncoder:
    """Applies the merges alone: `ignore_merges` and the byte fallback are the caller's."""

    def __init__(self, model: BPE, threads: int = 1) -> None:
        self._model, self._threads = model, threads
        parts, merged_ids = (np.frombuffer(ids, np.int64) for ids in model.merge_ids()[:2])
        self._table = np.zeros(1 << (len(merged_ids) * 3 // 2).bit_length(), _MERGE)
        _fill(self._table, parts, merged_ids)

    def encode_words(self, words: Sequences, byte_level: bool) -> Segmentation:
        """`words` are bytes or code points, and none is empty."""
        forms = np.ones(len(words.symbols), np.uint8)
        forms[words.offsets[:-1]] = 0
        forms[words.offsets[1:] - 1] += 2
        return self._encode(words, forms, byte_level)

    def encode_tokens(self, tokens: list[str]) -> Segmentation:
        """Each token from its own characters, at the position in a word that its affixes name."""
        prefix, suffix = affixes_of(self._model)
        texts = [bare_text(t, prefix, suffix) for t in tokens] if prefix or suffix else tokens
        symbols = code_points("".join(texts))
        offsets = offsets_of(list(map(len, texts)))
        forms = np.ones(len(symbols), np.uint8)
        for index, text in enumerate(texts if prefix or suffix else ()):
            is_ending = bool(suffix) and tokens[index].endswith(text + suffix)
            forms[offsets[index]] = len(tokens[index]) > len(text) + is_ending * len(suffix)
            forms[offsets[index + 1] - 1] += 2 * is_ending
        return self._encode(
            Sequences(symbols, offsets, np.ones(len(texts), np.int64)), forms, False
        )

    def _encode(self, words: Sequences, forms: NDArray[np.uint8], byte_level: bool) -> Segmentation:
        """A form is 1 if the symbol continues a word, plus 2 if it ends one."""
        vocab, (prefix, suffix) = self._model.vocab, affixes_of(self._model)
        once = words._replace(counts=np.ones_like(words.counts))
        present = range(256) if byte_level else np.flatnonzero(symbol_counts(once)).tolist()
        ids = np.full((4, max(present, default=0) + 1), -1, np.int32)
        for symbol in present:
            char = BYTE_CHARACTERS[symbol] if byte_level else chr(symbol)
            spellings = affixed_forms(char, prefix, suffix)
            ids[:, symbol] = [vocab.get(spelling, -1) for spelling in spellings]
        encode = partial(self._encode_shard, ids, forms)
        parts = zip(*side_by_side(encode, words.shards(self._threads)), strict=True)
        tokens, lengths, last_ranks = map(np.concatenate, parts)
        return Segmentation(Sequences(tokens, offsets_of(lengths), words.counts), last_ranks)

    def _encode_shard(
        self, ids: NDArray[np.int32], forms: NDArray[np.uint8], words: Sequences
    ) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int32]]:
        lengths = np.diff(words.offsets)
        tokens, last_ranks = np.empty(lengths.sum(), np.int32), np.empty(len(lengths), np.int32)
        room = int(lengths.max(initial=0)) + 2
        space = np.empty(room, _CHARACTER), np.empty(2 * room, np.int64)
        merges = _Merges(self._table, np.zeros(_CACHE_SLOTS, _MERGE))
        size = _encode_all(merges, ids, forms, words, *space, tokens, lengths, last_ranks)
        return tokens[:size], lengths, last_ranks


def code_points(text: str) -> NDArray[np.int32]:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


@tight_kernel
def _fill(table: Records, parts: NDArray[np.int64], merged_ids: NDArray[np.int64]) -> None:
    """A repeated merge ends up with its last rank, as in the library."""
    for rank in range(len(merged_ids)):
        left, right = parts[2 * rank] + 1, parts[2 * rank + 1] + 1
        if left and right and merged_ids[rank] >= 0:
            merge = table[find(table, key_of(left, right))]
            merge["key"], merge["rank"] = key_of(left, right), rank
            merge["merged"] = merged_ids[rank] + 1


@helper
def _candidate(merges: _Merges, word: Records, at: int) -> int:
    """The merge of a token with the next as rank << 32 | position, so that the least goes first."""
    token = word[np.uintp(at)]
    key = key_of(token["symbol"], word[token["next"]]["symbol"])
    merge = merges.cache[home_slot(merges.cache, key)]
    if merge["key"] != key:
        found = merges.table[find(merges.table, key)]
        merge["key"], merge["rank"], merge["merged"] = key, found["rank"], found["merged"]
    token["merged"] = merge["merged"]
    return int(pick(merge["merged"] != 0, key_of(merge["rank"], at), _NO_MERGE))


@helper
def _update(tree: NDArray[np.int64], leaf: int, candidate: int) -> None:
    """A tournament tree: each node is the minimum of its children, so node 1 is the best merge."""
    node, one = np.uintp(leaf), np.uintp(1)
    while node > one:
        tree[node] = candidate
        candidate, node = min(candidate, tree[node ^ one]), node >> one
    tree[1] = candidate


@tight_kernel
def _encode_all(
    merges: _Merges,
    ids: NDArray[np.int32],
    forms: NDArray[np.uint8],
    words: Sequences,
    word: Records,
    tree: NDArray[np.int64],
    tokens: NDArray[np.int32],
    lengths: NDArray[np.int64],
    last_ranks: NDArray[np.int32],
) -> int:
    """Merge lowest rank first and then leftmost: with `a a`, "aaa" becomes aa, a.

    Each word's `lengths` changes from characters to tokens. Returns the number of all tokens.
    """
    written = 0
    for index in range(len(lengths)):
        size = lengths[index] + 1  # positions 0 and `size` hold no token
        for at in range(size + 1):
            word[at]["previous"], word[at]["next"], word[at]["symbol"] = at - 1, at + 1, 0
        for at in range(1, size):
            source = np.uintp(words.offsets[index] + at - 1)
            word[at]["symbol"] = ids[forms[source], words.symbols[source]] + 1
        for at in range(size):
            tree[size + at] = _candidate(merges, word, at)
        for node in range(size - 1, 0, -1):
            tree[node] = min(tree[2 * node], tree[2 * node + 1])
        last_ranks[index] = -1
        while tree[1] != _NO_MERGE:
            last_ranks[index], at = tree[1] >> 32, tree[1] & 0xFFFFFFFF
            token = word[at]
            previous, joined = token["previous"], token["next"]
            token["symbol"], token["next"] = token["merged"], word[joined]["next"]
            word[token["next"]]["previous"] = at
            _update(tree, size + joined, _NO_MERGE)
            _update(tree, size + previous, _candidate(merges, word, previous))
            _update(tree, size + at, _candidate(merges, word, at))
        first, at = written, 1
        while at < size:
            tokens[written], at = word[at]["symbol"] - 1, word[at]["next"]
            written += 1
        lengths[index] = written - first
    return written
