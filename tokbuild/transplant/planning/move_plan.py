"""All that a move decides before it touches a weight. Needs no torch."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tokbuild.diagnostics import Diagnostic, TokbuildError, refuse
from tokbuild.schema.wrapper import Definition, Role
from tokbuild.transplant.planning.fit import role_faults
from tokbuild.transplant.planning.framing import chat_faults, ends_of, frame_of, template_faults
from tokbuild.transplant.planning.meanings import Meanings
from tokbuild.transplant.planning.model_config import Setting, Settings
from tokbuild.transplant.planning.passages import CalibrationText, Task, encode_sample, split_corpus
from tokbuild.transplant.planning.renumbering import ConfigChange, renumber
from tokbuild.transplant.planning.roles import model_roles, role_ids
from tokbuild.transplant.planning.token_matching import Matching, Rows, match


class Outline(NamedTuple):
    """What planning must know of a loaded model."""

    name: str
    config: dict[str, Any]
    generation: dict[str, Any]
    task: Task | None
    positions: int | None  # the longest input that it takes
    takes_segments: bool


class ModelVocabulary(NamedTuple):
    """What running a model must know of a tokenizer."""

    size: int
    special: set[int]
    roles: dict[Role, int]
    ends: tuple[list[int], list[int]]  # the ids that the template puts before and after a text

    @classmethod
    def of(cls, tokenizer: Meanings, roles: dict[Role, int]) -> "ModelVocabulary":
        return cls(tokenizer.size, tokenizer.special, roles, ends_of(frame_of(tokenizer)))


@dataclass(frozen=True)
class MovePlan:
    """It holds no tokenizer, which would take as much memory as a small model's layers."""

    old: ModelVocabulary
    new: ModelVocabulary
    sources: list[list[int]]  # these three as in `Matching`
    forward: dict[int, int]
    composed: list[int]
    origins: Rows
    settings: Settings
    rows: int  # of the moved model
    changes: list[ConfigChange]
    shown: dict[int, str]  # the new tokens that the changes name
    advice_to_keep_ids: str
    sample: CalibrationText | None
    warnings: list[Diagnostic]


def plan_move(
    old: Definition, new: Definition, model: Outline, documents: list[str] | None = None
) -> MovePlan:
    """Match the vocabularies and renumber the settings, or raise every reason why not."""
    before, after = Meanings(old.file), Meanings(new.file)
    settings = Settings(model.config, model.generation, tokens=len(before.ids))
    if any(index >= settings.rows for index in before.tokens.keys() - before.added):
        raise TokbuildError.of(
            f"the model has {settings.rows:,} rows for the {before.size:,} tokens of its old "
            "tokenizer, so it was not trained with that one, or has been resized since",
            "start from the pretrained model and its own tokenizer, "
            "without calling `resize_token_embeddings`",
        )
    old_roles, new_roles = model_roles(old, before, settings), role_ids(new, after)
    matching = match(before, after, old_roles, new_roles, settings.rows)
    changes, faults = renumber(settings, matching)
    known = {fault.key for fault in faults}
    faults += [fault for fault in template_faults(matching, settings) if fault.key not in known]
    refuse(faults)
    rows = _row_count(settings.rows, before.size, after.size)
    if rows != settings.rows:
        changes = [ConfigChange(size.path, size.value, rows) for size in settings.sizes] + changes
    doubt = "that is the old tokenizer: check that the model was trained with it"
    misfits = [f for f in role_faults(old, before, settings, doubt) if f.severity == "error"]
    faults += [replace(fault, severity="warning") for fault in misfits[:1]]
    faults += chat_faults(old, new, matching)
    sample = None if documents is None else _sample(documents, model, matching, faults)
    return MovePlan(
        old=ModelVocabulary.of(before, {role: ids[0] for role, ids in old_roles.items()}),
        new=ModelVocabulary.of(after, new_roles),
        sources=matching.sources,
        forward=matching.forward,
        composed=matching.composed,
        origins=matching.count(settings.rows),
        settings=settings,
        rows=rows,
        changes=changes,
        shown={i: after.show(i) for c in changes for i in Setting(c.path, c.new).ids},
        advice_to_keep_ids=_advice_to_keep_ids(before, settings),
        sample=sample,
        warnings=faults,
    )


def _sample(
    documents: list[str], model: Outline, matching: Matching, warnings: list[Diagnostic]
) -> CalibrationText | None:
    """The corpus as the model is to read it; or else None, and one more warning."""
    can_mask = "mask" in matching.old_roles and "mask" in matching.new_roles
    if model.task is None:
        reason = f"{model.name} predicts no tokens from text"
    elif model.task == "masked token" and not can_mask:
        reason = f"{model.name} predicts masked tokens, and a tokenizer has no `mask` token"
    else:
        return encode_sample(split_corpus(documents, model.positions), model.task, matching)
    message = f"{reason}, so the corpus is not used"
    warnings.append(Diagnostic(message, "leave the corpus out", severity="warning"))
    return None


def _advice_to_keep_ids(old: Meanings, settings: Settings) -> str:
    """The way out for a model that computes with the number of a token, not only its row."""
    named = sorted({i for setting in settings.all for i in setting.ids} & old.special)
    listed = ", ".join(f"{old.show(index)} at {index}" for index in named[:10])
    return f"order `special_tokens` in the recipe so that they keep their ids: {listed}"


def _row_count(rows: int, old_tokens: int, new_tokens: int) -> int:
    """One row a token, rounded up if the model's were: T5 has 32,128 rows for 32,100 tokens."""
    if rows <= old_tokens:
        return new_tokens
    if new_tokens == old_tokens:
        return rows
    multiple = math.gcd(rows, 128)
    return math.ceil(new_tokens / multiple) * multiple
