"""The corpus as a learning method sees it: word counts under any pipeline, made when asked for."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tokbuild.corpus.document import WordSplitter
from tokbuild.corpus.shares import rounded_weight
from tokbuild.corpus.sources import OpenSource
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.threads import thread_count

if TYPE_CHECKING:
    from tokbuild.count.corpus_counts import Share
    from tokbuild.count.counter import Tally
    from tokbuild.count.words import WordCounts


class Counts:
    """`counts(pipeline)` is the weighted sum of all sources, and `by_source` gives them apart.

    Results are kept in memory until `release`, and on disk from one build to the next.
    """

    def __init__(
        self,
        sources: Sequence[OpenSource],
        threads: int | None = None,
        cluster: str | None = None,
        word_splitter: WordSplitter | None = None,
    ) -> None:
        self.sources, self.threads = sources, thread_count(threads)
        self.shares: list[Share] = []  # of the last sum
        self._cluster, self._word_splitter = cluster, word_splitter
        self._weights: Sequence[float] = ()  # in place of the sources' own
        self._whole_sizes: Sequence[int] = ()  # in a sample: the bytes that each source stands for
        self._keeps_sources = False
        self._sums: dict[str, WordCounts] = {}
        self._tallies: dict[str, list[Tally]] = {}
        self._samples: dict[int, Counts] = {}

    def __call__(self, pipeline: TokenizerFile) -> "WordCounts":
        from tokbuild.count.corpus_counts import weighted_sum

        if (key := pipeline.splitting_key()) not in self._sums:
            is_kept, weights = self._keeps_sources or key in self._tallies, self._weights
            tallies = self.by_source(pipeline) if is_kept else self._count(pipeline)
            if self._whole_sizes:
                sizes = zip(weights, self._whole_sizes, tallies, strict=True)
                weights = [rounded_weight(w * whole / part.text_bytes) for w, whole, part in sizes]
            self._sums[key], self.shares = weighted_sum(self.sources, tallies, weights)
        return self._sums[key]

    def by_source(self, pipeline: TokenizerFile) -> list["Tally"]:
        """Each source's counts, unweighted. All of them are then in memory at once."""
        if (key := pipeline.splitting_key()) not in self._tallies:
            self._tallies[key] = list(self._count(pipeline))
        return self._tallies[key]

    def has(self, pipeline: TokenizerFile) -> bool:
        """Whether its words are in memory already."""
        return pipeline.splitting_key() in self._sums

    def expect_recount(self) -> None:
        """Call it first if a second pipeline will follow: `corpus=` may be readable only once."""
        for source in self.sources:
            source.expect_rereading()

    def reweigh(self, weights: Sequence[float]) -> None:
        """Later sums use these in place of the sources' own, and count nothing again."""
        self._weights, self._keeps_sources, self._sums = weights, True, {}

    def unweighted(self) -> "Counts":
        """The same sources, each at weight 1."""
        is_plain = all(one.weight == 1 and not one.source.share for one in self.sources)
        if is_plain and not self._weights:
            return self
        plain = copy.copy(self)
        plain._weights, plain._sums = [1] * len(self.sources), {}
        return plain

    def sample(self, max_bytes: int) -> "Counts":
        """After a sum: a repeatable sample, spread over the sources by weight; or all, if it fits.

        Its counts estimate those of the whole corpus. New weights keep the text that was drawn.
        """
        sizes, weights = [s.bytes for s in self.shares], [s.weight for s in self.shares]
        if sum(sizes) <= max_bytes:
            return self
        if max_bytes not in self._samples:
            # While the weights are being searched, any source may yet come to weigh the most.
            drawn_by = [1 / size for size in sizes] if self._keeps_sources else weights
            quotas = zip(self.sources, sizes, _quotas(sizes, drawn_by, max_bytes), strict=True)
            sources = [one.limited(quota) if quota < size else one for one, size, quota in quotas]
            self._samples[max_bytes] = Counts(
                sources, self.threads, self._cluster, self._word_splitter
            )
            self._samples[max_bytes]._whole_sizes = sizes
        if (sample := self._samples[max_bytes])._weights != weights:
            sample.reweigh(weights)
        return sample

    def release(self) -> None:
        self._sums, self._tallies, self._samples = {}, {}, {}

    def _count(self, pipeline: TokenizerFile) -> Iterator["Tally"]:
        from tokbuild.count.corpus_counts import count_sources

        return count_sources(
            self.sources, pipeline, self.threads, self._cluster, self._word_splitter
        )


def _quotas(sizes: Sequence[int], weights: Sequence[float], total: int) -> list[int]:
    """`total` bytes, shared by weighted size. What a small source cannot use goes to the others."""
    quotas, left = list(sizes), sorted(range(len(sizes)), key=weights.__getitem__)
    while left:  # the heaviest source is the first to run out of text
        weighted = math.fsum(sizes[index] * weights[index] for index in left)
        index = left.pop()
        share = math.ceil(total * sizes[index] * weights[index] / weighted)
        quotas[index] = max(1, min(sizes[index], share))
        total -= quotas[index]
    return quotas
