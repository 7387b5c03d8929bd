"""How a BPE would compress a text at each smaller size, worked out from its merge order."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

from tokbuild.schema.models import BPE, Merge, affixes_of
from tokbuild.verify.metrics import Meter

_POINTS = 60


def tokens_by_size(meter: Meter, ids: Iterable[int]) -> list[tuple[int, int]]:
    """(vocabulary size, tokens) if only the first merges were kept, for a text encoded as `ids`.

    Without a merge, each token that needed it falls into one more piece.
    """
    model = meter.file.model
    if not isinstance(model, BPE) or not model.merges:
        return []
    ranks = {pair: rank for rank, pair in enumerate(model.merges)}
    counts = Counter(ids)
    saved = [0] * len(model.merges)
    for id_, count in counts.items():
        token = meter.runtime.id_to_token(id_)
        if token not in meter.spelling.added:
            for rank in _merges_behind(token, model, ranks):
                saved[rank] += count

    made: set[str] = set()
    sizes = [0]
    for pair in model.merges:
        made.add(model.product(*pair))
        sizes.append(len(made))
    alphabet, unmerged = meter.runtime.get_vocab_size() - len(made), counts.total() + sum(saved)
    savings = [0, *accumulate(saved)]
    # Evenly spaced on a logarithmic axis.
    growth = 1 + len(saved) / alphabet
    cuts = {round(alphabet * (growth ** (step / _POINTS) - 1)) for step in range(_POINTS + 1)}
    return sorted({alphabet + sizes[cut]: unmerged - savings[cut] for cut in sorted(cuts)}.items())


def _merges_behind(token: str, model: BPE, ranks: dict[Merge, int]) -> Iterator[int]:
    """For each merge that builds `token`, the rank up to which merges are needed to get there."""
    prefix, suffix = affixes_of(model)
    text = token.removeprefix(prefix).removesuffix(suffix)
    if len(text) < 2 or (model.byte_fallback and token.startswith("<0x") and len(token) == 6):
        return
    parts = [prefix + char for char in text]
    if not token.startswith(prefix):
        parts[0] = text[0]
    if token.endswith(suffix):
        parts[-1] += suffix
    needed = 0
    while token != model.unk_token and (
        found := [(ranks[pair], at) for at, pair in enumerate(pairwise(parts)) if pair in ranks]
    ):
        rank, at = min(found)
        parts[at : at + 2] = [model.product(parts[at], parts[at + 1])]
        needed = max(needed, rank)
        yield needed
