"""Where a model depends on its vocabulary, found by rebuilding it on the meta device."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch

from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.transplant.planning.adapt_plan import AdaptPlan
from tokbuild.transplant.planning.id_remapping import ConfigChange
from tokbuild.transplant.planning.model_config import POSITIONS

Model = Any  # transformers.PreTrainedModel, which has no usable annotations


@dataclass(frozen=True)
class VocabTensor:
    """A tensor with an entry for each token along `axis`. Tied names share one."""

    tensor: torch.Tensor
    names: list[str]
    axis: int

    @property
    def rows(self) -> torch.Tensor:
        """A view with the tokens first."""
        return self.tensor.detach().movedim(self.axis, 0)


def find_vocab_tensors(model: Model, plan: AdaptPlan) -> list[VocabTensor]:
    """The tensors that grow when the configuration asks for a larger vocabulary."""
    rows = plan.settings.rows
    wider = [ConfigChange(size.path, rows, 2 * rows) for size in plan.settings.sizes]
    shapes = {name: tensor.shape for name, tensor in _tensors(_meta_model(model, [])).items()}
    live, tables = _tensors(model), dict[int, VocabTensor]()
    for name, grown in _tensors(_meta_model(model, wider)).items():
        axes = [axis for axis, size in enumerate(shapes[name]) if size != grown.shape[axis]]
        if not axes:
            continue
        tensor = live.get(name)
        if tensor is None or tensor.is_meta or tensor.shape != shapes[name]:
            raise TokbuildError.of(
                f"`{name}` is not in memory in the shape that the model's config gives it",
                "load the pretrained model afresh: not quantized, sharded or offloaded",
            )
        if [tensor.shape[axis] for axis in axes] != [rows]:
            raise TokbuildError.of(
                f"`{name}` depends on the vocabulary, but does not have one row for each token",
                "this architecture cannot be adapted to another tokenizer",
            )
        tables.setdefault(id(tensor), VocabTensor(tensor, [], axes[0])).names.append(name)
    if not tables:
        raise TokbuildError.of(
            "the model has no tensor with a row for each token",
            "name a model that reads or writes tokens",
        )
    return list(tables.values())


def apply_changes(model: Model, plan: AdaptPlan, tables: list[VocabTensor]) -> list[ConfigChange]:
    """Set the configs, and whatever the layers took from them, such as `padding_idx`."""
    vocabulary = {id(table.tensor) for table in tables}
    changes, shifted = _position_changes(model, plan, vocabulary)
    before, after = _meta_model(model, []), _meta_model(model, changes, plan.advice_to_keep_ids)
    for weight, shift in shifted:
        replace_data(weight, torch.nn.functional.pad(weight.detach(), (0, 0, shift, 0)))
    _assign({"config": model.config, "generation_config": generation_config(model)}, changes)
    live = dict(model.named_modules(remove_duplicate=False))
    was = dict(before.named_modules(remove_duplicate=False))
    for name, module in after.named_modules(remove_duplicate=False):
        if name not in live:
            continue
        _copy_numbers(vars(was[name]), vars(module), live[name])
        if hasattr(module, "config"):  # T5's two stacks each keep a copy of their own
            _copy_numbers(vars(was[name].config), vars(module.config), live[name].config)
        for key, buffer in module.named_buffers(recurse=False):
            kept = getattr(live[name], key)
            if shifted and id(kept) not in vocabulary and kept.shape != buffer.shape:
                replace_data(kept, kept.new_zeros(buffer.shape))
                model._init_weights(live[name])  # fills `position_ids`, as loading does
    return changes


def _position_changes(
    model: Model, plan: AdaptPlan, vocabulary: set[int]
) -> tuple[list[ConfigChange], list[tuple[torch.Tensor, int]]]:
    """RoBERTa numbers positions from its padding id on, so their embeddings shift with that id."""
    changes, shifted = list(plan.changes), []
    pads = {c.path[:-1]: c for c in plan.changes if c.path[-1] == "pad_token_id"}
    for limit in plan.settings.all:
        pad = pads.get(limit.path[:-1])
        if limit.name != POSITIONS or not (pad and type(pad.old) is type(pad.new) is int):
            continue
        found = [
            (module.weight, pad.new - pad.old)
            for module in model.modules()
            if isinstance(module, torch.nn.Embedding) and id(module.weight) not in vocabulary
            if (module.num_embeddings, module.padding_idx) == (limit.value, pad.old)
        ]
        if found:
            shifted += found
            changes.append(ConfigChange(limit.path, limit.value, limit.value + pad.new - pad.old))
    return changes, list({id(weight): (weight, shift) for weight, shift in shifted}.values())


def replace_data(tensor: torch.Tensor, data: torch.Tensor) -> None:
    """Swap a tensor's content. The object stays, and with it tying, hooks and `requires_grad`."""
    tensor.grad, tensor.data = None, data


def generation_config(model: Model) -> Any:
    return getattr(model, "generation_config", None) if model.can_generate() else None


def _meta_model(model: Model, changes: Iterable[ConfigChange], help: str | None = None) -> Model:
    config = copy.deepcopy(model.config)
    _assign({"config": config}, changes)
    with (
        library_errors(f"cannot build {type(model).__name__} from its config", help),
        torch.device("meta"),
    ):
        return type(model)(config)


def _tensors(model: Model) -> dict[str, torch.Tensor]:
    parameters = model.named_parameters(remove_duplicate=False)
    return dict([*parameters, *model.named_buffers(remove_duplicate=False)])


def _assign(roots: dict[str, Any], changes: Iterable[ConfigChange]) -> None:
    for change in changes:
        owner: Any = roots
        for step in change.path[:-1]:
            owner = owner.get(step) if isinstance(owner, dict) else getattr(owner, step, None)
        if isinstance(owner, dict):
            owner[change.path[-1]] = change.new
        elif owner is not None:
            setattr(owner, change.path[-1], change.new)


def _copy_numbers(before: dict[str, Any], after: dict[str, Any], target: object) -> None:
    for name, value in after.items():
        is_numbers = isinstance(value, list) and all(type(item) is int for item in value)
        if (type(value) is int or is_numbers or value is None) and value != before.get(name):
            setattr(target, name, value)
