"""Everything that `adapt` decides before it changes a weight."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tokbuild.diagnostics import Diagnostic, TokbuildError, refuse
from tokbuild.schema.wrapper import Definition
from tokbuild.transplant.planning.fit import role_faults
from tokbuild.transplant.planning.id_remapping import ConfigChange, remap_ids
from tokbuild.transplant.planning.model_config import ModelConfig
from tokbuild.transplant.planning.passages import CalibrationText, Task, encode_sample, split_corpus
from tokbuild.transplant.planning.roles import model_roles, role_ids
from tokbuild.transplant.planning.template_checks import chat_faults, template_faults
from tokbuild.transplant.planning.token_matching import TokenMapping, match
from tokbuild.transplant.planning.vocabulary_index import VocabularyIndex


class ModelInfo(NamedTuple):
    """The facts about a loaded model that planning needs."""

    name: str
    config: dict[str, Any]
    generation: dict[str, Any]
    task: Task | None
    positions: int | None  # the context length
    takes_token_type_ids: bool


@dataclass(frozen=True)
class AdaptPlan:
    mapping: TokenMapping
    settings: ModelConfig
    rows: int  # of the new embedding matrix
    changes: list[ConfigChange]
    sample: CalibrationText | None
    warnings: list[Diagnostic]

    @property
    def advice_to_keep_ids(self) -> str:
        """For a model that uses a token's id in arithmetic, not only to look up its embedding."""
        old = self.mapping.old
        named = sorted({i for setting in self.settings.all for i in setting.ids} & old.special)
        listed = ", ".join(f"{old.show(index)} at {index}" for index in named[:10])
        return f"order `special_tokens` in the recipe so that they keep their ids: {listed}"


def plan_adaptation(
    old: Definition, new: Definition, model: ModelInfo, documents: list[str] | None = None
) -> AdaptPlan:
    """Match the vocabularies and remap the ids in the configs, or raise with every obstacle."""
    before, after = VocabularyIndex(old.file), VocabularyIndex(new.file)
    settings = ModelConfig(model.config, model.generation, tokens=len(before.ids))
    if any(index >= settings.rows for index in before.tokens.keys() - before.added):
        raise TokbuildError.of(
            f"the model has {settings.rows:,} rows for the {before.size:,} tokens of its old "
            "tokenizer, so it was not trained with that one, or has been resized since",
            "start from the pretrained model and its own tokenizer, "
            "without calling `resize_token_embeddings`",
        )
    old_roles, new_roles = model_roles(old, before, settings), role_ids(new, after)
    mapping = match(before, after, old_roles, new_roles, settings.rows)
    changes, faults = remap_ids(settings, mapping)
    known = {fault.key for fault in faults}
    faults += [fault for fault in template_faults(mapping, settings) if fault.key not in known]
    refuse(faults)
    rows = _row_count(settings.rows, before.size, after.size)
    if rows != settings.rows:
        changes = [ConfigChange(size.path, size.value, rows) for size in settings.sizes] + changes
    doubt = "that is the old tokenizer: check that the model was trained with it"
    misfits = [f for f in role_faults(old, before, settings, doubt) if f.severity == "error"]
    faults += [replace(fault, severity="warning") for fault in misfits[:1]]
    faults += chat_faults(old, new, mapping)
    sample = None if documents is None else _sample(documents, model, mapping, faults)
    return AdaptPlan(mapping, settings, rows, changes, sample, faults)


def _sample(
    documents: list[str], model: ModelInfo, mapping: TokenMapping, warnings: list[Diagnostic]
) -> CalibrationText | None:
    """The tokenized corpus; or None, with a warning, if the model cannot be scored on text."""
    can_mask = "mask" in mapping.old_roles and "mask" in mapping.new_roles
    if model.task is None:
        reason = f"{model.name} predicts no tokens from text"
    elif model.task == "masked token" and not can_mask:
        reason = f"{model.name} predicts masked tokens, and a tokenizer has no `mask` token"
    else:
        return encode_sample(split_corpus(documents, model.positions), model.task, mapping)
    message = f"{reason}, so the corpus is not used"
    warnings.append(Diagnostic(message, "leave the corpus out", severity="warning"))
    return None


def _row_count(rows: int, old_tokens: int, new_tokens: int) -> int:
    """The new `vocab_size`, padded if the old one was: T5 has 32,128 rows for 32,100 tokens."""
    if rows <= old_tokens:
        return new_tokens
    if new_tokens == old_tokens:
        return rows
    multiple = math.gcd(rows, 128)
    return math.ceil(new_tokens / multiple) * multiple
