"""How evenly a tokenizer treats languages: what the same content costs in each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Parity:
    """The figures are rounded, so that a lock can hold them."""

    tokens: dict[str, int]  # on each language's parallel text
    cost_ratio: float  # the dearest language's tokens over the cheapest's; 1 is even
    gini: float  # half the mean difference between two languages, over the mean; 0 is even

    @classmethod
    def of(cls, tokens: Mapping[str, int]) -> Self:
        """A language that is dropped whole counts as one token, so that the ratio is finite."""
        costs = sorted(max(cost, 1) for cost in tokens.values())
        # A cost is above `rank` others and below the rest, which sums all pairwise differences.
        differences = sum((2 * rank + 1 - len(costs)) * cost for rank, cost in enumerate(costs))
        gini = differences / (len(costs) * sum(costs))
        return cls(dict(tokens), round(costs[-1] / costs[0], 4), round(gini, 4))

    @property
    def dearest(self) -> str:
        return max(self.tokens, key=self.tokens.__getitem__)

    @property
    def cheapest(self) -> str:
        return min(self.tokens, key=self.tokens.__getitem__)
