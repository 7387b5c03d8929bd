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
from tokbuild.corpus.files import File
from tokbuild.corpus.parts import FileSpans, Part
from tokbuild.corpus.passages import PASSAGE_BYTES, in_passages
from tokbuild.diagnostics import TokbuildError

Cut = Callable[[int], list[Part]]  # a source in parts of about so many bytes

READ_WHOLE_UP_TO = 256 << 20  # for `max_bytes`
SAMPLE_WHOLE_UP_TO = 16 << 20  # for figures and the load test

_BUCKETS = 65_521
_GOLDEN_STEP = 40_494  # _BUCKETS times 0.618...
_STRETCHES = 256  # how many stretches of a large source are read
_MOST_PLACES = 1024  # and for a measuring sample
_FEWEST_PARTS = 16  # however large they are
_MOST_STARTS = 4096  # each costs a block's worth of reading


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


@dataclass(frozen=True)
class Start:
    """The documents that start within the first `size` bytes of a part's text."""

    part: Part
    size: int

    def blocks(self) -> Iterator[Block]:
        left = self.size
        for block in self.part.blocks():
            lengths = block.lengths()
            ends = np.cumsum(lengths)
            yield block if block.size <= left else block.keep(ends - lengths < left)
            if (left := left - int(lengths.sum())) <= 0:
                return


def files_read(part: Part) -> set[File]:
    if isinstance(part, Subsampled | Start):
        return files_read(part.part)
    return {span.file for span in part.spans} if isinstance(part, FileSpans) else set()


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
    parts = cut(max(to_read // _MOST_PLACES, size >> 16))
    sizes = np.array([part.size + 1 for part in parts])
    shares = sizes / sizes.sum() if size <= to_read else _drawn_shares(sizes, 4 * to_read)
    blocks, first = list[Block](), 0
    for index in np.flatnonzero(shares).tolist():
        read = list(head(parts[index].blocks(), int(2 * to_read * shares[index])))
        if size > to_read:  # a part gives text by how often it was drawn, whatever its size
            read = list(map(in_passages, read))
            rate = 4 * max_bytes * shares[index] / max(1, sum(block.size for block in read))
            for at, block in enumerate(read):
                numbers = _bucket_numbers(first, len(block.lengths()))
                read[at], first = block.keep(numbers < rate * _BUCKETS), first + len(numbers)
        blocks += read
    if not any(block.size for block in blocks):  # each place lay within one of a few huge documents
        blocks = list(head((block for part in parts for block in part.blocks()), to_read))
    return sample_blocks(blocks, max_bytes)


def _drawn_shares(sizes: NDArray[np.int64], to_read: int) -> NDArray[np.float64]:
    """Each part's share of evenly spaced bytes: as many as can be read within `to_read`."""
    ends, places = np.cumsum(sizes), _MOST_PLACES
    while True:
        drawn = np.searchsorted(ends, (2 * np.arange(places) + 1) * ends[-1] // (2 * places))
        if places <= _FEWEST_PARTS or sizes[np.unique(drawn)].sum() <= to_read:
            return np.bincount(drawn, minlength=len(sizes)) / places
        places //= 2


def sample_blocks(blocks: Sequence[Block], max_bytes: int) -> list[Document]:
    """All of the documents if they fit. Otherwise some, with the long ones cut into passages."""
    if blocks[1:] and all(b.offsets is not None and b.is_like(blocks[0]) for b in blocks):
        blocks = [Block.joined(blocks)]  # each of a thousand small ones would cost its own calls
    if sum(block.lengths().sum() for block in blocks) > max_bytes:
        blocks = [in_passages(block, min(max_bytes, PASSAGE_BYTES)) for block in blocks]
        buckets = np.zeros(_BUCKETS, np.int64)
        _fill_buckets(blocks, 0, buckets)
        blocks = list(_kept(blocks, 0, _choose(buckets, max_bytes)))
    return [document for block in blocks for document in block.documents()]


def head(blocks: Iterable[Block], size: int) -> Iterator[Block]:
    """Blocks until they hold `size` bytes."""
    for block in blocks:
        yield block
        if (size := size - block.size) <= 0:
            return


def _spread(cut: Cut, size: int, to_read: int) -> list[Part]:
    """Evenly spaced stretches, and the start of each large file that cannot be cut into any."""
    stretch = max(to_read // _STRETCHES, size >> 16)
    parts = cut(stretch)
    if size <= to_read or len(parts) <= _FEWEST_PARTS:
        return parts
    large = [part for part in parts if _is_large_file(part, stretch)]
    starts: list[Part] = []
    if 0 < len(large) <= _MOST_STARTS:
        starts = [Start(part, max(1, part.size * to_read // size)) for part in large]
        parts = [part for part in parts if not _is_large_file(part, stretch)]
    wanted = min(len(parts), max(1 if starts else _FEWEST_PARTS, len(parts) * to_read // size))
    return [parts[index * len(parts) // wanted] for index in range(wanted)] + starts


def _is_large_file(part: Part, stretch: int) -> bool:
    is_whole = isinstance(part, FileSpans) and part.size == part.spans[0].file.size
    return is_whole and part.size > stretch


def _bucket_numbers(first: int, count: int) -> NDArray[np.int64]:
    return np.arange(first, first + count, dtype=np.int64) * _GOLDEN_STEP % _BUCKETS


def _fill_buckets(blocks: Iterable[Block], first: int, buckets: NDArray[np.int64]) -> int:
    """Add each document's size to its bucket, and return the number of the next document."""
    for block in blocks:
        lengths = block.lengths()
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
