"""The new embedding rows: copied from the old ones, or averaged over them."""

import itertools
from collections.abc import Callable, Iterator

import torch

from tokbuild.transplant.planning.adapt_plan import AdaptPlan
from tokbuild.transplant.weights.tensors import VocabTensor

# A piece's weight in its token, before normalizing, by how many pieces stand before and after it.
Weighting = Callable[[int, int], float]

_BATCH = 1024  # rows averaged at a time, to bound the size of the float32 copies


def uniform(before: int, after: int) -> float:
    return 1


def remapped_rows(table: VocabTensor, plan: AdaptPlan) -> torch.Tensor:
    """The table for the new vocabulary: copied rows bit for bit, the rest as means of pieces."""
    old, mapping = table.rows, plan.mapping
    # Padding rows, past the last token, keep their content.
    spare = itertools.cycle(range(mapping.old.size, len(old)))
    padding = itertools.islice(spare, plan.rows - mapping.new.size)
    sources = mapping.sources + [[index] for index in padding]
    new = old[[pieces[0] if pieces else 0 for pieces in sources]]
    if old.is_floating_point():
        mixed = [index for index, pieces in enumerate(sources) if len(pieces) > 1]
        for batch in batches(len(mixed), _BATCH // 8):  # each has several pieces
            new[mixed[batch]] = weighted_means(old, [sources[i] for i in mixed[batch]], uniform).to(
                old.dtype
            )
        if blank := [index for index, pieces in enumerate(sources) if not pieces]:
            used = old[: mapping.old.size]
            total = sum(used[batch].float().sum(0) for batch in batches(len(used)))
            new[blank] = torch.div(total, len(used)).to(old.dtype)
    return new.movedim(0, table.axis).contiguous()


def weighted_means(
    rows: torch.Tensor, groups: list[list[int]], weighting: Weighting
) -> torch.Tensor:
    """For each group of row numbers, the weighted mean of those rows in float32."""
    sizes = torch.tensor([len(group) for group in groups], device=rows.device)
    listed = [weighting(at, len(group) - 1 - at) for group in groups for at in range(len(group))]
    weights = torch.tensor(listed, dtype=torch.float32, device=rows.device)
    weights = weights.view(-1, *[1] * (rows.dim() - 1))
    pieces = rows[list(itertools.chain.from_iterable(groups))].float() * weights
    total, weight = (torch.segment_reduce(x, "sum", lengths=sizes) for x in (pieces, weights))
    return total / weight


def batches(count: int, size: int = _BATCH) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))
