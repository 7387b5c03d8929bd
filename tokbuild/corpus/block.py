"""A block of documents in one buffer: what every reader makes and the counting kernel eats."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Document = str | list[str]  # a text, or the words of a text that the user has split
Offsets = NDArray[np.int64]

BLOCK_BYTES = 1 << 20  # stays in a core's cache between reading and counting
PADDING = 128  # lets a kernel load whole vectors at the end of the text


class Block(NamedTuple):
    r"""Whole documents as UTF-8, which is not validated yet. Empty documents mean nothing.

    Without `offsets` the text is raw lines, and every "\n" and every "\r" ends a document.
    """

    data: bytearray  # `size` bytes of text, then at least PADDING bytes of no meaning
    size: int
    offsets: Offsets | None = None  # [n + 1], 0 to size: piece i is offsets[i]:offsets[i + 1]
    sentences: Offsets | None = None  # pieces are words: sentences[j]:sentences[j + 1] is a text

    @classmethod
    def of(cls, documents: Sequence[str]) -> "Block":
        return cls.of_bytes([document.encode() for document in documents])

    @classmethod
    def of_words(cls, documents: Sequence[Sequence[str]]) -> "Block":
        block = cls.of(list(chain.from_iterable(documents)))
        return block._replace(sentences=offsets_of(list(map(len, documents))))

    @classmethod
    def of_bytes(cls, pieces: Sequence[bytes | bytearray]) -> "Block":
        data = bytearray().join([*pieces, bytes(PADDING)])
        return cls(data, len(data) - PADDING, offsets_of(list(map(len, pieces))))

    @classmethod
    def of_lines(cls, text: bytes | bytearray) -> "Block":
        return cls(bytearray().join([text, bytes(PADDING)]), len(text))

    @property
    def presplit(self) -> bool:
        """Whether each piece is a word of the user's, before which no space may be put."""
        return self.sentences is not None

    def array(self) -> NDArray[np.uint8]:
        """The buffer, padding included, without a copy."""
        return np.frombuffer(self.data, np.uint8)

    def pieces(self) -> list[str]:
        """The non-empty texts that are normalized and split apart: documents, or their words."""
        if self.offsets is None:
            return [line.decode() for line in self.data[: self.size].splitlines() if line]
        spans = pairwise(self.offsets.tolist())
        return [self.data[start:end].decode() for start, end in spans if end > start]

    def documents(self) -> list[Document]:
        """The non-empty documents."""
        if self.offsets is None or self.sentences is None:
            return list(self.pieces())
        words = [self.data[start:end].decode() for start, end in pairwise(self.offsets.tolist())]
        texts = (words[start:end] for start, end in pairwise(self.sentences.tolist()))
        return [list(filter(None, text)) for text in texts if any(text)]


def offsets_of(lengths: Sequence[int] | Offsets) -> Offsets:
    """[2, 3] -> [0, 2, 5]"""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets
