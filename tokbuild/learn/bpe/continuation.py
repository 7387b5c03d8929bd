"""BPE training that continues from an existing model, for `extend` and for superwords."""

from collections.abc import Callable, Collection

import numpy as np

from tokbuild.learn.bpe.merge_loop import learn_merges
from tokbuild.learn.layout import Sequences, lay_out
from tokbuild.learn.segmenting import tokens_of
from tokbuild.schema.models import AnyModel, Merge, ids_of


def continue_merging(
    model: AnyModel,
    encoded: Sequences,
    count: int,
    join: Callable[[str, str], str | None],
    reserved: Collection[str],
    min_count: int,
    threads: int,
) -> tuple[list[str], list[Merge]]:
    """Up to `count` new tokens and their merges, from words that `model` has encoded.

    No merge takes a `reserved` token. `join` and `min_count` are as in `learn_merges`.
    """
    known, spelled = ids_of(model), tokens_of(model)
    # The loop sees only the tokens in use, in their order, which keeps its tables small.
    is_used = np.zeros(len(spelled) + 1, np.bool_)  # the last stands for -1
    is_used[encoded.symbols] = True
    is_used[[-1, *(known.get(token, -1) for token in reserved)]] = False
    numbers = np.where(is_used, is_used.cumsum() - 1, -1).astype(np.int32)
    tokens = [spelled[id] for id in np.flatnonzero(is_used).tolist()]
    old, taken = len(tokens), set(known)

    def join_if_new(left: str, right: str) -> str | None:
        # A second merge for an old token could trigger old merges, leaving new ones unused.
        merged = join(left, right)
        if merged is None or merged in taken:
            return None
        taken.add(merged)
        return merged

    layout = lay_out(encoded, np.tile(numbers, (4, 1)), threads, old + count)
    merges = learn_merges(layout, tokens, old + count, join_if_new, min_count, threads)
    return tokens[old:], merges
