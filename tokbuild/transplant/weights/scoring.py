"""How well a model predicts a text, whichever way it was trained to."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from tokbuild.diagnostics import library_errors
from tokbuild.transplant.planning.move_plan import ModelVocabulary
from tokbuild.transplant.planning.passages import Task
from tokbuild.transplant.weights.freeing import trim_heap
from tokbuild.transplant.weights.rows import batches
from tokbuild.transplant.weights.tensors import Model

_MASK_EVERY = 6
_LOGITS_SHARE = 1 / 16  # of the weights' size, that logits take at a time
_LEAST_POSITIONS = 32
_WIDENED_AT_ONCE = 8  # positions


class Prediction(NamedTuple):
    logits: torch.Tensor  # [positions, rows]
    hidden: torch.Tensor  # [positions, width]: what the head was given
    targets: torch.Tensor  # [positions]


def logits_of(output: Any) -> Any:
    """None if the model has no head."""
    return output.get("prediction_logits", output.get("logits"))


class _InSlices(torch.overrides.TorchFunctionMode):
    """On a CPU, multiplies by some rows of a layer at a time, in single precision.

    Most CPUs are several times slower in half precision, and MKL keeps buffers sized by the layer.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_linear = func is torch.nn.functional.linear and not kwargs
        is_plain = not (is_linear and args[0].is_cpu and args[0].element_size() <= 4)
        if is_plain or args[0].shape[:-1].numel() == 1:  # one token is quicker as it is
            return func(*args, **kwargs or {})
        given, weight, bias = args[0], args[1], args[2] if len(args) > 2 else None
        result, wide = given.new_empty(*given.shape[:-1], len(weight)), given.float()
        for batch in batches(len(weight)):
            offset = None if bias is None else bias[batch].float()
            result[..., batch] = func(wide, weight[batch].float(), offset)
        return result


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
    vocabulary: ModelVocabulary
    task: Task

    def predict(self, ids: list[int]) -> Iterator[Prediction]:
        """The predictions for one passage, a few positions at a time."""
        (before, after), roles = self.vocabulary.ends, self.vocabulary.roles
        if self.task == "next token":
            before, after = before or [roles[r] for r in ("bos", "eos") if r in roles][:1], []
        targets = torch.tensor([*before, *ids, *after], device=self.model.device)
        inputs, places = {"input_ids": targets[None].clone()}, len(before) + torch.arange(len(ids))
        if self.task == "masked token":
            places = places[min(len(ids), _MASK_EVERY) // 2 :: _MASK_EVERY]
            inputs["input_ids"][0, places] = roles["mask"]
        elif self.task == "copying":
            inputs["labels"] = targets[None]
        else:
            places = places[places > 0]
        if not len(places):
            return
        hidden = self._hidden(inputs, places - 1 if self.task == "next token" else places)
        row_bytes = self.vocabulary.size * hidden.element_size()
        at_once = _LOGITS_SHARE * self.model.get_memory_footprint() / row_bytes
        for batch in batches(len(places), max(_LEAST_POSITIONS, int(at_once))):
            columns = self._logits(hidden[batch], targets), hidden[batch], targets[places[batch]]
            for part in batches(len(columns[0]), _WIDENED_AT_ONCE):
                logits, states, wanted = (column[part] for column in columns)
                yield Prediction(logits.to(torch.float32, copy=True), states.float(), wanted)
            del columns, logits

    def bits_per_byte(self, passages: list[list[int]], size: int) -> float:
        nats, scored = 0.0, 0
        for ids in passages:
            for logits, _, targets in self.predict(ids):
                nats += torch.nn.functional.cross_entropy(logits, targets, reduction="sum").item()
                scored += len(targets)
        return nats / max(scored, 1) * sum(map(len, passages)) / size / math.log(2)

    def _hidden(self, inputs: dict[str, torch.Tensor], places: torch.Tensor) -> torch.Tensor:
        """What the head is given at these places."""
        seen = []

        def stop(_: object, given: tuple[torch.Tensor]) -> None:
            seen.append(given[0][0, places])
            raise _HeadReached

        with self._hooked(stop), _InSlices():
            with suppress(_HeadReached):
                self.model(**inputs)
            return seen[0]

    def _logits(self, hidden: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
        """The model may scale, cap or shift what its head gives. So it is run again, on a token,
        and its head is given these states in place of that token's.
        """
        names = ["input_ids", "decoder_input_ids"][: 1 + self.model.config.is_encoder_decoder]
        with self._hooked(lambda *_: (hidden[None],)), _InSlices():
            output = self.model(**dict.fromkeys(names, ids[None, :1]), return_dict=True)
            logits: torch.Tensor = logits_of(output)[0]
        return logits

    @contextmanager
    def _hooked(self, hook: Callable[..., Any]) -> Iterator[None]:
        trim_heap()  # tensors of ever other sizes would leave it full of holes
        with (
            self.model.get_output_embeddings().register_forward_pre_hook(hook),
            library_errors("the model cannot read the corpus", "run again without a corpus"),
        ):
            yield
