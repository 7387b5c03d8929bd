"""Small pieces of a report's text: rows of tokens, and truncation."""

from collections.abc import Iterable, Sequence

from tokbuild.diagnostics import quoted


def in_a_row(tokens: Iterable[str]) -> str:
    return " ".join(map(quoted, tokens))


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def first_difference(old: Sequence[object], new: Sequence[object]) -> int:
    """The length of their common prefix."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (was, now) in pairs if was != now), min(len(old), len(new)))
