"""The search behind `balance`: from what each language cost in past rounds to the next weights.

A language's tokens fall roughly as a power of its weight, so in logarithms this is the secant
method, for each language apart. Logarithms come from `decimal`, whose last digit is the same on
every platform; the C library's is not, and could change a weight and so the tokenizer.
For the same reason, changing any constant or rule here changes what existing recipes build.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from math import fsum, inf

MAX_ROUNDS = 16

_CLOSE = 0.01  # costs within 1% are as even as a few hundred sentences can tell
_FAR = 0.1  # costs this far apart are no mere noise, and the search goes on
_PATIENCE = 2  # rounds in a row that come no closer
_CLOSER = 0.75  # the part of the least error so far that counts as progress
_USUAL_SLOPE = 0.2  # twice the weight saves about 13% of the tokens
_TRUST_IN_USUAL = 0.05  # as much as in a measured step of 25% in weight
_MEMORY = 0.3  # what a step counts for in a slope, against the step after it
_SLOPES = (0.05, 0.5)
_LONGEST_STEP = 1.4  # four times, beyond an even share or beyond its own
_TELLING_STEP = 0.6  # a shorter one may lie between two rare words' counts, and so change nothing
_FLAT_SLOPE = 0.005

_DECIMAL = Context(prec=20)


@dataclass
class _Language:
    size: float  # ln of its weighted bytes in the coming round
    is_free: bool = True
    # The sums of a least-squares line through its steps in (size, cost).
    moved: float = 0.0
    saved: float = 0.0

    @property
    def gain(self) -> float:
        """How far to move its size for each unit of its error."""
        slope = (self.saved + _TRUST_IN_USUAL * _USUAL_SLOPE) / (self.moved + _TRUST_IN_USUAL)
        return 1 / min(max(slope, _SLOPES[0]), _SLOPES[1])


class WeightSearch:
    """Train with `factors` and `record` the tokens, until `is_over`.

    `sizes` are the languages' weighted bytes as written. Their sum never changes.
    """

    def __init__(self, sizes: Sequence[float], max_cost_ratio: float = 1.0) -> None:
        self.rounds, self.is_over = 0, False
        self.exhausted: list[int] = []  # languages that more weight made no cheaper
        self.oversupplied: list[int] = []  # and those that less weight made no dearer
        self._written, self._total = [_ln(size) for size in sizes], fsum(sizes)
        self._languages = [_Language(size) for size in self._written]
        self._limit = self._aim = _ln(max_cost_ratio)
        self._first_costs: list[float] = []
        self._last: tuple[list[float], list[float]] | None = None  # sizes and costs
        self._best, self._least_error, self._stalled = (True, inf), inf, 0

    @property
    def factors(self) -> list[float]:
        """What to multiply each language's written weight by."""
        return [_exp(now - was) for now, was in zip(self._sizes, self._written, strict=True)]

    def record(self, tokens: Sequence[int]) -> bool:
        """Take the round's tokens for each language, and say whether it is the best so far."""
        self.rounds += 1
        costs = [_ln(max(count, 1)) for count in tokens]
        self._first_costs = self._first_costs or costs
        is_best = False
        if self._last and self._pin_unmoved(costs, *self._last):
            costs = self._last[1]
        else:
            self._learn_slopes(costs)
            self._last = self._sizes, costs
            is_best = self._judge(max(costs) - min(costs))
        if not self.is_over:
            self._step(costs)
        return is_best

    @property
    def _sizes(self) -> list[float]:
        return [language.size for language in self._languages]

    def _judge(self, spread: float) -> bool:
        """The best round is the one just within the limit, or else the one nearest to it."""
        is_over_limit = spread > self._limit
        went_too_far = self.rounds > 1 and spread < self._aim - 2 * _CLOSE
        self.is_over = spread <= (self._limit or _CLOSE) and not went_too_far
        if is_over_limit:
            self._aim = max(0.0, self._aim - _CLOSE)
        rank, best_so_far = (is_over_limit, abs(spread - self._limit)), self._best
        self._best = min(rank, best_so_far)
        return rank < best_so_far

    def _pin_unmoved(self, costs: list[float], sizes: list[float], before: list[float]) -> bool:
        """If a language did not respond to its weight, undo the round and leave it alone.

        Such a round may well have a lower ratio, but only by starving the other languages.
        """
        even = _ln(self._total / len(costs))
        for index in sorted(range(len(costs)), key=lambda index: -costs[index]):
            language = self._languages[index]
            step = _log_odds(self._sizes, index) - _log_odds(sizes, index)
            # Nor does a language respond that is still far from its share; that one must go on.
            is_past_even = (language.size - even) * step > 0
            is_telling = language.is_free and is_past_even and abs(step) > _TELLING_STEP
            if is_telling and (before[index] - costs[index]) / step < _FLAT_SLOPE:
                error = costs[index] - _mean(costs)
                if error * step > 0 and abs(error) > _CLOSE:
                    (self.exhausted if step > 0 else self.oversupplied).append(index)
                    language.is_free, self._aim, self._least_error = False, 0.0, inf
                    for each, size in zip(self._languages, sizes, strict=True):
                        each.size = size
                    return True
        return False

    def _learn_slopes(self, costs: list[float]) -> None:
        if not self._last:
            return
        sizes, before = self._last
        free = [index for index, language in enumerate(self._languages) if language.is_free]
        steps = _centred([self._languages[index].size - sizes[index] for index in free])
        savings = _centred([before[index] - costs[index] for index in free])
        for index, step, saving in zip(free, steps, savings, strict=True):
            language = self._languages[index]
            language.moved = _MEMORY * language.moved + step * step
            language.saved = _MEMORY * language.saved + step * saving

    def _step(self, costs: list[float]) -> None:
        # Under a limit, each language is to keep the same part of the lead that it began with.
        kept = self._aim and self._aim / (max(self._first_costs) - min(self._first_costs))
        free = [
            (language, cost - kept * first)
            for language, cost, first in zip(self._languages, costs, self._first_costs, strict=True)
            if language.is_free
        ]
        self.is_over = self._has_settled(_centred([cost for _, cost in free]))
        gains = fsum(language.gain for language, _ in free)
        level = fsum(language.gain * cost for language, cost in free) / gains
        even = _ln(self._total / len(costs))
        for language, cost in free:
            low, high = sorted((language.size, even))
            wanted = language.size + language.gain * (cost - level)
            language.size = min(max(wanted, low - _LONGEST_STEP), high + _LONGEST_STEP)
        excess = _ln(fsum(map(_exp, self._sizes)) / self._total)
        for language in self._languages:
            language.size -= excess

    def _has_settled(self, errors: Sequence[float]) -> bool:
        """Rare words enter a vocabulary a whole count at a time, so costs never meet exactly."""
        error, spread = fsum(map(abs, errors)), max(errors) - min(errors)
        is_short_of_limit = bool(self._aim) and self._best[0]
        is_closer = error < _CLOSER * self._least_error
        self._stalled = 0 if is_closer or is_short_of_limit or spread > _FAR else self._stalled + 1
        self._least_error = min(self._least_error, error)
        is_even = spread <= _CLOSE and not self._aim
        return is_even or self._stalled == _PATIENCE or self.rounds == MAX_ROUNDS


def _log_odds(sizes: Sequence[float], index: int) -> float:
    """One language's bytes against those of all the others."""
    return sizes[index] - _ln(fsum(_exp(size) for at, size in enumerate(sizes) if at != index))


def _mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values)


def _centred(values: Sequence[float]) -> list[float]:
    mean = _mean(values)
    return [value - mean for value in values]


def _ln(value: float) -> float:
    return float(Decimal(value).ln(_DECIMAL))


def _exp(value: float) -> float:
    return float(Decimal(value).exp(_DECIMAL))
