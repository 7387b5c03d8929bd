"""Unigram: start from many pieces, estimate their chances, drop the least useful, and repeat."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from tokbuild import progress
from tokbuild.learn.bpe.joining import READS_AS_BYTE
from tokbuild.learn.layout import GAP, Layout
from tokbuild.learn.unigram import lattice as kernels
from tokbuild.learn.unigram.seeds import Substrings, common_substrings
from tokbuild.recipe.training import Trainer
from tokbuild.schema.models import BYTE_TOKENS

Floats = NDArray[np.float64]

_SEEDS_PER_TOKEN = 8  # more are slower and compress no better
_MIN_SEEDS = 2**15
_THRIFT = 1 / 64  # a factor for each token of a cut, so that estimation favours short cuts
_TOKEN_COST = 100.0  # in pruning, a token more outweighs any likely difference in log chance
_BYTE_SCORE = -1000.0  # below any six characters, so that the text "<0x41>" is never that byte
_RARE = 0.1  # the count given to a piece that is never used
_CHUNK = 2**18  # cells in one thread's task


def learn_pieces(
    layout: Layout,
    tokens: list[str],
    size: int,
    trainer: Trainer,
    set_aside: Collection[str],
    once: int,
    threads: int,
) -> list[tuple[str, float]]:
    """`tokens` (bytes and characters) and longer pieces, up to `size`, with their scores.

    `once` is what a single occurrence counts.
    """
    bytes_first = [(token, _BYTE_SCORE) for token in tokens if token in BYTE_TOKENS]
    wanted = size - len(tokens)
    with progress.stage("Seeding", unit="pieces") as advance:
        found, is_seed = _seed(layout, tokens, wanted, trainer, set_aside, once)
        pieces = _Pieces(layout, found, is_seed, once)
        del found
        advance(pieces.spare)
    with (
        progress.stage("Pruning", max(0, pieces.spare - wanted), "pieces") as advance,
        ThreadPoolExecutor(threads) as pool,
    ):
        while True:
            for _ in range(trainer.n_sub_iterations):
                pieces.estimate(pool, threads)
            if (before := pieces.spare) <= wanted:
                break
            pieces.prune(wanted, trainer.shrinking_factor)
            advance(before - pieces.spare)
    counts = dict.fromkeys(tokens[len(bytes_first) :], 0.0)
    counts.update(zip(pieces.spell(tokens), pieces.counts[1:].tolist(), strict=True))
    scores = _log(_chances(np.array(list(counts.values()))))
    # The library's parser changes the last digits of longer numbers.
    scored = zip(counts, (round(score, 6) for score in scores.tolist()), strict=True)
    return bytes_first + sorted(scored, key=lambda piece: (-piece[1], piece[0]))


def _seed(
    layout: Layout,
    tokens: list[str],
    wanted: int,
    trainer: Trainer,
    set_aside: Collection[str],
    once: int,
) -> tuple[Substrings, NDArray[np.bool_]]:
    """Substrings, and which of them to start from: those that cover the most text."""
    max_length = trainer.max_piece_length
    if trainer.max_token_length:
        is_given = trainer.spells_out("max_piece_length")
        max_length = min(trainer.max_token_length, max_length if is_given else 255)
    floor = max(2 * once, layout.total // (128 * (wanted + len(tokens))))
    while True:
        found = common_substrings(layout, max_length, floor)
        pieces = found.pieces
        worth = pieces["count"] * pieces["length"].astype(np.float64)
        # A piece that is always followed by the same character only stands in that one's way.
        worth[pieces["shorter"][pieces["size"] == pieces["size"][pieces["shorter"]]]] = 0.5
        worth[_forbidden(layout, found, tokens, set_aside) | (pieces["length"] < 2)] = 0
        if np.count_nonzero(worth >= 1) >= 2 * wanted or floor <= once:
            break
        floor = max(once, floor // 8)
    ranked = found.order[np.argsort(-worth[found.order], kind="stable")]
    plenty = max(_MIN_SEEDS, _SEEDS_PER_TOKEN * (wanted + len(tokens)))
    count = max(wanted, min(plenty, int(np.count_nonzero(worth >= 1))))
    is_seed = pieces["length"] < 2
    is_seed[ranked[: min(count, np.count_nonzero(worth))]] = True
    return found, is_seed


def _forbidden(
    layout: Layout, found: Substrings, tokens: list[str], set_aside: Collection[str]
) -> NDArray[np.bool_]:
    """The pieces spelled like a token that is set aside, or like a byte that has a token."""
    has_bytes = BYTE_TOKENS[0] in tokens or BYTE_TOKENS[0] in set_aside
    edges = {(token[0], len(token)) for token in [*set_aside, *BYTE_TOKENS[:has_bytes]]}
    symbols = {token: number + 1 for number, token in enumerate(tokens)}
    places, lengths = found.pieces["place"], found.pieces["length"]
    suspects = np.isin(
        layout.cells[places].astype(np.int64) << 32 | lengths,
        [symbols[char] << 32 | length for char, length in edges if char in symbols],
    )
    suspects[suspects] = [
        text in set_aside or (has_bytes and READS_AS_BYTE.fullmatch(text) is not None)
        for text in _spell(layout, places[suspects], lengths[suspects], tokens)
    ]
    return suspects


def _spell(
    layout: Layout, places: NDArray[np.uint32], lengths: NDArray[np.uint32], tokens: list[str]
) -> list[str]:
    return [
        "".join([tokens[symbol - 1] for symbol in layout.cells[place : place + length].tolist()])
        for place, length in zip(places.tolist(), lengths.tolist(), strict=True)
    ]


class _Pieces:
    """The pieces still in the running. Piece 0 is the empty string; characters always stay."""

    def __init__(
        self, layout: Layout, found: Substrings, is_seed: NDArray[np.bool_], once: int
    ) -> None:
        self._layout = layout
        self._longest, self._once = found.longest, once
        self._links = np.zeros(len(found.pieces), kernels.LINK)
        self._links[["shorter", "length"]] = found.pieces[["shorter", "length"]]
        self._places = found.pieces["place"]
        self.counts: Floats = found.pieces["count"] / once
        self._keep(found.order[is_seed[found.order]])
        gaps = np.flatnonzero(layout.cells == GAP)
        self._longest_word = int(np.diff(gaps).max())
        cuts = gaps[np.searchsorted(gaps, np.arange(0, len(layout.cells), _CHUNK))]
        self._cuts: list[int] = [*cuts.tolist(), len(layout.cells) - 1]
        # Counts are summed in fixed point, with as many bits of fraction as cannot overflow.
        self._unit = 2.0 ** (62 - layout.total.bit_length())

    @property
    def spare(self) -> int:
        """How many pieces could be dropped."""
        return int(np.count_nonzero(self._links["length"] > 1))

    def spell(self, tokens: list[str]) -> list[str]:
        return _spell(self._layout, self._places[1:], self._links["length"][1:], tokens)

    def estimate(self, pool: ThreadPoolExecutor, threads: int) -> None:
        """One round of expectation-maximization."""
        lattice = self._lattice()
        tasks = iter(list(zip(self._cuts, self._cuts[1:], strict=False)))

        def work(_: int) -> NDArray[np.int64]:
            counts = np.zeros(len(self._links), np.int64)
            steps = np.empty(self._longest_word, kernels.STEP)
            for start, stop in tasks:
                kernels.expect_counts(lattice, start, stop, self._unit, steps, counts)
            return counts

        parts = pool.map(work, range(min(threads, len(self._cuts) - 1)))
        self.counts = sum(parts, np.zeros(1, np.int64)) / (self._unit * self._once)

    def prune(self, wanted: int, factor: float) -> None:
        """Keep the share `factor` of the spare pieces whose loss would add most tokens."""
        lattice = self._lattice()
        costs = _TOKEN_COST - _log(self._links["chance"])
        without = np.full(len(costs), np.inf)
        kernels.cost_without(lattice, self._places, costs, np.empty(256), without)
        losses = np.maximum(self.counts, 1e-9) * (without - costs)
        fixed = len(costs) - self.spare
        used = int(np.count_nonzero(self.counts[fixed:] >= 0.5))
        count = max(wanted, min(used, int(self.spare * factor)))
        self._keep(np.sort(np.argsort(-losses, kind="stable")[: fixed + count]))

    def _lattice(self) -> kernels.Lattice:
        self._links["chance"] = _chances(self.counts) * _THRIFT
        return kernels.Lattice(self._longest, self._layout.weights, self._links)

    def _keep(self, kept: NDArray[np.intp]) -> None:
        numbers = np.zeros(len(self._links), np.uint32)
        numbers[kept] = np.arange(len(kept))
        kernels.fall_back(self._links["shorter"].copy(), numbers, self._longest)
        self._links, self._places = self._links[kept], self._places[kept]
        self._links["shorter"] = numbers[self._links["shorter"]]
        self.counts = self.counts[kept]


def _chances(counts: Floats) -> Floats:
    """Counts as shares, with half an occurrence taken off each, which starves the rarest.

    That is close to SentencePiece's exp(digamma(count)), and needs no library function.
    """
    counts = np.maximum(counts, _RARE)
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
