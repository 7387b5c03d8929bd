"""Repeatable samples that are spread over a source.

Documents go round-robin into a prime number of buckets, and buckets are taken in an order that
spaces them evenly, while they fit. So the sample depends on the documents and their order alone:
not on line endings, formats, or where one file ends. Of a source that is far larger than the
sample, only evenly spaced parts are read.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tokbuild import progress
from tokbuild.corpus.block import Block
from tokbuild.corpus.document import Document
from tokbuild.corpus.parts import Part
from tokbuild.diagnostics import TokbuildError

Cut = Callable[[int], list[Part]]  # a source in parts of about so many bytes

READ_WHOLE_UP_TO = 256 << 20  # for `max_bytes`
SAMPLE_WHOLE_UP_TO = 16 << 20  # for figures and the load test

_BUCKETS = 65_521
_GOLDEN_STEP = 40_494  # _BUCKETS times 0.618...
_STRETCHES = 256  # how many stretches of a large source are read


@dataclass(frozen=True)
class Subsampled:
    """A part with only the documents of some buckets."""

    part: Part
    first: int  # the number of its first document
    buckets: NDArray[np.bool_]

    @property
    def size(self) -> int:
        return self.part.size

    def blocks(self) -> Iterator[Block]:
        return _kept(self.part.blocks(), self.first, self.buckets)


def subsample(cut: Cut, size: int, max_bytes: int, at_least_one: bool = False) -> list[Part]:
    """Parts that hold at most `max_bytes` of the text of a source of `size` bytes on disk."""
    to_read = max(4 * max_bytes, READ_WHOLE_UP_TO)
    while True:
        parts = _spread(cut, size, to_read)
        buckets, firsts = np.zeros(_BUCKETS, np.int64), [0]
        with progress.stage("Sampling", sum(part.size for part in parts)) as advance:
            for part in parts:
                firsts.append(_fill_buckets(part.blocks(), firsts[-1], buckets))
                advance(part.size)
        if buckets.sum() >= max_bytes or to_read >= size:
            break
        to_read *= 4  # most of each file is other columns
    if buckets.sum() <= max_bytes:
        return parts
    smallest = buckets[buckets > 0].min()
    chosen = _choose(buckets, max(max_bytes, smallest * at_least_one))
    if not buckets[chosen].any():
        message = "`max_bytes` is too small to hold any of this source's documents"
        help = f"raise it to {smallest:,} or more, or cut the documents shorter"
        raise TokbuildError.of(message, help, ("max_bytes",))
    return [Subsampled(part, first, chosen) for part, first in zip(parts, firsts, strict=False)]


def sample_parts(cut: Cut, size: int, max_bytes: int) -> list[Document]:
    """A sample for measuring, which reads little however large the source is."""
    to_read = max(2 * max_bytes, SAMPLE_WHOLE_UP_TO)
    parts = _spread(cut, size, to_read)
    total = sum(part.size + 1 for part in parts)
    limits = (2 * to_read * (part.size + 1) // total for part in parts)
    heads = (head(part.blocks(), limit) for part, limit in zip(parts, limits, strict=True))
    return sample_blocks([block for blocks in heads for block in blocks], max_bytes)


def sample_blocks(blocks: Sequence[Block], max_bytes: int) -> list[Document]:
    """All of the documents if they fit. Otherwise some, with the very long ones cut short."""
    if sum(block.lengths().sum() for block in blocks) <= max_bytes:
        return [document for block in blocks for document in block.documents()]
    longest = max(max_bytes // 16, min(max_bytes, 4096))
    buckets = np.zeros(_BUCKETS, np.int64)
    _fill_buckets(blocks, 0, buckets, longest)
    kept = _kept(blocks, 0, _choose(buckets, max_bytes))
    documents = (document for block in kept for document in block.documents())
    return list(filter(None, (_shortened(document, longest) for document in documents)))


def head(blocks: Iterable[Block], size: int) -> Iterator[Block]:
    """Blocks until they hold `size` bytes."""
    for block in blocks:
        yield block
        if (size := size - block.size) <= 0:
            return


def _spread(cut: Cut, size: int, to_read: int) -> list[Part]:
    parts = cut(max(to_read // _STRETCHES, size >> 16))
    if size <= to_read:
        return parts
    # Files that cannot be cut may each be larger than `to_read`, so take at least 16.
    wanted = min(len(parts), max(16, len(parts) * to_read // size))
    return [parts[index * len(parts) // wanted] for index in range(wanted)]


def _bucket_numbers(first: int, count: int) -> NDArray[np.int64]:
    return np.arange(first, first + count, dtype=np.int64) * _GOLDEN_STEP % _BUCKETS


def _fill_buckets(
    blocks: Iterable[Block], first: int, buckets: NDArray[np.int64], longest: int | None = None
) -> int:
    """Add each document's size to its bucket, and return the number of the next document."""
    for block in blocks:
        lengths = block.lengths().clip(0, longest)
        np.add.at(buckets, _bucket_numbers(first, len(lengths)), lengths)
        first += len(lengths)
    return first


def _choose(buckets: NDArray[np.int64], max_bytes: int) -> NDArray[np.bool_]:
    chosen: NDArray[np.bool_] = np.cumsum(buckets) <= max_bytes
    room = max_bytes - buckets[chosen].sum()
    for bucket in np.flatnonzero(~chosen & (buckets > 0) & (buckets <= room)).tolist():
        if buckets[bucket] <= room:
            chosen[bucket] = True
            room -= buckets[bucket]
    return chosen


def _kept(blocks: Iterable[Block], first: int, buckets: NDArray[np.bool_]) -> Iterator[Block]:
    for block in blocks:
        count = len(block.lengths())
        yield block.keep(buckets[_bucket_numbers(first, count)])
        first += count


def _shortened(document: Document, size: int) -> Document:
    if isinstance(document, str):
        return document[:size].encode()[:size].decode(errors="ignore")
    ends = np.cumsum([len(word.encode()) for word in document])
    return document[: np.searchsorted(ends, size, side="right")]
