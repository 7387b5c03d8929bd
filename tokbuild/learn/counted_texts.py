"""Texts as their distinct words, which a model can segment several times as fast as the lines.

Balancing measures a new vocabulary in each round, and a sweep measures megabytes. Loading the
vocabulary into the library and encoding every line would take longer than training it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tokbuild.corpus.block import Block, offsets_of
from tokbuild.count.counter import count_parts
from tokbuild.learn.layout import Sequences
from tokbuild.learn.segmenting import segment, segment_texts, tokens_of
from tokbuild.schema.models import WordLevel, falls_back_to_bytes, ids_of
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile

_OTHER_TEXT = "\0other"


class CountedTexts:
    """Each text is a list of documents, which are cut into words once for each pipeline."""

    def __init__(self, texts: Sequence[Sequence[str]], threads: int = 1) -> None:
        self._texts, self._threads, self._splitting_key = texts, threads, ""

    def costs(self, file: TokenizerFile) -> list[int]:
        """Each text's tokens, but with one for every character that the vocabulary cannot spell.

        One unknown token may stand for a whole line, and a search that took this for a bargain
        would learn to lose text.
        """
        model, (cut, is_lacking) = file.model, self._segment(file)
        costs = np.diff(cut.offsets)
        is_unknown = cut.symbols == ids_of(model).get(model.unk_token or "", -1)
        if (is_lacking or is_unknown.any()) and not falls_back_to_bytes(model):
            lengths = np.array(list(map(len, map(Spelling.of(file).bare, tokens_of(model)))))
            saved = np.where(is_unknown, 0, lengths[cut.symbols] - 1)
            costs = np.diff(Sequences.of(self._words).offsets) - _sums(saved, cut.offsets)
        totals = _sums(costs * cut.counts, self._bounds).tolist()
        return [total + len(added) for total, added in zip(totals, self._added, strict=True)]

    def ids(self, file: TokenizerFile) -> list[list[int]]:
        """The ids that the library gives each text, in no particular order."""
        (cut, _), known = self._segment(file), file.token_ids()
        times = np.repeat(cut.counts, np.diff(cut.offsets))
        return [
            np.repeat(cut.symbols[start:end], times[start:end]).tolist() + [known[t] for t in added]
            for (start, end), added in zip(
                pairwise(cut.offsets[self._bounds]), self._added, strict=True
            )
        ]

    def _segment(self, file: TokenizerFile) -> tuple[Sequences, bool]:
        """The distinct words as ids, and whether a BPE lacked any of their characters."""
        if file.splitting_key() != self._splitting_key:
            self._count_words(file)
        cut = segment(file.model, self._words, self._threads)
        if (cut.symbols < 0).any():  # the library knows what becomes of those
            return segment_texts(file.model, self._words.spelled(), cut.counts), True
        return cut, False

    def _count_words(self, file: TokenizerFile) -> None:
        tables = [count_parts([_Documents(text)], file).words for text in self._texts]
        self._words = tables[0]._replace(
            data=np.concatenate([table.data for table in tables]),
            offsets=offsets_of(np.concatenate([np.diff(t.offsets) for t in tables]).tolist()),
            counts=np.concatenate([table.counts for table in tables]),
        )
        self._bounds = offsets_of([len(table.counts) for table in tables])
        self._added, self._splitting_key = _added_tokens(file, self._texts), file.splitting_key()


@dataclass(frozen=True)
class _Documents:
    documents: Sequence[str]
    size: int = 0

    def blocks(self) -> Iterator[Block]:
        yield Block.of(self.documents)


def _added_tokens(file: TokenizerFile, texts: Sequence[Sequence[str]]) -> list[list[str]]:
    """The added tokens in each text. Counting cuts them out, so they are not among the words."""
    if not file.added_tokens:
        return [[] for _ in texts]
    model = WordLevel(vocab={_OTHER_TEXT: 0}, unk_token=_OTHER_TEXT)
    finder = TokenizerFile(model=model, normalizer=file.normalizer, added_tokens=file.added_tokens)
    finder = finder.with_model(model)
    runtime, contents = finder.runtime(), {token.id: token.content for token in finder.added_tokens}
    encoded = (runtime.encode_batch_fast(text) for text in texts)
    return [[contents[id_] for each in text for id_ in each.ids if id_] for text in encoded]


def _sums(values: NDArray[np.int64], bounds: NDArray[np.int64]) -> NDArray[np.int64]:
    """The sum of each stretch of `values`, which may be empty."""
    return np.diff(np.concatenate(([0], np.cumsum(values)))[bounds])
