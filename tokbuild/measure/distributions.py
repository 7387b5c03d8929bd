"""What an average hides: how compression varies between texts, and use between tokens."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from tokbuild.corpus.document import Document, text_of
from tokbuild.verify.metrics import ratio

Points = list[tuple[float, float]]

_POINTS = 50


def compression_quantiles(documents: Sequence[Document], ids: Sequence[list[int]]) -> Points:
    """(q, b): the texts with at most b bytes per token hold the share q of all bytes."""
    sizes = (len(text_of(document).encode()) for document in documents)
    pairs = zip(sizes, ids, strict=True)
    ranked = sorted((ratio(size, len(its)), size) for size, its in pairs if its)
    ends = list(accumulate(size for _, size in ranked))
    shares = [step / _POINTS for step in range(1, _POINTS)] if ranked else []
    return [(share, ranked[bisect_left(ends, share * ends[-1])][0]) for share in shares]


def coverage(counts: Counter[int]) -> Points:
    """(n, the share of all tokens that are among the n commonest), for n on a logarithmic scale."""
    sums = list(accumulate(sorted(counts.values(), reverse=True)))
    ranks = {round(len(sums) ** (step / _POINTS)) for step in range(_POINTS + 1) if sums}
    return [(rank, ratio(sums[rank - 1], sums[-1])) for rank in sorted(ranks)]
