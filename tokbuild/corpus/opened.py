"""Moved."""

from tokbuild.corpus.sources import LocalSource, OpenSource

__all__ = ["LocalSource", "OpenSource"]
