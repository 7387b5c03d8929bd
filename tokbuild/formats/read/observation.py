"""What a runtime does with some texts, in a form that can be compared across runtimes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tokenizers import Tokenizer

from tokbuild.diagnostics import TokbuildError, library_errors


class Observation(NamedTuple):
    runtime: str
    ids: list[list[int]]
    decoded: list[str]  # from `ids`, with the special tokens
    special_ids: Mapping[str, int] = {}
    named_tokens: Mapping[str, str] = {}  # "eos_token": "</s>"
    chats: Mapping[str, str] = {}  # rendered, by the name of the template and the conversation
    matches_special_tokens: bool = True  # False if it takes `<s>` in a text for plain text
    losses: Sequence[str] = ()  # what it does in code, and no file of a bundle can hold
    cause: str | None = None  # the likely reason, should ordinary text get other ids


class NoRuntime(TokbuildError):
    """No runtime takes these files as they stand, so there is nothing to compare with."""


def observe_library(tokenizer: Tokenizer, texts: list[str]) -> Observation:
    """Switches off the tokenizer's truncation, padding and dropout."""
    tokenizer.no_truncation()
    tokenizer.no_padding()
    if getattr(tokenizer.model, "dropout", None):
        tokenizer.model.dropout = None
    with library_errors("the tokenizer cannot encode"):
        ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
        decoded = tokenizer.decode_batch(ids, skip_special_tokens=False)
    added = {token.content: id for id, token in tokenizer.get_added_tokens_decoder().items()}
    return Observation("tokenizers", ids, decoded, added)
