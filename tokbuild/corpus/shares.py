"""From `share`, a source's part of the weighted bytes, to the weight that gives it that part."""

import math
from collections.abc import Sequence

from tokbuild.corpus.sources import OpenSource
from tokbuild.diagnostics import TokbuildError

# Counts are whole numbers, scaled by the weights' common denominator, which must stay small.
_DECIMALS = 6
MIN_WEIGHT = 1e-5


def weights_of(sources: Sequence[OpenSource], sizes: Sequence[int]) -> list[float]:
    """A weight for each source, given its bytes. Those without `share` keep their own.

    300 bytes at `share: 0.2` beside 400 bytes at weight 1 get the weight 0.3333.
    """
    sized = list(zip(sources, sizes, strict=True))
    shared = math.fsum(source.source.share or 0 for source in sources)
    rest = math.fsum(size * source.weight for source, size in sized if not source.source.share)
    whole = rest / (1 - shared) if rest else sum(sizes) / shared
    return [
        _weight_for(source, source.source.share * whole / size)
        if source.source.share
        else source.weight
        for source, size in sized
    ]


def rounded_weight(weight: float) -> float:
    """Four significant digits, by a conversion that is exact on every platform."""
    return round(float(f"{weight:.4g}"), _DECIMALS)


def _weight_for(source: OpenSource, weight: float) -> float:
    if weight < MIN_WEIGHT:
        raise TokbuildError.of(
            f"`{source.label}` is over {1 / MIN_WEIGHT:,.0f} times as large as its `share`",
            "take a sample of it with `max_bytes`",
            (*source.key, "share"),
        )
    return rounded_weight(weight)
