"""Samples of a data set on the Hub, from the starts of a few shards, so that little is fetched."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from tokbuild.corpus.block import Block
from tokbuild.corpus.document import Document
from tokbuild.corpus.parts import Part
from tokbuild.corpus.sampling import head, sample_blocks

SHARDS_FOR_TRAINING = 16
_SHARDS_FOR_MEASURING = 4


@dataclass(frozen=True)
class ShardHeads:
    """At most `max_bytes` of a stream: equal amounts from the starts of a few seeded shards."""

    shards: Sequence[Part]
    max_bytes: int
    size: int = 0

    def blocks(self) -> Iterator[Block]:
        shards, left = _shuffled(self.shards), self.max_bytes
        unfinished: list[tuple[Part, int]] = []
        for turn, shard in enumerate(shards):
            quota = left // max(1, min(SHARDS_FOR_TRAINING, len(shards)) - turn)
            taken, has_more = yield from _stretch(shard, 0, quota)
            left -= taken
            if has_more:
                unfinished.append((shard, taken))
                if turn + 1 >= SHARDS_FOR_TRAINING:
                    return
        for shard, start in unfinished:  # short shards have left room for more of the long ones
            if left > self.max_bytes // 100:
                left -= (yield from _stretch(shard, start, left))[0]


def sample_shards(parts: Sequence[Part], max_bytes: int) -> list[Document]:
    chosen = _shuffled(parts)[:_SHARDS_FOR_MEASURING]
    heads = (head(shard.blocks(), 2 * max_bytes // len(chosen)) for shard in chosen)
    return sample_blocks([block for blocks in heads for block in blocks], max_bytes)


def _shuffled(parts: Sequence[Part]) -> list[Part]:
    """By a hash, which unlike a random generator is the same in every release."""
    order = sorted(range(len(parts)), key=lambda index: xxhash.xxh3_64_intdigest(b"%d" % index))
    return [parts[index] for index in order]


def _stretch(shard: Part, start: int, size: int) -> Generator[Block, None, tuple[int, bool]]:
    """Up to `size` bytes of text from `start`. Returns their number, and whether more follow."""
    position = taken = 0
    for block in shard.blocks():
        lengths = block.lengths()
        ends = position + np.cumsum(lengths)
        wanted = (ends > start) & (ends <= start + size)
        yield block if wanted.all() else block.keep(wanted)
        position, taken = position + int(lengths.sum()), taken + int(lengths[wanted].sum())
        if position > start + size:
            return taken, True
    return taken, False
