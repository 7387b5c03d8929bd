"""BPE and WordPiece: an alphabet in all its positional forms, and then merges."""

import re
from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import NDArray

from tokbuild.schema.models import AnyModel, affixes_of, falls_back_to_bytes
from tokbuild.schema.spelling import affixed_forms

# The ByteFallback decoder reads any of these as a byte, not only the 256 that are written.
READS_AS_BYTE = re.compile(r"<0x[0-9A-Fa-f+][0-9A-Fa-f]>")


def add_alphabet(
    tokens: list[str],
    alphabet: dict[str, int],
    model: AnyModel,
    set_aside: Collection[str],
    loners: Collection[str],
) -> NDArray[np.int32]:
    """Append each character, then its affixed forms, to `tokens`. Returns `lay_out`'s ids.

    `loners` never continue a word, so they need no prefix.
    """
    prefix, suffix = affixes_of(model)
    ids = np.full((4, max(alphabet.values(), default=0) + 2), -1, np.int32)
    known = {token: number for number, token in enumerate(tokens)}
    forms = {char: affixed_forms(char, prefix, suffix) for char in alphabet}
    for form, has_prefix in enumerate([False, bool(prefix)] * 2):
        for char, symbol in alphabet.items():
            token = forms[char][form]
            if token not in set_aside and not (has_prefix and char in loners):
                ids[form, symbol] = known.setdefault(token, len(known))
    tokens[:] = known
    return ids


def joiner(
    model: AnyModel, set_aside: Collection[str], max_length: int | None = None
) -> Callable[[str, str], str | None]:
    """How this model spells the product of a merge, or None for one that must not be learned."""
    prefix, suffix = affixes_of(model)
    reserved = frozenset(set_aside)
    has_byte_tokens = falls_back_to_bytes(model)

    def join(left: str, right: str) -> str | None:
        product = text = left + right[len(prefix) :]
        if prefix and left.startswith(prefix) and left != prefix:
            text = text[len(prefix) :]
        elif prefix and text.startswith(prefix):
            return None  # it starts a word, but would be decoded as continuing one
        if suffix:
            is_last = right.endswith(suffix) and right != prefix + suffix
            if text.find(suffix) != (len(text) - len(suffix) if is_last else -1):
                return None  # the decoder would end the word too early
            text = text.removesuffix(suffix)
        if product in reserved or (max_length and len(text) > max_length):
            return None
        return None if has_byte_tokens and READS_AS_BYTE.fullmatch(text) else product

    return join
