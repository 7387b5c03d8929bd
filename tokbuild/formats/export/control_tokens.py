"""Runtimes that take the text of a special token for plain text: SentencePiece and tekken."""

import re
from collections.abc import Callable

from tokbuild.diagnostics import library_errors

CONTROL_TOKENS_LEFT_OUT = "special tokens, which this runtime never finds in text; add their ids"


def encode_between(
    controls: dict[str, int], encode: Callable[[str], list[int]], texts: list[str]
) -> list[list[int]]:
    """Encode as a caller does: the ids of `controls`, and the runtime's for the text between."""
    longest_first = "|".join(map(re.escape, sorted(controls, key=len, reverse=True)))
    splitter = re.compile(f"({longest_first or '(?!)'})")

    def ids_of(part: str) -> list[int]:
        return [controls[part]] if part in controls else encode(part)

    with library_errors("the export's runtime cannot encode the sample"):
        return [[id_ for part in splitter.split(text) for id_ in ids_of(part)] for text in texts]
