"""Moved."""

from tokbuild.corpus.source_section import Source, Sources

__all__ = ["Source", "Sources"]
