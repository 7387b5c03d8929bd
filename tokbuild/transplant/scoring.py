"""How well a model predicts a text, whichever way it was trained to."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from tokbuild.diagnostics import library_errors
from tokbuild.schema.wrapper import Role
from tokbuild.transplant.meanings import Meanings
from tokbuild.transplant.memory import trim_heap
from tokbuild.transplant.rows import batches
from tokbuild.transplant.templates import ends_of, frame_of
from tokbuild.transplant.tensors import Model

_MASK_EVERY = 6
_POSITIONS_AT_ONCE = 32


class Prediction(NamedTuple):
    logits: torch.Tensor  # [positions, rows]
    hidden: torch.Tensor  # [positions, width]: what the head was given
    targets: torch.Tensor  # [positions]


def logits_of(output: Any) -> Any:
    """None if the model has no head."""
    return output.get("prediction_logits", output.get("logits"))


class _SinglePrecision(torch.overrides.TorchFunctionMode):
    """Multiplies half-precision layers in single precision: most CPUs are several times faster."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_linear = func is torch.nn.functional.linear and not kwargs
        if not (is_linear and args[0].is_cpu and args[0].element_size() == 2):
            return func(*args, **kwargs or {})
        given, weight, bias = args[0], args[1], args[2] if len(args) > 2 else None
        result, wide = given.new_empty(*given.shape[:-1], len(weight)), given.float()
        for batch in batches(len(weight)):
            offset = None if bias is None else bias[batch].float()
            result[..., batch] = func(wide, weight[batch].float(), offset)
        return result


@dataclass(frozen=True)
class Predictor:
    """A model with one tokenizer.

    A decoder predicts each next token, an encoder-decoder the text that it is given, and an
    encoder every sixth token, masked.
    """

    model: Model
    tokenizer: Meanings
    roles: dict[Role, int]

    @property
    def task(self) -> str | None:
        if not isinstance(self.model.get_output_embeddings(), torch.nn.Linear):
            return None
        if self.model.main_input_name != "input_ids":
            return None
        if self.model.config.is_encoder_decoder:
            return "copying"
        if self.model.can_generate():
            return "next token"
        return "masked token" if "mask" in self.roles else None

    def predict(self, ids: list[int]) -> Iterator[Prediction]:
        """The predictions for one passage, a few positions at a time."""
        before, after = ends_of(frame_of(self.tokenizer))
        task, device = self.task, self.model.device
        if task == "next token":
            starts = [self.roles[role] for role in ("bos", "eos") if role in self.roles]
            before, after = before or starts[:1], []
        targets = torch.tensor([*before, *ids, *after], device=device)
        inputs, places = {"input_ids": targets[None].clone()}, len(before) + torch.arange(len(ids))
        if task == "masked token":
            places = places[min(len(ids), _MASK_EVERY) // 2 :: _MASK_EVERY]
            inputs["input_ids"][0, places] = self.roles["mask"]
        elif task == "copying":
            inputs["labels"] = targets[None]
        else:
            places = places[places > 0]
        trim_heap()  # logits of ever other sizes would leave it full of holes
        seen: list[torch.Tensor] = []
        head = self.model.get_output_embeddings()
        with (
            _SinglePrecision(),
            head.register_forward_pre_hook(lambda _, given: seen.append(given[0][0])),
            library_errors("the model cannot read the corpus", "run again without a corpus"),
        ):
            logits = logits_of(self.model(**inputs, return_dict=True))[0]
        for part in places.split(_POSITIONS_AT_ONCE):
            at = part - 1 if task == "next token" else part
            yield Prediction(logits[at].float(), seen[-1][at].float(), targets[part])

    def bits_per_byte(self, passages: list[str]) -> float:
        nats, scored, tokens = 0.0, 0, 0
        for passage in passages:
            ids = self.tokenizer.encode(passage)
            tokens += len(ids)
            for logits, _, targets in self.predict(ids) if ids else ():
                nats += torch.nn.functional.cross_entropy(logits, targets, reduction="sum").item()
                scored += len(targets)
        size = sum(len(passage.encode()) for passage in passages)
        return nats / max(scored, 1) * tokens / size / math.log(2)
