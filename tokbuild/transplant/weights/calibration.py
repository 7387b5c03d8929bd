"""The embeddings of new tokens, fitted to a corpus from one forward pass and with no gradient.

A new token's input embedding should resemble that of its last subword, which the next token
follows. Its output embedding should resemble that of its first, which follows the previous token.
A tied embedding can do both, because the LM head only sees it along the few principal components of
the hidden states. A bias then makes each token's mean probability its frequency in the corpus.
"""

import math
from collections import Counter

import torch

from tokbuild import progress
from tokbuild.transplant.planning.adapt_plan import AdaptPlan
from tokbuild.transplant.planning.calibration_text import CalibrationText
from tokbuild.transplant.weights.rows import Weighting, batches, uniform, weighted_means
from tokbuild.transplant.weights.scoring import Predictor
from tokbuild.transplant.weights.tensors import Model, VocabTensor

_ODDS_CELLS = 2**23  # positions times composed tokens that the bias is fitted on
_SCALING_ITERATIONS = 20
# Both were chosen on Greek and Spanish; the loss is flat around them.
_SHRINKAGE = 0.75  # towards the average new row: one piece's logit overstates the whole token's
_RIDGE = 0.7  # directions with less than this share of the mean variance are left to the input


def _towards_last(before: int, after: int) -> float:
    return math.exp(-after)


def _towards_first(before: int, after: int) -> float:
    return 1 + (before == 0) * (1 + after)


class SourceRows:
    """The old rows that composed tokens are made of, kept when their table is replaced."""

    def __init__(self, table: VocabTensor, sources: list[list[int]]) -> None:
        self.table, self._rows, self._groups = table, table.rows, sources

    def mixed(self, batch: slice, weighting: Weighting) -> torch.Tensor:
        return weighted_means(self._rows, self._groups[batch], weighting)


class Calibration:
    """Created while the old embeddings exist, and applied once they have been replaced."""

    def __init__(self, model: Model, plan: AdaptPlan, tables: list[VocabTensor]) -> None:
        sources = plan.mapping.sources
        self.ids = [index for index in plan.mapping.composed if sources[index]]
        groups = [sources[index] for index in self.ids]
        floating = [table for table in tables if table.tensor.is_floating_point()]
        self._pieces = {id(table.tensor): SourceRows(table, groups) for table in floating}
        head = model.get_output_embeddings()
        self._head = self._pieces[id(head.weight)]
        self._input = self._pieces.get(id(model.get_input_embeddings().weight))
        biases = (pieces for pieces in self._pieces.values() if pieces.table.rows[0].numel() == 1)
        self._bias = self._pieces.get(id(head.bias)) or next(biases, None)

    def apply(self, predictor: Predictor, sample: CalibrationText) -> None:
        if self._input and predictor.task == "next token":
            self._write(self._input, _towards_last)
        hidden, others, scale = self._collect_hidden_states(predictor, sample.calibration)
        if not len(hidden):
            return
        self._fit_output_embeddings(hidden)
        bias = self._fit_bias(hidden, others, scale, self._frequencies(sample.counts))
        if self._bias:
            target, direction = self._bias.table.rows, hidden.new_ones(())
        else:
            target, direction = self._head.table.rows, _constant_direction(hidden)
        for batch in batches(len(self.ids)):
            shift = bias[batch].view(-1, *[1] * (target.dim() - 1)) * direction
            target[self.ids[batch]] = (target[self.ids[batch]] + shift).to(target.dtype)

    def undo(self) -> None:
        for pieces in self._pieces.values():
            self._write(pieces, uniform)

    def _write(self, pieces: SourceRows, weighting: Weighting) -> None:
        rows = pieces.table.rows
        for batch in batches(len(self.ids)):
            rows[self.ids[batch]] = pieces.mixed(batch, weighting).to(rows.dtype)

    def _logits(self, hidden: torch.Tensor, ids: list[int]) -> torch.Tensor:
        logits = hidden @ self._head.table.rows[ids].float().T
        return logits + self._bias.table.rows[ids].flatten() if self._bias else logits

    def _collect_hidden_states(
        self, predictor: Predictor, passages: list[list[int]]
    ) -> tuple[torch.Tensor, torch.Tensor, float]:
        """Hidden states, the logsumexp of the other tokens' logits, and the logit scale."""
        head, tokens = self._head.table.rows, sum(map(len, passages))
        composed = torch.tensor(self.ids, device=head.device)
        # Allocated at once: small tensors kept between the logits would fragment the heap.
        hidden = torch.empty(tokens, head.shape[1], device=head.device)
        others, filled, scale = hidden.new_empty(tokens), 0, 1.0
        with progress.stage("Calibrating", tokens, "tokens") as advance:
            for ids in passages:
                for logits, states, _ in predictor.predict(ids):
                    if not filled:  # Cohere and Granite multiply the LM head's output
                        plain = self._logits(states, list(range(min(len(head), 1024))))
                        scale = (logits[:, : plain.shape[1]].std() / plain.std()).item()
                    span = slice(filled, filled := filled + len(states))
                    hidden[span] = states
                    others[span] = logits.index_fill_(1, composed, -math.inf).logsumexp(1)
                advance(len(ids))
        return hidden[:filled], others[:filled], scale

    def _fit_output_embeddings(self, hidden: torch.Tensor) -> None:
        """Ridge regression: the least change to each row that gives its first subword's logits."""
        variances, axes = torch.linalg.eigh(torch.cov(hidden.T, correction=0))
        projection = (axes * (variances / (variances + _RIDGE * variances.mean()))) @ axes.T
        head, spans = self._head.table.rows, list(batches(len(self.ids)))
        centre = sum(self._head.mixed(batch, uniform).sum(0) for batch in spans) / len(self.ids)
        for batch in spans:
            target = centre + _SHRINKAGE * (self._head.mixed(batch, _towards_first) - centre)
            rows = head[self.ids[batch]].float()
            head[self.ids[batch]] = (rows + (target - rows) @ projection).to(head.dtype)

    def _frequencies(self, counts: Counter[int]) -> torch.Tensor:
        unseen = min(0.5, 0.01 * counts.total() / len(self.ids))  # at most 1% of the text in all
        return torch.tensor([counts[index] + unseen for index in self.ids]) / counts.total()

    def _fit_bias(
        self, hidden: torch.Tensor, others: torch.Tensor, scale: float, frequencies: torch.Tensor
    ) -> torch.Tensor:
        """The bias that makes each token's mean probability its frequency, by iterative scaling."""
        step = 1 + len(hidden) // max(512, _ODDS_CELLS // len(self.ids))
        hidden, others = hidden[::step], others[::step, None]
        odds = hidden.new_empty(len(hidden), len(self.ids))
        for batch in batches(len(self.ids), 128):
            odds[:, batch] = scale * self._logits(hidden, self.ids[batch]) - others
        peaks = odds.amax(0)
        odds.sub_(peaks).exp_()
        frequencies = frequencies.to(odds.device)
        factors = frequencies / odds.mean(0)
        for _ in range(_SCALING_ITERATIONS):
            factors = frequencies / ((1 / (1 + odds @ factors)) @ odds / len(odds))
        return (factors.log() - peaks) / scale


def _constant_direction(hidden: torch.Tensor) -> torch.Tensor:
    """A vector whose product with any hidden state is nearly 1: a bias for a head that has none."""
    moments = (hidden.T @ hidden / len(hidden)).double()
    moments.diagonal().add_(1e-3 * moments.diagonal().mean())
    direction: torch.Tensor = torch.linalg.solve(moments, hidden.mean(0).double())
    return direction.float()
