"""Proof that a moved model still computes the same thing from the tokens that it kept."""

from typing import Any

import torch

from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.transplant.planning.move_plan import MovePlan
from tokbuild.transplant.weights.scoring import logits_of
from tokbuild.transplant.weights.tensors import Model

_LENGTH = 8


class Probe:
    """A model's output for a few shared tokens, taken before the move."""

    def __init__(self, model: Model, plan: MovePlan) -> None:
        self._advice, self._forward = plan.advice_to_keep_ids, plan.forward
        # A classifier looks for the padding id, which may be an ordinary token's.
        named = {index for setting in plan.settings.all for index in setting.ids}
        shared = sorted(self._forward.keys() - plan.old.special - named)
        before, after = plan.old.ends
        self._ids = [*before, *shared[:: 1 + len(shared) // _LENGTH], *after]
        try:
            self._expected: torch.Tensor | None
            self._expected, is_logits = _output(model, self._ids)
            self._by_token = is_logits and self._expected.shape[-1] == plan.settings.rows
        except Exception:  # a model of speech or images does not run on tokens alone
            self._expected = None

    @property
    def ran(self) -> bool:
        return self._expected is not None

    def check(self, model: Model) -> None:
        if (expected := self._expected) is None:
            return
        with library_errors("the moved model does not run", self._advice):
            found, _ = _output(model, [self._forward[index] for index in self._ids])
        if self._by_token:
            expected = expected[..., list(self._forward)]
            found = found[..., list(self._forward.values())]
        # A matrix of another size may be multiplied in another order.
        tolerance = max(1e-4, 2 * torch.finfo(found.dtype).eps) * expected.abs().max().item()
        if not torch.allclose(found, expected, rtol=0, atol=tolerance, equal_nan=True):
            raise TokbuildError.of(
                f"{type(model).__name__} gives other results after the move, and must be loaded "
                "afresh: it depends on the numbers of its tokens, not only on their rows",
                self._advice,
                ("special_tokens",),
            )


def _output(model: Model, ids: list[int]) -> tuple[torch.Tensor, bool]:
    """Logits if there are any, or else the last hidden states; and which of the two."""
    inputs: dict[str, Any] = {"input_ids": torch.tensor([ids], device=model.device)}
    if model.config.is_encoder_decoder and hasattr(model.base_model, "decoder"):
        inputs["decoder_input_ids"] = inputs["input_ids"]
    output = model(**inputs, return_dict=True)
    logits = logits_of(output)
    return (output[0], False) if logits is None else (logits, True)
