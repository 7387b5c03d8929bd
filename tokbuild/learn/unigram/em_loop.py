"""Unigram: start from many pieces, fit their probabilities by EM, prune, and repeat."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from tokbuild import progress
from tokbuild.learn.bpe.merged_token import READS_AS_BYTE
from tokbuild.learn.layout import GAP, Layout
from tokbuild.learn.unigram import lattice as kernels
from tokbuild.learn.unigram.seeds import Substrings, common_substrings
from tokbuild.learn.vetoes import Allows
from tokbuild.recipe.training import Trainer
from tokbuild.schema.models import BYTE_TOKENS

Floats = NDArray[np.float64]

_SEEDS_PER_TOKEN = 8  # more are slower and compress no better
_MIN_SEEDS = 2**15  # so that a small vocabulary still has a wide choice
# Plain Unigram maximizes likelihood; these two make it minimize the number of tokens first. In the
# E-step, a segmentation with one token more is 64 times less likely. In pruning, a token costs 100
# nats on top of its negative log probability (about 20 at most), which then only breaks ties.
_TOKEN_PENALTY = 1 / 64
_TOKEN_COST = 100.0
_BYTE_SCORE = -1000.0  # below any six characters, so that the text "<0x41>" is never that byte
_MIN_COUNT = 0.1  # given to a piece that is never used, so that its logarithm is finite
_TASK_CELLS = 2**18  # cells in one thread's task


def learn_pieces(
    layout: Layout,
    tokens: list[str],
    size: int,
    trainer: Trainer,
    reserved: Collection[str],
    allows: Allows,
    unit_count: int,
    threads: int,
) -> list[tuple[str, float]]:
    """`tokens` (bytes and characters) and longer pieces, up to `size`, with their scores.

    `unit_count` is the weighted count of a single occurrence.
    """
    bytes_first = [(token, _BYTE_SCORE) for token in tokens if token in BYTE_TOKENS]
    wanted = size - len(tokens)
    with progress.stage("Seeding", unit="pieces") as advance:
        found, is_seed = _seed(layout, tokens, wanted, trainer, reserved, allows, unit_count)
        pieces = _Pieces(layout, found, is_seed, unit_count)
        del found
        advance(pieces.prunable)
    with (
        progress.stage("Pruning", max(0, pieces.prunable - wanted), "pieces") as advance,
        ThreadPoolExecutor(threads) as pool,
    ):
        while True:
            for _ in range(trainer.n_sub_iterations):
                pieces.estimate(pool, threads)
            if (before := pieces.prunable) <= wanted:
                break
            pieces.prune(wanted, trainer.shrinking_factor)
            advance(before - pieces.prunable)
    counts = dict.fromkeys(tokens[len(bytes_first) :], 0.0)
    counts.update(zip(pieces.spell(tokens), pieces.counts[1:].tolist(), strict=True))
    scores = _log(_probabilities(np.array(list(counts.values()))))
    # The library's parser changes the last digits of longer numbers.
    scored = zip(counts, (round(score, 6) for score in scores.tolist()), strict=True)
    return bytes_first + sorted(scored, key=lambda piece: (-piece[1], piece[0]))


def _seed(
    layout: Layout,
    tokens: list[str],
    wanted: int,
    trainer: Trainer,
    reserved: Collection[str],
    allows: Allows,
    unit_count: int,
) -> tuple[Substrings, NDArray[np.bool_]]:
    """Substrings, and which of them to start from: those that cover the most text."""
    max_length = trainer.max_piece_length
    if trainer.max_token_length:
        is_given = trainer.spells_out("max_piece_length")
        max_length = min(trainer.max_token_length, max_length if is_given else 255)
    # A first guess at the count that the rarest seed needs. It is lowered if too few reach it.
    threshold = max(2 * unit_count, layout.total // (128 * (wanted + len(tokens))))
    while True:
        found = common_substrings(layout, max_length, threshold)
        pieces = found.pieces
        coverage = pieces["count"] * pieces["length"].astype(np.float64)
        # A piece that is always followed by the same character is redundant: it ranks last.
        coverage[pieces["prefix"][pieces["size"] == pieces["size"][pieces["prefix"]]]] = 0.5
        coverage[_forbidden(layout, found, tokens, reserved) | (pieces["length"] < 2)] = 0
        if trainer.exclude or trainer.whole_characters:  # spelling every piece is slow
            texts = _spell(layout, pieces["position"], pieces["length"], tokens)
            coverage *= [allows(text) for text in texts]
        if np.count_nonzero(coverage >= 1) >= 2 * wanted or threshold <= unit_count:
            break
        threshold = max(unit_count, threshold // 8)
    ranked = found.order[np.argsort(-coverage[found.order], kind="stable")]
    plenty = max(_MIN_SEEDS, _SEEDS_PER_TOKEN * (wanted + len(tokens)))
    count = max(wanted, min(plenty, int(np.count_nonzero(coverage >= 1))))
    is_seed = pieces["length"] < 2
    is_seed[ranked[: min(count, np.count_nonzero(coverage))]] = True
    return found, is_seed


def _forbidden(
    layout: Layout, found: Substrings, tokens: list[str], reserved: Collection[str]
) -> NDArray[np.bool_]:
    """The pieces spelled like a reserved token, or like a byte that has a token."""
    has_bytes = BYTE_TOKENS[0] in tokens or BYTE_TOKENS[0] in reserved
    edges = {(token[0], len(token)) for token in [*reserved, *BYTE_TOKENS[:has_bytes]]}
    symbols = {token: number + 1 for number, token in enumerate(tokens)}
    positions, lengths = found.pieces["position"], found.pieces["length"]
    suspects = np.isin(
        layout.cells[positions].astype(np.int64) << 32 | lengths,
        [symbols[char] << 32 | length for char, length in edges if char in symbols],
    )
    suspects[suspects] = [
        text in reserved or (has_bytes and READS_AS_BYTE.fullmatch(text) is not None)
        for text in _spell(layout, positions[suspects], lengths[suspects], tokens)
    ]
    return suspects


def _spell(
    layout: Layout, positions: NDArray[np.uint32], lengths: NDArray[np.uint32], tokens: list[str]
) -> list[str]:
    return [
        "".join([tokens[symbol - 1] for symbol in layout.cells[start : start + length].tolist()])
        for start, length in zip(positions.tolist(), lengths.tolist(), strict=True)
    ]


class _Pieces:
    """The pieces not yet pruned. Piece 0 is the empty string; characters always stay."""

    def __init__(
        self, layout: Layout, found: Substrings, is_seed: NDArray[np.bool_], unit_count: int
    ) -> None:
        self._layout = layout
        self._longest, self._unit_count = found.longest, unit_count
        self._nodes = np.zeros(len(found.pieces), kernels.NODE)
        self._nodes[["prefix", "length"]] = found.pieces[["prefix", "length"]]
        self._positions = found.pieces["position"]
        self.counts: Floats = found.pieces["count"] / unit_count
        self._keep(found.order[is_seed[found.order]])
        gaps = np.flatnonzero(layout.cells == GAP)
        self._longest_word = int(np.diff(gaps).max())
        bounds = gaps[np.searchsorted(gaps, np.arange(0, len(layout.cells), _TASK_CELLS))]
        self._task_bounds: list[int] = [*bounds.tolist(), len(layout.cells) - 1]
        # Counts are summed in fixed point, with as many bits of fraction as cannot overflow.
        self._unit = 2.0 ** (62 - layout.total.bit_length())

    @property
    def prunable(self) -> int:
        """How many pieces could be dropped."""
        return int(np.count_nonzero(self._nodes["length"] > 1))

    def spell(self, tokens: list[str]) -> list[str]:
        return _spell(self._layout, self._positions[1:], self._nodes["length"][1:], tokens)

    def estimate(self, pool: ThreadPoolExecutor, threads: int) -> None:
        """One round of expectation-maximization."""
        lattice = self._lattice()
        tasks = iter(list(zip(self._task_bounds, self._task_bounds[1:], strict=False)))

        def work(_: int) -> NDArray[np.int64]:
            counts = np.zeros(len(self._nodes), np.int64)
            states = np.empty(self._longest_word, kernels.STATE)
            for start, stop in tasks:
                kernels.expect_counts(lattice, start, stop, self._unit, states, counts)
            return counts

        parts = pool.map(work, range(min(threads, len(self._task_bounds) - 1)))
        self.counts = sum(parts, np.zeros(1, np.int64)) / (self._unit * self._unit_count)

    def prune(self, wanted: int, factor: float) -> None:
        """Keep the share `factor` of the prunable pieces whose loss would add most tokens."""
        lattice = self._lattice()
        costs = _TOKEN_COST - _log(self._nodes["probability"])
        without = np.full(len(costs), np.inf)
        kernels.cost_without(lattice, self._positions, costs, np.empty(256), without)
        losses = np.maximum(self.counts, 1e-9) * (without - costs)
        fixed = len(costs) - self.prunable
        used = int(np.count_nonzero(self.counts[fixed:] >= 0.5))
        count = max(wanted, min(used, int(self.prunable * factor)))
        self._keep(np.sort(np.argsort(-losses, kind="stable")[: fixed + count]))

    def _lattice(self) -> kernels.Lattice:
        self._nodes["probability"] = _probabilities(self.counts) * _TOKEN_PENALTY
        return kernels.Lattice(self._longest, self._layout.weights, self._nodes)

    def _keep(self, kept: NDArray[np.intp]) -> None:
        numbers = np.zeros(len(self._nodes), np.uint32)
        numbers[kept] = np.arange(len(kept))
        kernels.remap_to_prefixes(self._nodes["prefix"].copy(), numbers, self._longest)
        self._nodes, self._positions = self._nodes[kept], self._positions[kept]
        self._nodes["prefix"] = numbers[self._nodes["prefix"]]
        self.counts = self.counts[kept]


def _probabilities(counts: Floats) -> Floats:
    """Counts as shares, with half an occurrence taken off each, which favours sparsity.

    That is close to SentencePiece's exp(digamma(count)), and needs no library function.
    """
    counts = np.maximum(counts, _MIN_COUNT)
    discounted: NDArray[np.float64] = np.where(counts < 1, counts * counts / 2, counts - 0.5)
    return discounted / max(1, int(np.ceil(counts).astype(np.int64).sum()))


def _log(values: Floats) -> Floats:
    """The natural logarithm, with the same last bit on every machine, unlike `np.log`."""
    fractions, exponents = np.frexp(values)
    ratio = (fractions - 1) / (fractions + 1)
    series = np.zeros_like(ratio)
    for power in range(25, 0, -2):  # log x = 2 artanh((x - 1) / (x + 1))
        series = series * ratio * ratio + 2 / power
    return np.asarray(series * ratio + exponents * 0.6931471805599453)
