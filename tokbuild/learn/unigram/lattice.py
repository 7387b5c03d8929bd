"""Unigram's kernels, over the lattice of all segmentations of each word.

Each cell knows the longest piece that starts there, and each piece its longest prefix that is a
piece too, so that one chain lists all pieces at a cell without a search. Only +, * and / are used,
within one word at a time, and sums across words are integers: every machine gets the same bits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokbuild.jit import helper, tight_kernel
from tokbuild.jit.intrinsics import prefetch
from tokbuild.learn.bpe.pair_table import Records
from tokbuild.learn.layout import BLOCK_BITS

NODE = np.dtype([("prefix", "u4"), ("length", "u4"), ("probability", "f8")], align=True)
# At a cell: the backward probability (of the rest of the word), held as beta * _SCALE ** exponent
# so that it cannot underflow, and the posterior probability that a token starts here.
STATE = np.dtype([("beta", "f8"), ("exponent", "i8"), ("posterior", "f8")], align=True)

_SCALE = 2.0**-256
_NEGLIGIBLE = 1e-6  # a cell with a lower posterior is skipped
_AHEAD = 12  # the prefetch distance


class Lattice(NamedTuple):
    longest: NDArray[np.uint32]  # [cells]: the longest piece that starts there; 0 at a gap
    weights: NDArray[np.int64]  # as in `Layout`
    nodes: Records  # NODE[pieces]; piece 0 is the empty string, which ends every chain


@tight_kernel
def expect_counts(
    lattice: Lattice, start: int, stop: int, unit: float, states: Records, counts: NDArray[np.int64]
) -> None:
    """The E-step: add each piece's expected count, times `unit`, in the words between two gaps.

    With a, b and ab at a probability of 1/3 each, "ab" adds 3/4 to ab and 1/4 to a and to b.
    """
    while start < stop:
        end = start
        while lattice.longest[np.uintp(end)]:
            prefetch(lattice.nodes, lattice.longest[min(end + _AHEAD, stop)])
            end += 1
        if end > start:
            word = lattice.longest[start:end]
            _backward(word, lattice.nodes, states)
            weight = lattice.weights[start >> BLOCK_BITS] * unit
            _forward(word, lattice.nodes, states, weight, counts)
        start = end + 1


@helper
def _rescale(value: float, exponent: int) -> float:
    if exponent == 0:
        return value
    return value / _SCALE if exponent < 0 else value * _SCALE if exponent == 1 else 0.0


@helper
def _backward(word: NDArray[np.uint32], nodes: Records, states: Records) -> None:
    """The backward pass: sum the probabilities of all segmentations of each suffix."""
    last = states[len(word)]
    last["beta"], last["exponent"], last["posterior"] = 1.0, 0, 0.0
    for at in range(len(word) - 1, -1, -1):
        piece = word[np.uintp(at)]
        beta, exponent = 0.0, states[np.uintp(at + nodes[piece]["length"])]["exponent"]
        while piece:
            node = nodes[piece]
            end = states[np.uintp(at + node["length"])]
            if end["exponent"] < exponent:
                beta, exponent = _rescale(beta, exponent - end["exponent"]), end["exponent"]
            beta += _rescale(node["probability"] * end["beta"], end["exponent"] - exponent)
            piece = node["prefix"]
        if beta < _SCALE:
            beta, exponent = beta / _SCALE, exponent + 1
        state = states[np.uintp(at)]
        state["beta"], state["exponent"], state["posterior"] = beta, exponent, 0.0


@helper
def _forward(
    word: NDArray[np.uint32],
    nodes: Records,
    states: Records,
    weight: float,
    counts: NDArray[np.int64],
) -> None:
    """The forward pass: divide each cell's posterior among the pieces that start there."""
    states[0]["posterior"] = 1.0
    for at in range(len(word)):
        state = states[at]
        if state["posterior"] < _NEGLIGIBLE:
            states[at + 1]["posterior"] += state["posterior"]  # so that none of it is lost
            continue
        piece, posterior = word[at], state["posterior"] / state["beta"]
        while piece:
            node = nodes[piece]
            end = states[np.uintp(at + node["length"])]
            share = posterior * node["probability"] * end["beta"]
            share = _rescale(share, end["exponent"] - state["exponent"])
            end["posterior"] += share
            counts[piece] += np.int64(share * weight)
            piece = node["prefix"]


@tight_kernel
def cost_without(
    lattice: Lattice,
    positions: NDArray[np.uint32],
    piece_costs: NDArray[np.float64],
    best: NDArray[np.float64],
    costs: NDArray[np.float64],
) -> None:
    """The cost of each piece's Viterbi path through other pieces; infinite for a character."""
    nodes = lattice.nodes
    for whole in range(1, len(nodes)):
        length = nodes[whole]["length"]
        best[length] = 0.0
        for at in range(length - 1, -1, -1):
            best[at] = np.inf
            piece = lattice.longest[positions[whole] + at]
            while piece:
                end = at + nodes[piece]["length"]
                if end <= length and piece != whole:
                    best[at] = min(best[at], piece_costs[piece] + best[end])
                piece = nodes[piece]["prefix"]
        costs[whole] = best[0]


@tight_kernel
def remap_to_prefixes(
    prefix: NDArray[np.uint32], numbers: NDArray[np.uint32], longest: NDArray[np.uint32]
) -> None:
    """Give each dropped piece, which has number 0, that of its longest kept prefix; renumber."""
    for piece in range(1, len(numbers)):
        if numbers[piece] == 0:
            numbers[piece] = numbers[prefix[piece]]
    for at in range(len(longest)):
        longest[at] = numbers[longest[at]]
