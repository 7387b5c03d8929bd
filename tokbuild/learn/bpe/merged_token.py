"""The token that a merge makes in BPE and WordPiece, and the merges that are ruled out."""

import re
from collections.abc import Callable, Collection

from tokbuild.learn.vetoes import Allows
from tokbuild.schema.models import AnyModel, affixes_of, falls_back_to_bytes

# The ByteFallback decoder reads any of these as a byte, not only the 256 that are written.
READS_AS_BYTE = re.compile(r"<0x[0-9A-Fa-f+][0-9A-Fa-f]>")


def joiner(
    model: AnyModel, reserved: Collection[str], allows: Allows
) -> Callable[[str, str], str | None]:
    """How this model spells a merged token, or None for one that must not be learned."""
    prefix, suffix = affixes_of(model)
    reserved = frozenset(reserved)
    has_byte_tokens = falls_back_to_bytes(model)

    def join(left: str, right: str) -> str | None:
        merged = text = left + right[len(prefix) :]
        if prefix and left.startswith(prefix) and left != prefix:
            text = text[len(prefix) :]
        elif prefix and text.startswith(prefix):
            return None  # it starts a word, but would be decoded as continuing one
        if suffix:
            is_last = right.endswith(suffix) and right != prefix + suffix
            if text.find(suffix) != (len(text) - len(suffix) if is_last else -1):
                return None  # the decoder would end the word too early
            text = text.removesuffix(suffix)
        if merged in reserved or not allows(text):
            return None
        return None if has_byte_tokens and READS_AS_BYTE.fullmatch(text) else merged

    return join
