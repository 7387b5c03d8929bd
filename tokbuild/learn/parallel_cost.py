"""What parallel text costs under one candidate vocabulary after another.

The text is cut into words once, and each round segments only the distinct ones. Loading each
candidate into the library and encoding every line would take longer than training it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tokbuild.corpus.block import Block, offsets_of
from tokbuild.count.counter import count_parts
from tokbuild.count.words import WordCounts
from tokbuild.learn.layout import Sequences
from tokbuild.learn.segmenting import segment, segment_texts, tokens_of
from tokbuild.schema.models import AnyModel, WordLevel, affixes_of, falls_back_to_bytes, ids_of
from tokbuild.schema.spelling import bare_text
from tokbuild.schema.tokenizer_file import TokenizerFile

_OTHER_TEXT = "\0other"


class ParallelCost:
    """`cost(file)` is each language's tokens, as the library would count them.

    But each character that the vocabulary cannot spell costs a token. One unknown token may stand
    for a whole line, and a search that took this for a bargain would learn to lose text.
    """

    def __init__(self, texts: Sequence[list[str]], threads: int = 1) -> None:
        self._texts, self._threads, self._splitting_key = texts, threads, ""

    def __call__(self, file: TokenizerFile) -> list[int]:
        if file.splitting_key() != self._splitting_key:
            self._split(file)
        costs = _word_costs(file.model, self._words, self._threads) * self._words.counts
        return [*(_sums(costs, self._bounds) + self._added).tolist()]

    def _split(self, file: TokenizerFile) -> None:
        tables = [count_parts([_Lines(lines)], file).words for lines in self._texts]
        self._words = tables[0]._replace(
            data=np.concatenate([table.data for table in tables]),
            offsets=offsets_of(np.concatenate([np.diff(t.offsets) for t in tables]).tolist()),
            counts=np.concatenate([table.counts for table in tables]),
        )
        self._bounds = offsets_of([len(table.counts) for table in tables])
        self._added, self._splitting_key = _added_tokens(file, self._texts), file.splitting_key()


@dataclass(frozen=True)
class _Lines:
    lines: list[str]
    size: int = 0

    def blocks(self) -> Iterator[Block]:
        yield Block.of(self.lines)


def _added_tokens(file: TokenizerFile, texts: Sequence[list[str]]) -> list[int]:
    """How many added tokens each text holds. Counting cuts them out, so they are no words."""
    if not file.added_tokens:
        return [0] * len(texts)
    model = WordLevel(vocab={_OTHER_TEXT: 0}, unk_token=_OTHER_TEXT)
    finder = TokenizerFile(model=model, normalizer=file.normalizer, added_tokens=file.added_tokens)
    runtime = finder.with_model(model).runtime()
    encoded = (runtime.encode_batch_fast(lines) for lines in texts)
    return [sum(len(line) - line.ids.count(0) for line in lines) for lines in encoded]


def _word_costs(model: AnyModel, words: WordCounts, threads: int) -> NDArray[np.int64]:
    cut = segment(model, words, threads)
    is_lacking = bool((cut.symbols < 0).any())
    if is_lacking:  # the library knows what becomes of such characters
        cut = segment_texts(model, words.spelled(), words.counts)
    is_unknown = cut.symbols == ids_of(model).get(model.unk_token or "", -1)
    if falls_back_to_bytes(model) or not (is_lacking or is_unknown.any()):
        return np.diff(cut.offsets)
    affixes = affixes_of(model)
    lengths = np.array([len(bare_text(token, *affixes)) for token in tokens_of(model)])
    saved = np.where(is_unknown, 0, lengths[cut.symbols] - 1)
    return np.diff(Sequences.of(words).offsets) - _sums(saved, cut.offsets)


def _sums(values: NDArray[np.int64], bounds: NDArray[np.int64]) -> NDArray[np.int64]:
    """The sum of each stretch of `values`, which may be empty."""
    return np.diff(np.concatenate(([0], np.cumsum(values)))[bounds])
