"""Moved."""

from tokbuild.corpus.sources import sample_file

__all__ = ["sample_file"]
