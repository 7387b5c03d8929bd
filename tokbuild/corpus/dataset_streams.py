"""Reading through the `datasets` library, shard by shard, as Arrow batches."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import xxhash

from tokbuild.corpus.block import Block
from tokbuild.corpus.document import Document
from tokbuild.corpus.parts import Part
from tokbuild.corpus.readers.arrow_batches import read_tables
from tokbuild.corpus.sampling import head, sample_blocks
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import TokbuildError, choose_from, library_errors

_BATCH_ROWS = 1000
_SHARDS_FOR_TRAINING = 16
_SHARDS_FOR_MEASURING = 4


@dataclass(frozen=True)
class Shard:
    stream: Any
    index: int
    source: Source
    label: str
    size: int

    def blocks(self) -> Iterator[Block]:
        count = self.stream.num_shards
        name = f"{self.label}, shard {self.index + 1}" if count > 1 else self.label
        with library_errors(f"cannot read `{name}`", key=("dataset",)):
            yield from read_dataset(self.stream.shard(count, self.index), self.source, name)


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
            quota = left // max(1, min(_SHARDS_FOR_TRAINING, len(shards)) - turn)
            taken, has_more = yield from _stretch(shard, 0, quota)
            left -= taken
            if has_more:
                unfinished.append((shard, taken))
                if turn + 1 >= _SHARDS_FOR_TRAINING:
                    return
        for shard, start in unfinished:  # short shards have left room for more of the long ones
            if left > self.max_bytes // 100:
                left -= (yield from _stretch(shard, start, left))[0]


def load(path: str, source: Source, label: str, commit: str | None = None) -> Any:
    """The split as a stream. Nothing is downloaded but what is read."""
    with library_errors(f"cannot open the data set `{label}`", key=("dataset",)):
        splits = datasets.load_dataset(path, source.config, revision=commit, streaming=True)
    return choose_split(splits, source.split, label)


def saved_files(folder: Path, source: Source, label: str) -> list[str]:
    """The Arrow files of the split in a folder that `save_to_disk` wrote."""
    if source.config:
        message = f"`{label}` was saved with `save_to_disk`, and has no configurations"
        raise TokbuildError.of(message, "remove `config`", ("config",))
    with library_errors(f"cannot open the data set `{label}`", key=("dataset",)):
        saved = datasets.load_from_disk(str(folder), keep_in_memory=False)
    splits = saved if isinstance(saved, Mapping) else {str(saved.split or "train"): saved}
    return [file["filename"] for file in choose_split(splits, source.split, label).cache_files]


def choose_split(splits: Mapping[str, Any], wanted: str | None, label: str) -> Any:
    name = wanted or (next(iter(splits)) if len(splits) == 1 else "train")
    if name not in splits:
        help = choose_from(name, map(str, splits))
        raise TokbuildError.of(f"`{label}` has no split `{name}`", help, ("split",))
    return splits[name]


def shards(stream: Any, source: Source, label: str, size: int = 0) -> list[Part]:
    count = stream.num_shards
    return [Shard(stream, index, source, label, size // count) for index in range(count)]


def read_dataset(dataset: Any, source: Source, name: str) -> Iterator[Block]:
    return read_tables(dataset.with_format("arrow").iter(_BATCH_ROWS), source, name)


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
