"""How a BPE would compress a text at each smaller size, worked out from its merge order."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from tokbuild.learn.bpe.derived_merges import apply_merges, characters_of
from tokbuild.schema.models import BPE, BYTE_TOKENS, Merge
from tokbuild.verify.metrics import Meter

_POINTS = 60
_BYTES = frozenset(BYTE_TOKENS)


def tokens_by_size(meter: Meter, counts: Counter[int]) -> list[tuple[int, int]]:
    """(vocabulary size, tokens) if only the first merges were kept, from each id's count.

    Removing a merge splits each token that needed it into one more piece.
    """
    model = meter.file.model
    if not isinstance(model, BPE) or not model.merges:
        return []
    ranks = {pair: rank for rank, pair in enumerate(model.merges)}
    saved = [0] * len(model.merges)
    for id_, count in counts.items():
        token = meter.runtime.id_to_token(id_)
        if token not in meter.spelling.added:
            for rank in _required_ranks(token, model, ranks):
                saved[rank] += count

    made: set[str] = set()
    sizes = [0]
    for pair in model.merges:
        made.add(model.product(*pair))
        sizes.append(len(made))
    alphabet, unmerged = meter.vocab_size - len(made), counts.total() + sum(saved)
    savings = [0, *accumulate(saved)]
    # Evenly spaced on a logarithmic axis.
    growth = 1 + len(saved) / alphabet
    cuts = {round(alphabet * (growth ** (step / _POINTS) - 1)) for step in range(_POINTS + 1)}
    return sorted({alphabet + sizes[cut]: unmerged - savings[cut] for cut in sorted(cuts)}.items())


def _required_ranks(token: str, model: BPE, ranks: dict[Merge, int]) -> Iterator[int]:
    """For each merge that builds `token`, the highest rank among it and the merges before it."""
    if token == model.unk_token or (model.byte_fallback and token in _BYTES):
        return iter(())
    return accumulate(apply_merges(characters_of(token, model), ranks, model)[1], max)
