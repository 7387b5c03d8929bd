"""SentencePiece BPE pieces with equal scores, as when a model was extended by hand.

Of merges that tie, SentencePiece applies the leftmost in the text. A tokenizer.json has one fixed
order. With `ab` and `bc` tied, `a b` must come before `b c`; with `ca` too, no order will do.
"""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import groupby

from tokbuild.schema.models import Merge

_MAX_TEXTS = 500


def tied_groups(merges: list[Merge], scores: Mapping[str, float]) -> Iterator[list[Merge]]:
    """Runs of merges whose products have one score. `merges` are in order of score."""
    return (list(group) for _, group in groupby(merges, lambda m: scores.get(m[0] + m[1])))


def is_tie(group: list[Merge]) -> bool:
    return len({left + right for left, right in group}) > 1


def leftmost_first(group: list[Merge]) -> list[Merge]:
    """The merges in an order that prefers the left one of any two that overlap, if one exists."""
    # A node for each part stands between the merges that end in it and those that start with it.
    graph: TopologicalSorter[Merge | tuple[str, int]] = TopologicalSorter()
    for merge in group:
        left, right = merge
        graph.add((left, 1), (left, 0))
        if left == right:
            graph.add(merge, (left, 0))
            graph.add((left, 1), merge)
        else:
            graph.add(merge, (left, 1))
            graph.add((right, 0), merge)
        graph.add((left + right, 0), merge)  # a part must exist before it can compete
    try:
        return [(a, b) for a, b in graph.static_order() if isinstance(b, str)]
    except CycleError:
        return group


def contested_texts(group: list[Merge]) -> list[str]:
    """Texts in which two of the merges compete for a part: `a b` and `b c` give "abc"."""
    continuations = dict(group)
    texts = [left + right + continuations[right] for left, right in group if right in continuations]
    return texts[:: len(texts) // _MAX_TEXTS + 1]
