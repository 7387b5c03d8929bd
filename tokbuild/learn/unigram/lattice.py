"""Unigram's kernels, over all the ways to cut the words into pieces.

Each cell knows the longest piece that starts there, and each piece its longest prefix that is a
piece too, so that one chain lists all pieces at a cell without a search. Only +, * and / are used,
within one word at a time, and sums across words are integers: every machine gets the same bits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.jit import helper, tight_kernel
from tokbuild.jit.intrinsics import prefetch
from tokbuild.learn.bpe.pairs import Records
from tokbuild.learn.layout import BLOCK_BITS

LINK = np.dtype([("shorter", "u4"), ("length", "u4"), ("chance", "f8")], align=True)
# At a cell: the chance of the rest of the word, which is rest * _TINY ** shifts so that no word is
# too long for it, and the chance that a token starts here.
STEP = np.dtype([("rest", "f8"), ("shifts", "i8"), ("flow", "f8")], align=True)

_TINY = 2.0**-256
_NEGLIGIBLE = 1e-6
_AHEAD = 12


class Lattice(NamedTuple):
    longest: NDArray[np.uint32]  # [cells]: the longest piece that starts there; 0 at a gap
    weights: NDArray[np.int64]  # as in `Layout`
    links: Records  # LINK[pieces]; piece 0 is the empty string, which ends every chain


@tight_kernel
def expect_counts(
    lattice: Lattice, start: int, stop: int, unit: float, steps: Records, counts: NDArray[np.int64]
) -> None:
    """Add each piece's expected uses, times `unit`, in the words between two gaps.

    With a, b and ab at a chance of 1/3 each, "ab" adds 3/4 to ab and 1/4 to a and to b.
    """
    while start < stop:
        end = start
        while lattice.longest[np.uintp(end)]:
            prefetch(lattice.links, lattice.longest[min(end + _AHEAD, stop)])
            end += 1
        if end > start:
            word = lattice.longest[start:end]
            _look_back(word, lattice.links, steps)
            _share_out(
                word, lattice.links, steps, lattice.weights[start >> BLOCK_BITS] * unit, counts
            )
        start = end + 1


@helper
def _shifted(value: float, shifts: int) -> float:
    if shifts == 0:
        return value
    return value / _TINY if shifts < 0 else value * _TINY if shifts == 1 else 0.0


@helper
def _look_back(word: NDArray[np.uint32], links: Records, steps: Records) -> None:
    """From the word's end, sum the chances of all ways to spell what is left."""
    last = steps[len(word)]
    last["rest"], last["shifts"], last["flow"] = 1.0, 0, 0.0
    for at in range(len(word) - 1, -1, -1):
        piece = word[np.uintp(at)]
        rest, shifts = 0.0, steps[np.uintp(at + links[piece]["length"])]["shifts"]
        while piece:
            link = links[piece]
            end = steps[np.uintp(at + link["length"])]
            if end["shifts"] < shifts:
                rest, shifts = _shifted(rest, shifts - end["shifts"]), end["shifts"]
            rest += _shifted(link["chance"] * end["rest"], end["shifts"] - shifts)
            piece = link["shorter"]
        if rest < _TINY:
            rest, shifts = rest / _TINY, shifts + 1
        step = steps[np.uintp(at)]
        step["rest"], step["shifts"], step["flow"] = rest, shifts, 0.0


@helper
def _share_out(
    word: NDArray[np.uint32],
    links: Records,
    steps: Records,
    weight: float,
    counts: NDArray[np.int64],
) -> None:
    """From the word's start, divide what reaches each cell among the pieces that start there."""
    steps[0]["flow"] = 1.0
    for at in range(len(word)):
        step = steps[at]
        if step["flow"] < _NEGLIGIBLE:
            steps[at + 1]["flow"] += step["flow"]  # so that a long word loses none of it
            continue
        piece, flow = word[at], step["flow"] / step["rest"]
        while piece:
            link = links[piece]
            end = steps[np.uintp(at + link["length"])]
            share = _shifted(flow * link["chance"] * end["rest"], end["shifts"] - step["shifts"])
            end["flow"] += share
            counts[piece] += np.int64(share * weight)
            piece = link["shorter"]


@tight_kernel
def cost_without(
    lattice: Lattice,
    places: NDArray[np.uint32],
    piece_costs: NDArray[np.float64],
    best: NDArray[np.float64],
    costs: NDArray[np.float64],
) -> None:
    """The cost of each piece's cheapest spelling in other pieces; infinite for a character."""
    links = lattice.links
    for whole in range(1, len(links)):
        length = links[whole]["length"]
        best[length] = 0.0
        for at in range(length - 1, -1, -1):
            best[at] = np.inf
            piece = lattice.longest[places[whole] + at]
            while piece:
                end = at + links[piece]["length"]
                if end <= length and piece != whole:
                    best[at] = min(best[at], piece_costs[piece] + best[end])
                piece = links[piece]["shorter"]
        costs[whole] = best[0]


@tight_kernel
def fall_back(
    shorter: NDArray[np.uint32], numbers: NDArray[np.uint32], longest: NDArray[np.uint32]
) -> None:
    """Give each dropped piece, which has number 0, that of its longest kept prefix; renumber."""
    for piece in range(1, len(numbers)):
        if numbers[piece] == 0:
            numbers[piece] = numbers[shorter[piece]]
    for at in range(len(longest)):
        longest[at] = numbers[longest[at]]
