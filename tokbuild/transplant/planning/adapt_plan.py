"""Everything that `adapt` decides before it changes a weight."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tokbuild.diagnostics import Diagnostic, TokbuildError, refuse
from tokbuild.schema.wrapper import Definition
from tokbuild.transplant.planning.calibration_text import (
    CalibrationText,
    ComparisonText,
    Task,
    compare_tokens,
    encode_sample,
    split_corpus,
)
from tokbuild.transplant.planning.fit import role_faults
from tokbuild.transplant.planning.id_order import (
    HIGHEST_ID_MARKER,
    ends_with,
    final_tokens,
    misplaced,
)
from tokbuild.transplant.planning.id_remapping import ConfigChange, remap_ids
from tokbuild.transplant.planning.model_config import ModelConfig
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
    is_encoder: bool  # whether it takes text alone, and generates none
    positions: int | None  # the context length
    takes_token_type_ids: bool


@dataclass(frozen=True)
class AdaptPlan:
    mapping: TokenMapping
    settings: ModelConfig
    rows: int  # of the new embedding matrix
    changes: list[ConfigChange]
    sample: CalibrationText | None
    comparison: ComparisonText | None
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
    if not ends_with(new, final := final_tokens(old, model.config)):
        raise misplaced(final, "use the command `tokbuild adapt`, which renumbers the tokenizer")
    old_roles, new_roles = model_roles(old, before, settings), role_ids(new, after)
    mapping = match(before, after, old_roles, new_roles, settings.rows)
    changes, faults = remap_ids(settings, mapping)
    known = {fault.key for fault in faults}
    faults += [fault for fault in template_faults(mapping, settings) if fault.key not in known]
    refuse(faults)
    rows = _row_count(settings.rows, before.size, after.size)
    if final:  # Whisper's older tokenizers do not list the timestamps, whose rows come last
        rows = after.size + max(0, settings.rows - before.size)
        changes = [c for c in changes if (c.path[-1], c.old) != ("eos_token_id", HIGHEST_ID_MARKER)]
    if rows != settings.rows:
        changes = [ConfigChange(size.path, size.value, rows) for size in settings.sizes] + changes
    doubt = "that is the old tokenizer: check that the model was trained with it"
    misfits = [f for f in role_faults(old, before, settings, doubt) if f.severity == "error"]
    faults += [replace(fault, severity="warning") for fault in misfits[:1]]
    faults += chat_faults(old, new, mapping)
    sample, comparison = None, None
    if documents is not None:
        passages = split_corpus(documents, model.positions)
        if model.task and _can_score(model.task, mapping):
            sample = encode_sample(passages, model.task, mapping)
        elif model.task or not model.is_encoder:
            faults.append(_unscored(model))
        comparison = compare_tokens(passages, mapping) if model.is_encoder else None
    return AdaptPlan(mapping, settings, rows, changes, sample, comparison, faults)


def _can_score(task: Task, mapping: TokenMapping) -> bool:
    return task != "masked token" or ("mask" in mapping.old_roles and "mask" in mapping.new_roles)


def _unscored(model: ModelInfo) -> Diagnostic:
    if model.task:
        message = f"{model.name} predicts masked tokens, and a tokenizer has no `mask` token"
        return Diagnostic(message, "add one to calibrate and measure the loss", severity="warning")
    message = f"{model.name} does not run on text alone, so the corpus is not used"
    return Diagnostic(message, "leave the corpus out", severity="warning")


def _row_count(rows: int, old_tokens: int, new_tokens: int) -> int:
    """The new `vocab_size`, padded if the old one was: T5 has 32,128 rows for 32,100 tokens."""
    if rows <= old_tokens:
        return new_tokens
    if new_tokens == old_tokens:
        return rows
    multiple = math.gcd(rows, 128)
    return math.ceil(new_tokens / multiple) * multiple
