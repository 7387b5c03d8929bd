"""Which characters get a token of their own."""

import sys
from collections.abc import Collection
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from tokbuild.diagnostics import TokbuildError
from tokbuild.kernels import tight_kernel
from tokbuild.learn.layout import Sequences
from tokbuild.recipe.training import Trainer
from tokbuild.schema.spelling import BYTE_CHARACTERS


def choose_alphabet(
    words: Sequences, byte_level: bool, trainer: Trainer, set_aside: Collection[str]
) -> dict[str, int]:
    """Each character, in code point order, with the symbol that stands for it in `words`."""
    if byte_level:
        symbols = {char: byte for byte, char in enumerate(BYTE_CHARACTERS)}
    else:
        symbols = {chr(point): point for point in _commonest(words, trainer)}
    return {char: symbols[char] for char in sorted(symbols) if char not in set_aside}


def _commonest(words: Sequences, trainer: Trainer) -> list[int]:
    """`initial_alphabet`, and then code points by falling count, as far as the options allow."""
    counts = np.zeros(sys.maxunicode + 1, np.int64)
    _count_symbols(words, counts)
    seen = np.flatnonzero(counts)
    chosen = dict.fromkeys(map(ord, trainer.initial_alphabet))
    limit = trainer.limit_alphabet or len(counts)
    if len(chosen) > limit:
        raise TokbuildError.of(
            f"`limit_alphabet` is {limit}, but {len(chosen)} characters must be in the alphabet",
            f"set it to {len(chosen)} or more, or shorten `initial_alphabet`",
            ("trainer", "limit_alphabet"),
        )
    needed = Fraction(str(trainer.character_coverage)) * int(counts.sum())
    covered = int(counts[list(chosen)].sum())
    for point in seen[np.argsort(-counts[seen], kind="stable")].tolist():
        if len(chosen) == limit or covered >= needed:
            break
        if point not in chosen:
            chosen[point] = None
            covered += int(counts[point])
    return list(chosen)


@tight_kernel
def _count_symbols(words: Sequences, counts: NDArray[np.int64]) -> None:
    for word in range(len(words.counts)):
        for index in range(words.offsets[word], words.offsets[word + 1]):
            counts[words.symbols[index]] += words.counts[word]
