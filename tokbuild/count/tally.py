"""Counting some parts of a source. Threads here and a cluster's workers run the same function."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tokbuild.corpus.block import Block
from tokbuild.corpus.parts import Part
from tokbuild.count.counter import WordCounter
from tokbuild.count.word_sum import WordSum
from tokbuild.count.words import WordCounts, total
from tokbuild.presplit import for_split_words
from tokbuild.progress import Advance
from tokbuild.schema.component import Trait
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.memory import MemoryGuard
from tokbuild.system.work_stealing import share_out

_PARTS_FOR_A_BAR = 8
ROUND_BYTES = 128 << 20  # dealt out to all threads at once, and finished whatever the time


class Tally(NamedTuple):
    """What was found in a number of parts."""

    words: WordCounts
    text_bytes: int
    parts: int


def size_for_progress(parts: Sequence[Part]) -> int | None:
    """The bytes on disk, if there are enough parts to move a bar by whole parts."""
    if len(parts) < _PARTS_FOR_A_BAR:
        return None
    return sum(part.size for part in parts) or None


def count_parts(
    parts: Sequence[Part],
    pipeline: TokenizerFile,
    threads: int = 1,
    advance: Advance = lambda amount: None,
    seconds: float = float("inf"),
) -> Tally:
    """Count runs of parts in order, and start no further run after `seconds`."""
    deadline = time.monotonic() + seconds
    by_part = size_for_progress(parts) is not None
    for_words = for_split_words(pipeline)  # as `encode_words` will encode them
    words, guard = WordSum(threads), MemoryGuard()
    per_run, started = _run_length(parts, threads), 0

    def read(part: Part) -> Iterator[Block]:
        for block in part.blocks():
            yield block
            if not by_part:
                advance(block.size)
        if by_part:
            advance(part.size)

    def runs() -> Iterator[Iterable[Iterator[Block]]]:
        nonlocal started
        while started < len(parts) and (not started or time.monotonic() < deadline):
            run = parts[started : started + per_run]
            started += len(run)
            yield map(read, run)

    def count(blocks: Iterable[Block]) -> int:
        counters: dict[bool, WordCounter] = {}
        for block in blocks:
            if block.presplit not in counters:
                counters[block.presplit] = WordCounter(
                    for_words if block.presplit else pipeline, words
                )
            counters[block.presplit].add(block)
            guard.note(words.nbytes)
        for counter in counters.values():
            counter.flush()
        return sum(counter.text_bytes for counter in counters.values())

    with guard:
        size = sum(share_out(runs(), threads, count))
        return Tally(words.finish(pipeline.has(Trait.RESPELLS_BYTES)), size, started)


def _run_length(parts: Sequence[Part], threads: int) -> int:
    """How many parts a thread reads in a row. Neighbours share chunks, so fewer are split."""
    largest = max((part.size or ROUND_BYTES for part in parts), default=1)
    return max(1, math.ceil(min(ROUND_BYTES // largest, len(parts)) / threads))


def add_tallies(*tallies: Tally) -> Tally:
    words = add_words([tally.words for tally in tallies])
    return Tally(words, sum(one.text_bytes for one in tallies), sum(one.parts for one in tallies))


def add_words(parts: Sequence[WordCounts], weights: Sequence[float] = ()) -> WordCounts:
    if len(parts) == 1 and set(weights) <= {1}:
        return parts[0]
    with MemoryGuard() as guard:
        guard.note(sum(map(size_in_memory, parts)))
        return total(parts, weights or [1] * len(parts))


def size_in_memory(words: WordCounts) -> int:
    return words.data.nbytes + words.offsets.nbytes + words.counts.nbytes
