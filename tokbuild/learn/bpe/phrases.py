"""Phrases, which are runs of words, as the token ids from which superwords are learned."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tokbuild.count.pipeline.pieces import Pieces
from tokbuild.count.utf8 import Bytes, Numbers
from tokbuild.count.words import WordCounts
from tokbuild.jit import helper, tight_kernel, unsigned
from tokbuild.learn.bpe.encoding import BatchEncoder
from tokbuild.learn.interning import intern_parts
from tokbuild.learn.layout import Sequences, check_room
from tokbuild.schema.models import BPE
from tokbuild.schema.spelling import unspell_bytes

_BYTES_PER_TOKEN = 12  # its id, its word's number, and the copy that is left after splitting


def encode_phrases(model: BPE, phrases: WordCounts, space: str, threads: int) -> Sequences:
    """What the merges make of each phrase, from encoding each distinct word only once.

    `space` is as the vocabulary spells it. A phrase is split before a space only where no merge
    joins the two sides, so the result is exactly that of encoding it whole.
    """
    to_bytes = unspell_bytes if phrases.byte_level else str.encode
    lead = to_bytes(space)[0]  # other characters may start with this byte too, which is as safe
    is_boundary = np.zeros((256, 256), np.bool_)  # by the bytes on either side
    is_boundary[:, lead] = True
    for left, right in model.merges:
        is_boundary[to_bytes(left[-1])[-1], to_bytes(right[0])[0]] = False
    distinct, numbered = intern_parts(phrases, partial(_split_at, is_boundary))
    encoder = BatchEncoder(model, threads)
    words = encoder.encode_words(Sequences.of(distinct, threads), phrases.byte_level).tokens
    size = int(np.diff(words.offsets).astype(np.int32)[numbered.symbols].sum(dtype=np.int64))
    check_room(size, _BYTES_PER_TOKEN)
    encoded = Sequences(np.empty(size, np.int32), np.zeros_like(numbered.offsets), phrases.counts)
    _substitute(numbered, words, encoded)
    return encoded


class PairSketch:
    """An upper bound on the count of every pair, from a hash table that ignores collisions."""

    def __init__(self, phrases: Sequences) -> None:
        self._phrases = phrases
        self._counts = np.zeros(1 << (len(phrases.symbols) // 8).bit_length(), np.int64)
        _sketch(phrases, self._counts)

    def count_at_rank(self, rank: int) -> int:
        """About the count of the pair with this rank, where the most frequent has rank 1."""
        at = len(self._counts) - rank
        return int(np.partition(self._counts, at)[at]) if at >= 0 else 0

    def split_below(self, threshold: int) -> Sequences:
        """The phrases with a -1 in each pair that counts less, and without tokens left alone.

        Merging only lowers counts, so a later pair across such a point is at least as rare. Every
        merge that counts `threshold` or more is therefore the same as on the whole phrases.
        """
        phrases = self._phrases
        symbols = np.empty(len(phrases.symbols) * 3 // 2 + 2, np.int32)
        offsets = np.zeros_like(phrases.offsets)
        _keep_frequent(phrases, self._counts >= threshold, symbols, offsets)
        return Sequences(symbols[: offsets[-1]], offsets, phrases.counts * (np.diff(offsets) > 0))


def _split_at(is_boundary: NDArray[np.bool_], phrases: Pieces) -> Iterator[Pieces]:
    size = int(phrases.ends[-1])
    bounds, counts = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)
    found = _find_words(phrases.data, phrases.starts, phrases.ends, is_boundary, bounds, counts)
    bounds[found] = size
    yield Pieces(phrases.data, bounds[:found], bounds[1 : found + 1], counts[:found])


@tight_kernel
def _find_words(
    data: Bytes,
    starts: Numbers,
    ends: Numbers,
    is_boundary: NDArray[np.bool_],
    word_starts: Numbers,
    owners: Numbers,
) -> int:
    """List where each word starts, and in which phrase. Returns how many there are."""
    found = 0
    for phrase in range(len(starts)):
        word_starts[found], owners[found] = starts[phrase], phrase
        found += 1
        for at in range(starts[phrase] + 1, ends[phrase]):
            word_starts[unsigned(found)], owners[unsigned(found)] = at, phrase  # spares a branch
            found += int(is_boundary[data[unsigned(at - 1)], data[unsigned(at)]])
    return found


@tight_kernel
def _substitute(phrases: Sequences, words: Sequences, encoded: Sequences) -> None:
    """Replace each word's number by its tokens: [1, 0] with words [7], [8, 9] gives [8, 9, 7]."""
    written = 0
    for phrase in range(len(phrases.counts)):
        for word in phrases.symbols[phrases.offsets[phrase] : phrases.offsets[phrase + 1]]:
            for at in range(words.offsets[word], words.offsets[word + 1]):
                encoded.symbols[unsigned(written)] = words.symbols[unsigned(at)]
                written += 1
        encoded.offsets[phrase + 1] = written


@helper
def _slot(phrases: Sequences, at: int, slots: int) -> int:
    """Where the sketch, whose size is a power of two, counts the pair that starts at `at`."""
    left, right = int(phrases.symbols[unsigned(at)]) + 1, int(phrases.symbols[unsigned(at + 1)]) + 1
    return unsigned((left * 0x9E3779B1 ^ right * 0x85EBCA77) >> 7 & slots - 1)


@tight_kernel
def _sketch(phrases: Sequences, counts: Numbers) -> None:
    for phrase in range(len(phrases.counts)):
        for at in range(phrases.offsets[phrase], phrases.offsets[phrase + 1] - 1):
            counts[_slot(phrases, at, len(counts))] += phrases.counts[phrase]


@tight_kernel
def _keep_frequent(
    phrases: Sequences, is_frequent: NDArray[np.bool_], kept: NDArray[np.int32], offsets: Numbers
) -> None:
    """If only (a, b) and (d, e) are frequent, "abcde" becomes a, b, -1, d, e, -1."""
    written = 0
    for phrase in range(len(phrases.counts)):
        joins_left, last = False, phrases.offsets[phrase + 1] - 1
        for at in range(phrases.offsets[phrase], last + 1):
            joins_right = at < last and is_frequent[_slot(phrases, at, len(is_frequent))]
            kept[unsigned(written)], kept[unsigned(written + 1)] = phrases.symbols[unsigned(at)], -1
            written += int(joins_left | joins_right) + int(joins_left > joins_right)
            joins_left = joins_right
        offsets[phrase + 1] = written
