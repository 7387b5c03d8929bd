"""The import formats. The first that recognises a tokenizer's files reads them."""

from collections.abc import Callable
from typing import NamedTuple

from tokbuild.formats.read import bare_vocab, conversion, tiktoken_ranks, tokenizer_json
from tokbuild.formats.read.draft import Draft, ReadOptions
from tokbuild.formats.read.tokenizer_files import Files


class ImportFormat(NamedTuple):
    recognises: Callable[[Files], bool]
    read: Callable[[Files, ReadOptions], Draft] | None  # None leaves it to transformers
    takes_options: bool = False


FORMATS = (
    ImportFormat(tiktoken_ranks.recognises, tiktoken_ranks.read, takes_options=True),
    ImportFormat(tokenizer_json.recognises, tokenizer_json.read),
    ImportFormat(conversion.recognises, None),
    ImportFormat(lambda files: True, bare_vocab.read),
)
