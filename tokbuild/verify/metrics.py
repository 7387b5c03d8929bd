"""Compression and coverage metrics, rounded so that a lock is the same on every machine."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress
from typing import NamedTuple

from tokenizers import Tokenizer

from tokbuild.corpus.document import Document, text_of
from tokbuild.diagnostics import library_errors
from tokbuild.presplit import for_split_words
from tokbuild.schema.models import BYTE_TOKENS
from tokbuild.schema.scripts import UNSPACED, script_of
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile

# The order that predicted translation quality best in Zouhar et al., "Tokenization and the
# Noiseless Channel" (2023).
RENYI_ORDER = 2.5
_LONGEST_MEAN_WORD = 20  # characters; beyond this it is DNA, SMILES or the like
_MAX_UNSPACED = 0.2  # of all visible characters


@dataclass(frozen=True)
class Figures:
    """Measured without special tokens from the post-processor. Rates are shares of all tokens."""

    documents: int
    bytes: int
    words: int | None  # None where white space does not delimit words
    tokens: int
    bytes_per_token: float
    tokens_per_word: float | None
    unknown_rate: float
    byte_fallback_rate: float  # `<0xCE>` tokens; under ByteLevel, those with part of a character
    vocabulary_use: float  # the share of the vocabulary that occurs
    renyi_efficiency: float  # 1 if every token of the vocabulary is equally frequent


class Usage(NamedTuple):
    """What a text's figures are computed from. Unlike ratios, these can be added up."""

    by_id: Counter[int]
    documents: int
    bytes: int
    words: int | None
    unknown: int


class Meter:
    """A tokenizer, loaded once to encode and measure several texts."""

    def __init__(self, file: TokenizerFile, runtime: Tokenizer | None = None) -> None:
        self.file = file
        self.spelling = Spelling.of(file)
        self.runtime = runtime or file.plain_runtime()
        # `get_vocab_size()` would copy the whole vocabulary in order to count added tokens.
        outside = sum(self.runtime.model.token_to_id(t) is None for t in self.spelling.added)
        self.vocab_size: int = self.runtime.get_vocab_size(with_added_tokens=False) + outside
        self._readable = cache(lambda id_: self.spelling.readable(self.runtime.id_to_token(id_)))

    def encode(self, documents: Sequence[Document]) -> list[list[int]]:
        """The ids of each document, with `add_special_tokens=False`."""
        texts = [document for document in documents if isinstance(document, str)]
        lists = [document for document in documents if not isinstance(document, str)]
        splitter = for_split_words(self.file).plain_runtime() if lists else self.runtime
        with encoding_errors():
            whole = iter(self.runtime.encode_batch_fast(texts, add_special_tokens=False))
            split = iter(splitter.encode_batch_fast(lists, True, add_special_tokens=False))
        return [next(whole if isinstance(document, str) else split).ids for document in documents]

    def readable(self, ids: Sequence[int]) -> list[str]:
        return list(map(self._readable, ids))

    def usage(self, documents: Sequence[Document], ids: Sequence[list[int]]) -> Usage:
        """The counts of `documents`, which encode to `ids`."""
        by_id, unk = Counter(chain.from_iterable(ids)), self.file.model.unk_token
        unknown = by_id[self.runtime.token_to_id(unk)] if unk else 0
        if unknown and unk in self.spelling.added:  # a literal `<unk>` in the text is no loss
            unknown = max(0, unknown - sum(text_of(text).count(unk) for text in documents))
        size = sum(len(text_of(document).encode()) for document in documents)
        return Usage(by_id, len(documents), size, count_words(documents), unknown)

    def figures(self, documents: Sequence[Document], ids: Sequence[list[int]]) -> Figures:
        return self.figures_of([self.usage(documents, ids)])

    def figures_of(self, usages: Sequence[Usage]) -> Figures:
        """Of several texts together. Tokens per word is of those that have words."""
        by_id = Counter[int]()
        for usage in usages:
            by_id.update(usage.by_id)
        tokens, size = by_id.total(), sum(usage.bytes for usage in usages)
        words = sum(usage.words or 0 for usage in usages)
        in_words = sum(usage.by_id.total() for usage in usages if usage.words)
        byte_tokens = sum(compress(by_id.values(), self._are_byte_tokens(by_id)))
        return Figures(
            documents=sum(usage.documents for usage in usages),
            bytes=size,
            words=words if any(usage.words is not None for usage in usages) else None,
            tokens=tokens,
            bytes_per_token=ratio(size, tokens),
            tokens_per_word=ratio(in_words, words) if words else None,
            unknown_rate=ratio(sum(usage.unknown for usage in usages), tokens, 6),
            byte_fallback_rate=ratio(byte_tokens, tokens, 6),
            vocabulary_use=ratio(len(by_id), self.vocab_size),
            renyi_efficiency=_renyi_efficiency(list(by_id.values()), self.vocab_size),
        )

    def _are_byte_tokens(self, ids: Iterable[int]) -> Iterable[bool]:
        spelling, tokens = self.spelling, list(map(self.runtime.id_to_token, ids))
        if not spelling.byte_level:
            named = set(BYTE_TOKENS if spelling.byte_fallback else ())
            return map(named.__contains__, tokens)
        # Only a token that is shown with a byte's name can hold a part of a character.
        data = (
            spelling.to_bytes(token) if "<0x" in shown else b""
            for token, shown in zip(tokens, spelling.all_readable(tokens), strict=True)
        )
        return (own.decode(errors="ignore").encode() != own for own in data)


def measure(file: TokenizerFile, documents: Sequence[Document]) -> Figures:
    meter = Meter(file)
    return meter.figures(documents, meter.encode(documents))


def encoding_errors() -> AbstractContextManager[None]:
    return library_errors("the tokenizer cannot encode the text", "run `tokbuild verify` on it")


def count_words(documents: Sequence[Document]) -> int | None:
    """Pre-split and space-separated words; None for text such as Chinese or DNA, which has none."""
    given = sum(len(document) for document in documents if not isinstance(document, str))
    words = " ".join(document for document in documents if isinstance(document, str)).split()
    visible = "".join(words)
    characters = Counter("" if visible.isascii() else visible)
    unspaced = sum(count for char, count in characters.items() if script_of(char) in UNSPACED)
    if unspaced > _MAX_UNSPACED * len(visible) or len(visible) > _LONGEST_MEAN_WORD * len(words):
        return None
    return given + len(words)


def ratio(part: float, whole: float, digits: int = 4) -> float:
    return round(part / whole, digits) if whole else 0.0


def _renyi_efficiency(counts: list[int], vocab_size: int) -> float:
    if len(counts) < 2:
        return 0.0
    total = sum(counts)
    power_sum = math.fsum((count / total) ** RENYI_ORDER for count in counts)
    return ratio(math.log(power_sum) / (1 - RENYI_ORDER), math.log(vocab_size))
