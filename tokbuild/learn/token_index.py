"""Looking up hundreds of thousands of strings in a vocabulary, without a Python step for each."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tokbuild.count.table import Table
from tokbuild.count.text import room_for

Numbers = NDArray[np.int64]


class TokenIndex:
    def __init__(self, vocab: dict[str, int]) -> None:
        self._table = Table()
        ends = offsets_of(vocab)
        numbers = self._number("".join(vocab), ends[:-1], ends[1:])
        self._ids = np.full(len(self._table) + 2, -1, np.int32)  # the last: any other string
        self._ids[numbers] = np.fromiter(vocab.values(), np.int32, len(vocab))

    def find(self, text: str, starts: Numbers, ends: Numbers) -> NDArray[np.int32]:
        """The id of each text[starts[i]:ends[i]], or -1."""
        return self._ids.take(self._number(text, starts, ends), mode="clip")

    def _number(self, text: str, starts: Numbers, ends: Numbers) -> Numbers:
        """Each span's number in the table plus 1; 0 for an empty span, which it cannot hold."""
        encoded = np.frombuffer(text.encode() + b" ", np.uint8)
        data = room_for(len(encoded))
        data[: len(encoded)] = encoded
        places, is_filled = np.flatnonzero(encoded & 0xC0 != 0x80), ends > starts
        numbers = np.zeros(len(starts), np.int64)
        spans = places[starts[is_filled]], places[ends[is_filled]]
        numbers[is_filled] = self._table.number(data, *spans) + 1
        return numbers


def offsets_of(texts: Iterable[str]) -> Numbers:
    """Where each text starts when they are joined, and where the last ends."""
    return np.concatenate(([0], np.fromiter(map(len, texts), np.int64).cumsum()))
