"""A model's loss on a text, under the objective that it was trained with."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch.nn.functional import cross_entropy, linear, scaled_dot_product_attention

from tokbuild import progress
from tokbuild.diagnostics import library_errors
from tokbuild.schema.wrapper import Role
from tokbuild.transplant.planning.calibration_text import Task
from tokbuild.transplant.planning.template_checks import prefix_and_suffix, template_of
from tokbuild.transplant.planning.vocabulary_index import VocabularyIndex
from tokbuild.transplant.weights.rows import batches
from tokbuild.transplant.weights.tensors import Model

_PRODUCTS = (linear, scaled_dot_product_attention, torch.addmm, torch.bmm, torch.matmul)
_MASK_EVERY = 6
_LOGITS_AT_ONCE = 2**22  # positions times vocabulary size


class Prediction(NamedTuple):
    logits: torch.Tensor  # [positions, rows]
    hidden: torch.Tensor  # [positions, width]: the LM head's input
    targets: torch.Tensor  # [positions]


def logits_of(output: Any) -> Any:
    """None if the model has no head."""
    return output.get("prediction_logits", output.get("logits"))


class InFloat32(torch.overrides.TorchFunctionMode):
    """On a CPU, multiplies half-precision matrices in float32, which most do many times faster.

    A layer's weights are upcast a slice at a time, so the model takes no more memory.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_half = func in _PRODUCTS and args and args[0].is_cpu and args[0].element_size() == 2
        if not is_half:
            return func(*args, **kwargs or {})
        if func is not linear or kwargs:
            named = {name: _upcast(value) for name, value in (kwargs or {}).items()}
            return func(*map(_upcast, args), **named).to(args[0].dtype)
        given, weight, bias = args[0], args[1], args[2] if len(args) > 2 else None
        if given.shape[:-1].numel() == 1:  # for one token, upcasting would take longer
            return func(*args)
        result, wide = given.new_empty(*given.shape[:-1], len(weight)), given.float()
        for batch in batches(len(weight)):
            offset = None if bias is None else bias[batch].float()
            result[..., batch] = func(wide, weight[batch].float(), offset)
        return result


def _upcast(value: Any) -> Any:
    return value.float() if torch.is_tensor(value) and value.is_floating_point() else value


def task_of(model: Model) -> Task | None:
    """A decoder predicts each next token, an encoder-decoder the text that it is given, and an
    encoder every sixth token, masked.
    """
    if not isinstance(model.get_output_embeddings(), torch.nn.Linear):
        return None
    if model.main_input_name != "input_ids":
        return None
    if model.config.is_encoder_decoder:
        return "copying"
    return "next token" if model.can_generate() else "masked token"


class _HeadReached(Exception):
    """Ends a forward pass before its logits, which may outweigh the model itself."""


@dataclass(frozen=True)
class Predictor:
    """A model with one tokenizer."""

    model: Model
    vocabulary: VocabularyIndex
    roles: dict[Role, int]
    task: Task

    def predict(self, ids: list[int]) -> Iterator[Prediction]:
        """The predictions for one passage, a few positions at a time."""
        (before, after), roles = prefix_and_suffix(template_of(self.vocabulary)), self.roles
        if self.task == "next token":
            before, after = before or [roles[r] for r in ("bos", "eos") if r in roles][:1], []
        targets = torch.tensor([*before, *ids, *after], device=self.model.device)
        inputs, positions = (
            {"input_ids": targets[None].clone()},
            len(before) + torch.arange(len(ids)),
        )
        if self.task == "masked token":
            positions = positions[min(len(ids), _MASK_EVERY) // 2 :: _MASK_EVERY]
            inputs["input_ids"][0, positions] = roles["mask"]
        elif self.task == "copying":
            inputs["labels"] = targets[None]
        else:
            positions = positions[positions > 0]
        if not len(positions):
            return
        hidden = self._hidden(inputs, positions - 1 if self.task == "next token" else positions)
        for batch in batches(len(positions), max(1, _LOGITS_AT_ONCE // self.vocabulary.size)):
            logits = self._logits(hidden[batch], targets).float()
            yield Prediction(logits, hidden[batch].float(), targets[positions[batch]])

    def bits_per_byte(self, passages: list[list[int]], size: int) -> float:
        nats, scored = 0.0, 0
        with progress.stage("Scoring", sum(map(len, passages)), "tokens") as advance:
            for ids in passages:
                for logits, _, targets in self.predict(ids):
                    nats += cross_entropy(logits, targets, reduction="sum").item()
                    scored += len(targets)
                advance(len(ids))
        return nats / max(scored, 1) * sum(map(len, passages)) / size / math.log(2)

    def _hidden(self, inputs: dict[str, torch.Tensor], positions: torch.Tensor) -> torch.Tensor:
        """The LM head's input at these positions."""
        seen = []

        def stop(_: object, given: tuple[torch.Tensor]) -> None:
            seen.append(given[0][0, positions])
            raise _HeadReached

        with self._hooked(stop), InFloat32():
            with suppress(_HeadReached):
                self.model(**inputs)
            return seen[0]

    def _logits(self, hidden: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
        """The model may scale, cap or shift its LM head's output. So it is run again on one
        token, with a hook that replaces the head's input by these hidden states.
        """
        names = ["input_ids", "decoder_input_ids"][: 1 + self.model.config.is_encoder_decoder]
        with self._hooked(lambda *_: (hidden[None],)), InFloat32():
            output = self.model(**dict.fromkeys(names, ids[None, :1]), return_dict=True)
            logits: torch.Tensor = logits_of(output)[0]
        return logits

    @contextmanager
    def _hooked(self, hook: Callable[..., Any]) -> Iterator[None]:
        with (
            self.model.get_output_embeddings().register_forward_pre_hook(hook),
            library_errors("the model cannot read the corpus", "run again without a corpus"),
        ):
            yield
