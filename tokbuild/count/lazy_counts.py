"""The corpus as a learning method sees it: word counts under any pipeline, made when asked for."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tokbuild.corpus.document import WordSplitter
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
        self._sums: dict[str, WordCounts] = {}
        self._tallies: dict[str, list[Tally]] = {}

    def __call__(self, pipeline: TokenizerFile) -> "WordCounts":
        from tokbuild.count.corpus_counts import weighted_sum

        if (key := pipeline.splitting_key()) not in self._sums:
            tallies = self._tallies.get(key) or self._count(pipeline)
            self._sums[key], self.shares = weighted_sum(self.sources, tallies)
        return self._sums[key]

    def by_source(self, pipeline: TokenizerFile) -> list["Tally"]:
        """Each source's counts, unweighted. All of them are then in memory at once."""
        if (key := pipeline.splitting_key()) not in self._tallies:
            self._tallies[key] = list(self._count(pipeline))
        return self._tallies[key]

    def release(self) -> None:
        self._sums.clear()
        self._tallies.clear()

    def _count(self, pipeline: TokenizerFile) -> Iterator["Tally"]:
        from tokbuild.count.corpus_counts import count_sources

        return count_sources(
            self.sources, pipeline, self.threads, self._cluster, self._word_splitter
        )
