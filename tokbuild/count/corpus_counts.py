"""From a recipe's sources to one table of weighted word counts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from tokbuild import progress
from tokbuild.corpus.block import Block
from tokbuild.corpus.digests import check_unchanged
from tokbuild.corpus.document import WordSplitter
from tokbuild.corpus.iterables import IterableSource
from tokbuild.corpus.parts import Part
from tokbuild.corpus.shares import weights_of
from tokbuild.corpus.sources import OpenSource
from tokbuild.count.counter import Tally, add_tallies, count_parts, size_for_progress
from tokbuild.count.counts_cache import counts_key, load_counts, save_counts
from tokbuild.count.words import WordCounts, add_words, size_in_memory
from tokbuild.diagnostics import TokbuildError, quoted
from tokbuild.schema.component import Trait
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system import disk_cache

if TYPE_CHECKING:
    from tokbuild.count.cluster import Cluster


CHECKPOINT_SECONDS = 60.0  # an interrupted count loses about this much work


@dataclass(frozen=True)
class Share:
    """How much of the training text a source is."""

    label: str
    bytes: int  # of text, as UTF-8
    weight: float
    share: float  # of all bytes, once weighted; 0 to 1
    documents: int
    files: dict[str, int]  # how many of each kind, such as `.txt.gz`


class Counted(NamedTuple):
    words: WordCounts
    sources: list[Share]


def count_sources(
    sources: Sequence[OpenSource],
    pipeline: TokenizerFile,
    threads: int,
    cluster: str | None = None,
    word_splitter: WordSplitter | None = None,
) -> Iterator[Tally]:
    """The result is the same whatever the threads, the cluster and the state of the cache."""
    if cluster and (word_splitter or not all(source.portable for source in sources)):
        message = "a cluster cannot count with `corpus=` or `word_splitter=`: they are local"
        raise TokbuildError.of(message, "leave out `cluster`, or save the text to files")
    with ExitStack() as stack:
        workers = None
        if cluster:
            from tokbuild.count.cluster import connect

            workers = stack.enter_context(connect(cluster, threads))
        keys = [None if word_splitter else counts_key(source, pipeline) for source in sources]
        uncounted = [
            source
            for source, key in zip(sources, keys, strict=True)
            if not (key and disk_cache.has("counts", key))
        ]
        for source in uncounted[1:]:  # the first shows its faults as soon as it is counted
            source.probe()
        if workers:
            workers.check_files([file for source in sources for file in source.files])
        for source, key in zip(sources, keys, strict=True):
            with source.reading():
                yield _count_source(source, key, pipeline, threads, workers, word_splitter)


def weighted_sum(
    sources: Sequence[OpenSource], tallies: Iterable[Tally], weights: Sequence[float] = ()
) -> Counted:
    """`weights` replace each source's own `weight` or `share`, for tallies that are in memory."""
    # By the first source of each weight. One with `share` has its weight only at the end.
    groups: dict[int, list[WordCounts]] = {}
    first_of: dict[float, int] = {}
    sizes: list[int] = []
    documents: list[int] = []
    for tally in tallies:
        source = sources[index := len(sizes)]
        if not (weights or source.source.share):
            index = first_of.setdefault(source.weight, index)
        _accumulate(groups.setdefault(index, []), tally.words)
        sizes.append(tally.text_bytes)
        documents.append(tally.documents)
        del tally  # once summed, it must not stay through the next source
    weights = weights or weights_of(sources, sizes)
    words = add_words(
        [part for parts in groups.values() for part in parts],
        [weights[index] for index, parts in groups.items() for _ in parts],
    )
    whole = sum(size * weight for size, weight in zip(sizes, weights, strict=True))
    shares = [
        Share(source.label, size, weight, size * weight / whole, count, source.kinds())
        for source, size, weight, count in zip(sources, sizes, weights, documents, strict=True)
    ]
    return Counted(words, shares)


def _accumulate(parts: list[WordCounts], words: WordCounts) -> None:
    """Sum now and then, so that neither memory nor time grows with the number of sources."""
    parts.append(words)
    if 2 * sum(map(size_in_memory, parts[1:])) >= size_in_memory(parts[0]):
        parts[:] = [add_words(parts)]


def _count_source(
    source: OpenSource,
    key: str | None,
    pipeline: TokenizerFile,
    threads: int,
    workers: "Cluster | None",
    word_splitter: WordSplitter | None,
) -> Tally:
    tally, all_parts = (load_counts(key) if key else None) or (None, 0)
    if tally and tally.parts == all_parts:
        progress.say(f"Using the cached counts of {source.label}")
        return tally
    if isinstance(source, IterableSource):
        source.lists_are_ambiguous = bool(word_splitter) or pipeline.has(Trait.ADDS_PREFIX)
    parts = source.parts()
    if word_splitter:
        parts = [_SplitByUser(parts, word_splitter)]
    if word_splitter or not source.portable:
        threads = 1  # the user's code runs on the user's thread
    if tally and all_parts == len(parts):
        progress.say(
            f"Resuming the count of {source.label} at part {tally.parts + 1} of {all_parts}"
        )
    else:
        tally = None
    done = tally.parts if tally else 0
    with progress.stage(f"Counting {source.label}", size_for_progress(parts[done:])) as advance:
        while tally is None or tally.parts < len(parts):
            rest = parts[tally.parts if tally else 0 :]
            if workers:
                counted = workers.count(rest, pipeline, advance)
            else:
                seconds = CHECKPOINT_SECONDS if key else float("inf")
                counted = count_parts(rest, pipeline, threads, advance, seconds)
            tally = add_tallies(tally, counted) if tally else counted
            check_unchanged(source.files)
            if key and len(tally.words.counts):
                save_counts(key, tally, len(parts), source.label)
    if not len(tally.words.counts):
        fault = (
            "has no words once it is normalized and split" if tally.text_bytes else "holds no text"
        )
        raise TokbuildError.of(f"`{source.label}` {fault}", "give a source that has some")
    return tally


@dataclass(frozen=True)
class _SplitByUser:
    """A source with each text in the words that the user's function makes of it."""

    parts: Sequence[Part]
    split: WordSplitter
    size: int = 0

    def blocks(self) -> Iterator[Block]:
        for part in self.parts:
            for block in part.blocks():
                if not block.presplit:
                    block = Block.of_words(list(map(self._words, block.pieces())))
                yield block

    def _words(self, text: str) -> Sequence[str]:
        help = "it takes one document and returns a list of strings"
        try:
            words = self.split(text)
            if isinstance(words, str):
                raise TypeError("it returned one string")
            words = list(words)
            "".join(words).encode()
        except Exception as error:
            message = (
                f"`word_splitter` failed on {quoted(text[:60])}: {type(error).__name__}: {error}"
            )
            raise TokbuildError.of(message, help) from error
        return words
