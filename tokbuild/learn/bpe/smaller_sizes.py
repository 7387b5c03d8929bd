"""A smaller BPE is the start of a larger one, so one training serves every size below it."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray

from tokbuild.learn.segmenting import tokens_of
from tokbuild.recipe.plan import Plan
from tokbuild.schema.models import BPE, affixes_of
from tokbuild.schema.tokenizer_file import TokenizerFile


class SmallerSizes:
    """What `plan` would learn with a lower `vocab_size`, given the `file` that it did learn."""

    def __init__(self, plan: Plan, file: TokenizerFile) -> None:
        self._file, self.largest = file, len(file.token_ids())
        self._parts, self._end = np.empty((0, 2), np.int64), 0  # the products' ids end at `_end`
        if isinstance(file.model, BPE) and _merges_ignore_size(plan, file, file.model):
            parts, products = (np.frombuffer(ids, np.int64) for ids in file.model.merge_ids()[:2])
            # With affixes, two merges can spell one token, and its id no longer tells which did.
            if len(products) and (np.diff(products) == 1).all():
                self._parts, self._end = parts.reshape(-1, 2), int(products[-1]) + 1

    def has(self, size: int) -> bool:
        return len(self._parts) > 0 and 0 <= self.largest - size <= len(self._parts)

    def kept(self, size: int) -> NDArray[np.bool_]:
        """Which of the largest tokenizer's ids remain."""
        is_kept = np.ones(self.largest, np.bool_)
        is_kept[self._end - (self.largest - size) : self._end] = False
        return is_kept

    def file(self, size: int) -> TokenizerFile:
        model = self._file.model
        if size == self.largest or not isinstance(model, BPE):
            return self._file
        tokens = compress(tokens_of(model), self.kept(size).tolist())
        vocab, merges = dict(zip(tokens, range(size), strict=True)), model.merges
        return self._file.with_model(
            model.replace(vocab=vocab, merges=merges[: size - self.largest])
        )

    def counts(self, size: int, by_id: NDArray[np.int64]) -> NDArray[np.int64]:
        """A text's token counts once the later merges are undone, still by the largest one's ids.

        Without the merge (ab, c), {abc: 2, ab: 1} becomes {ab: 3, c: 2}.
        """
        counts, start = by_id.copy(), self._end - (self.largest - size)
        while len(undone := start + np.flatnonzero(counts[start : self._end])):
            moved = counts[undone]
            counts[undone] = 0
            for parts in self._parts[undone - self._end].T:
                np.add.at(counts, parts, moved)
        return counts


def _merges_ignore_size(plan: Plan, file: TokenizerFile, model: BPE) -> bool:
    """Balancing, superwords and a learned pre-tokenizer all take the size into account."""
    trainer = plan.recipe.trainer
    return (
        trainer is not None
        and not plan.recipe.balance
        and not (trainer.superwords and trainer.superwords.share)
        and file.pre_tokenizer == plan.file.pre_tokenizer
        # The word "##a" would be taken whole, as a token that no merge of its own makes.
        and not (model.ignore_merges and any(affixes_of(model)))
    )
