"""A block of documents in one buffer: the output of readers and the counting kernel's input."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.corpus.document import Document

Offsets = NDArray[np.int64]

BLOCK_BYTES = 1 << 20  # stays in a core's cache between reading and counting
PADDING = 128  # lets a kernel load whole vectors at the end of the text


class Block(NamedTuple):
    r"""Whole documents as UTF-8, which is not validated yet. Empty documents are ignored.

    Without `offsets` the text is raw lines, and every "\n" and every "\r" ends a document.
    """

    data: bytearray  # `size` bytes of text, then at least PADDING arbitrary bytes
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

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        """One block from several that are alike."""
        texts = [memoryview(block.data)[: block.size] for block in blocks]
        if blocks[0].offsets is None:
            data = bytearray(b"\n").join([*texts, bytes(PADDING - 1)])
            return cls(data, len(data) - PADDING)
        data = bytearray().join([*texts, bytes(PADDING)])
        offsets = _chained([block.offsets for block in blocks if block.offsets is not None])
        sentences = [block.sentences for block in blocks if block.sentences is not None]
        return cls(data, len(data) - PADDING, offsets, _chained(sentences) if sentences else None)

    def is_like(self, other: "Block") -> bool:
        return (self.offsets is None, self.presplit) == (other.offsets is None, other.presplit)

    @property
    def presplit(self) -> bool:
        """Whether each piece is a word of the user's, before which no space may be put."""
        return self.sentences is not None

    def array(self) -> NDArray[np.uint8]:
        """The buffer, padding included, without a copy."""
        return np.frombuffer(self.data, np.uint8)

    def document_count(self) -> int:
        """As `len(self.lengths())`, but fast enough for every block that is counted."""
        if self.offsets is not None or not self.size:
            return len(self.lengths())
        text, has_returns = self.array()[: self.size], self.data.find(13, 0, self.size) >= 0
        count = int(text[0] not in (10, 13))
        for start in range(0, self.size, BLOCK_BYTES):  # one huge line must not be copied whole
            part = text[start : start + BLOCK_BYTES + 1]
            is_ending = (part == 10) | (part == 13) if has_returns else part == 10
            count += int(np.count_nonzero(is_ending[:-1] > is_ending[1:]))
        return count

    def lengths(self) -> Offsets:
        """The size of each non-empty document."""
        offsets = self._document_offsets()
        sizes = offsets[1:] - offsets[:-1] - (self.offsets is None)
        return sizes[sizes > 0]

    def keep(self, wanted: NDArray[np.bool_]) -> "Block":
        """The block with only some of its non-empty documents."""
        offsets = self._document_offsets()
        ending = self.offsets is None
        kept = np.flatnonzero(np.diff(offsets) > ending)[wanted]
        spans = zip(offsets[kept].tolist(), (offsets[kept + 1] - ending).tolist(), strict=True)
        block = Block.of_bytes([self.data[start:end] for start, end in spans])
        if self.offsets is None or self.sentences is None:
            return block
        words = np.diff(self.sentences)
        chosen = np.repeat(np.isin(np.arange(len(words)), kept), words)
        sizes = np.diff(self.offsets)[chosen]
        return Block(block.data, block.size, offsets_of(sizes), offsets_of(words[kept]))

    def pieces(self) -> list[str]:
        """The non-empty texts that the pipeline gets one by one: documents, or their words."""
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

    def _document_offsets(self) -> Offsets:
        """Where each document starts, and the last ends. Each raw line has one byte of ending."""
        if self.offsets is not None:
            return self.offsets if self.sentences is None else self.offsets[self.sentences]
        text = self.array()[: self.size]
        endings = np.flatnonzero((text == 10) | (text == 13))
        return np.concatenate([[0], endings + 1, [self.size + 1]])


def blocks_of(documents: Iterable[str]) -> Iterator[Block]:
    texts: list[bytes] = []
    size = 0
    for document in documents:
        texts.append(document.encode())
        if (size := size + len(document) + 1) >= BLOCK_BYTES:
            yield Block.of_bytes(texts)
            texts, size = [], 0
    yield Block.of_bytes(texts)


def offsets_of(lengths: Sequence[int] | Offsets) -> Offsets:
    """[2, 3] -> [0, 2, 5]"""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def _chained(parts: Sequence[Offsets]) -> Offsets:
    """[0, 2, 5], [0, 1] -> [0, 2, 5, 6]"""
    steps = np.diff(np.concatenate(parts))
    joins = np.cumsum([len(part) for part in parts[:-1]], dtype=np.int64) - 1
    return offsets_of(np.delete(steps, joins))
