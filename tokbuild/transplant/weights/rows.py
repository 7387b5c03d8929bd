"""The content of the moved tensors."""

import itertools
from collections.abc import Callable, Iterator

import torch

from tokbuild.transplant.planning.move_plan import MovePlan
from tokbuild.transplant.weights.freeing import page_out, trim_heap
from tokbuild.transplant.weights.tensors import VocabTensor

# A piece's weight in its token, before normalizing, by how many pieces stand before and after it.
Weigh = Callable[[int, int], float]

_BATCH = 1024  # rows mixed at a time, to bound the memory taken in single precision


def evenly(before: int, after: int) -> float:
    return 1


def moved_rows(table: VocabTensor, plan: MovePlan) -> torch.Tensor:
    """The table for the new vocabulary: copied rows bit for bit, the rest as means of pieces."""
    old = table.rows
    # Rows that only round the size up keep the content that they had.
    spare = itertools.cycle(range(plan.old.size, len(old)))
    padding = itertools.islice(spare, plan.rows - plan.new.size)
    sources = plan.sources + [[index] for index in padding]
    new, copies = old.new_empty(len(sources), *old.shape[1:]), list(range(len(sources)))
    if old.is_floating_point():
        copies = [index for index, pieces in enumerate(sources) if len(pieces) == 1]
        mixed = [index for index, pieces in enumerate(sources) if len(pieces) > 1]
        for batch in batches(len(mixed), _BATCH // 8):  # each has several pieces
            new[mixed[batch]] = mix(old, [sources[i] for i in mixed[batch]], evenly).to(old.dtype)
        if blank := [index for index, pieces in enumerate(sources) if not pieces]:
            used = old[: plan.old.size]
            total = sum(used[batch].float().sum(0) for batch in batches(len(used)))
            new[blank] = torch.div(total, len(used)).to(old.dtype)
    # In the old order, so that the old table leaves memory as the new one fills it.
    page_out(old)
    trim_heap()
    origins = [pieces[0] if pieces else 0 for pieces in sources]
    copies.sort(key=origins.__getitem__)
    for batch in batches(len(copies)):
        taken = [origins[index] for index in copies[batch]]
        new[copies[batch]] = old[taken]
        page_out(old[: taken[-1]])
    page_out(old)
    return new.movedim(0, table.axis).contiguous()


def mix(rows: torch.Tensor, groups: list[list[int]], weigh: Weigh) -> torch.Tensor:
    """For each group of row numbers, the weighted mean of those rows in single precision."""
    sizes = torch.tensor([len(group) for group in groups], device=rows.device)
    listed = [weigh(at, len(group) - 1 - at) for group in groups for at in range(len(group))]
    weights = torch.tensor(listed, dtype=torch.float32, device=rows.device)
    weights = weights.view(-1, *[1] * (rows.dim() - 1))
    pieces = rows[list(itertools.chain.from_iterable(groups))].float() * weights
    total, weight = (torch.segment_reduce(x, "sum", lengths=sizes) for x in (pieces, weights))
    return total / weight


def batches(count: int, size: int = _BATCH) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))
