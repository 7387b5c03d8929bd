"""Moved."""

from tokbuild.corpus.decoding import format_of, open_bytes

__all__ = ["format_of", "open_bytes"]
