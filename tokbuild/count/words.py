"""Word counts: what counting makes, and all that learning needs."""

import math
from collections.abc import Sequence
from fractions import Fraction
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.diagnostics import TokbuildError
from tokbuild.schema.spelling import spell_bytes
from tokbuild.system.memory import MemoryGuard

MAX_WEIGHTED_BYTES = 2**62  # no sum over the words' symbols or pairs can then overflow
_FINEST_WEIGHT = 10**6


class WordCounts(NamedTuple):
    """Distinct, non-empty words after normalizing and splitting, in no particular order."""

    data: NDArray[np.uint8]  # the words end to end, as UTF-8; as raw bytes if `byte_level`
    offsets: NDArray[np.int64]  # [words + 1]: word i is data[offsets[i]:offsets[i + 1]]
    counts: NDArray[np.int64]  # [words]: occurrences times `scale`
    byte_level: bool  # each byte is a symbol, which the vocabulary spells with a stand-in
    scale: int = 1  # what one occurrence at weight 1 counts; above 1 for fractional weights

    def spelled(self, chosen: NDArray[np.intp] | slice = slice(None)) -> list[str]:
        """The words, or some, as the library's pre-tokenizer spells them."""
        data, spell = self.data.tobytes(), spell_bytes if self.byte_level else bytes.decode
        starts, ends = self.offsets[:-1][chosen].tolist(), self.offsets[1:][chosen].tolist()
        return [spell(data[start:end]) for start, end in zip(starts, ends, strict=True)]

    def to_dict(self) -> dict[str, int]:
        return dict(zip(self.spelled(), self.counts.tolist(), strict=True))


def total(parts: Sequence[WordCounts], weights: Sequence[float] | None = None) -> WordCounts:
    """The weighted sum of one or more tables, in whole numbers.

    {"a": 3} at weight 0.5 and {"a": 1} at weight 1 give {"a": 5} at scale 2.
    """
    shares = [
        _as_fraction(weight) / part.scale
        for part, weight in zip(parts, weights or [1] * len(parts), strict=True)
    ]
    scale = math.lcm(*(share.denominator for share in shares))
    factors = [int(share * scale) for share in shares]
    if factors == [1]:
        return parts[0]._replace(scale=scale)
    sizes = [int((np.diff(part.offsets) * part.counts.astype(float)).sum()) for part in parts]
    if sum(map(mul, factors, sizes)) > MAX_WEIGHTED_BYTES:
        # The weights' common denominator is too large, so they are rounded as little as will do.
        scale = MAX_WEIGHTED_BYTES // (math.ceil(sum(map(mul, shares, sizes))) + sum(sizes))
        scale = min(scale, _FINEST_WEIGHT)
        if not scale:
            message = "the weighted corpus is too large to count in 64 bits"
            raise TokbuildError.of(message, "use smaller weights", key=("corpus",))
        factors = [math.ceil(share * scale) for share in shares]
    scaled = [(part, n) for part, n in zip(parts, factors, strict=True) if n and len(part.counts)]
    from tokbuild.count.hash_table import Table  # a single cached table needs no kernel
    from tokbuild.count.utf8 import room_for

    table = Table()
    for part, factor in scaled:
        data = room_for(len(part.data))
        data[: len(part.data)] = part.data
        offsets = np.require(part.offsets, requirements=["C", "A", "W"])
        table.add(data, offsets[:-1], offsets[1:], part.counts * factor)
    data, offsets, counts = table.drain()
    return WordCounts(data[: offsets[-1]], offsets, counts, parts[0].byte_level, scale)


def _as_fraction(weight: float) -> Fraction:
    """The simplest fraction that is close: 0.1 is 1/10, and 0.3333333333 is 1/3."""
    finest = _FINEST_WEIGHT if weight * _FINEST_WEIGHT >= 1 or not weight else 1 / Fraction(weight)
    return Fraction(weight).limit_denominator(math.ceil(finest))


def add_words(parts: Sequence[WordCounts], weights: Sequence[float] = ()) -> WordCounts:
    if len(parts) == 1 and set(weights) <= {1}:
        return parts[0]
    with MemoryGuard() as guard:
        guard.note(sum(map(size_in_memory, parts)))
        return total(parts, weights or [1] * len(parts))


def size_in_memory(words: WordCounts) -> int:
    return words.data.nbytes + words.offsets.nbytes + words.counts.nbytes
