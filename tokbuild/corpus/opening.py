"""Moved."""

from tokbuild.corpus.sources import check_corpus, open_corpus, open_iterable

__all__ = ["check_corpus", "open_corpus", "open_iterable"]
