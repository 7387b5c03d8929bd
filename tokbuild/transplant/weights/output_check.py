"""Checks that an adapted model gives the same output on the tokens that it kept."""

from contextlib import suppress
from typing import Any

import torch

from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.transplant.planning.adapt_plan import AdaptPlan
from tokbuild.transplant.planning.template_checks import prefix_and_suffix, template_of
from tokbuild.transplant.weights.scoring import logits_of
from tokbuild.transplant.weights.tensors import Model

_LENGTH = 8


class ReferenceOutput:
    """A model's output for a few shared tokens, recorded before its embeddings change."""

    def __init__(self, model: Model, plan: AdaptPlan) -> None:
        self._advice, self._old_to_new = plan.advice_to_keep_ids, plan.mapping.old_to_new
        # A classifier looks for the padding id, which may be an ordinary token's.
        named = {index for setting in plan.settings.all for index in setting.ids}
        shared = sorted(self._old_to_new.keys() - plan.mapping.old.special - named)
        before, after = prefix_and_suffix(template_of(plan.mapping.old))
        self._ids = [*before, *shared[:: 1 + len(shared) // _LENGTH], *after]
        self._expected: torch.Tensor | None = None
        with suppress(TokbuildError):  # a model such as CLIP does not run on tokens alone
            self._expected, is_logits = output_of(model, self._ids)
            self._by_token = is_logits and self._expected.shape[-1] == plan.settings.rows

    @property
    def ran(self) -> bool:
        return self._expected is not None

    def check(self, model: Model) -> None:
        if (expected := self._expected) is None:
            return
        found, _ = output_of(model, [self._old_to_new[index] for index in self._ids], self._advice)
        if self._by_token:
            expected = expected[..., list(self._old_to_new)]
            found = found[..., list(self._old_to_new.values())]
        # A matrix of another size may be multiplied in another order.
        tolerance = max(1e-4, 2 * torch.finfo(found.dtype).eps) * expected.abs().max().item()
        if not torch.allclose(found, expected, rtol=0, atol=tolerance, equal_nan=True):
            raise TokbuildError.of(
                f"{type(model).__name__} gives other results once adapted, and must be loaded "
                "afresh: it depends on the ids of its tokens, not only on their embeddings",
                self._advice,
                ("special_tokens",),
            )


def output_of(model: Model, ids: list[int], help: str | None = None) -> tuple[torch.Tensor, bool]:
    """Logits if there are any, or else the last hidden states; and which of the two."""
    inputs: dict[str, Any] = {"input_ids": torch.tensor([ids], device=model.device)}
    if model.config.is_encoder_decoder and hasattr(model.base_model, "decoder"):
        inputs["decoder_input_ids"] = inputs["input_ids"]
        if model.main_input_name != "input_ids":  # its encoder takes audio, so bypass that
            width = model.get_input_embeddings().embedding_dim
            states = torch.ones(1, 1, width, dtype=model.dtype, device=model.device)
            inputs = {"decoder_input_ids": inputs["input_ids"], "encoder_outputs": (states,)}
    with library_errors("the model does not run", help):
        output = model(**inputs, return_dict=True)
    logits = logits_of(output)
    return (output[0], False) if logits is None else (logits, True)
