"""Moving a loaded model to another tokenizer."""

# ruff: noqa: E402
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from tokbuild.extras import require_extra

require_extra("adapt", "moving a model")

import torch

from tokbuild import progress
from tokbuild.diagnostics import Diagnostic, TokbuildError
from tokbuild.schema.wrapper import Definition
from tokbuild.transplant import tensors
from tokbuild.transplant.calibration import Calibration
from tokbuild.transplant.definitions import definition_of
from tokbuild.transplant.memory import release_freed, trim_heap
from tokbuild.transplant.passages import Corpus, Passages, read_documents, split_corpus
from tokbuild.transplant.plan import Plan, plan_move
from tokbuild.transplant.probe import Probe
from tokbuild.transplant.report import Loss, Report, count_rows, describe, judge
from tokbuild.transplant.roles import with_roles
from tokbuild.transplant.rows import moved_rows
from tokbuild.transplant.scoring import Predictor
from tokbuild.transplant.settings import POSITIONS, Settings
from tokbuild.transplant.tensors import Model

AnyModel = TypeVar("AnyModel")


def adapt(
    model: AnyModel, old_tokenizer: Any, new_tokenizer: Any, *, corpus: Corpus | None = None
) -> AnyModel:
    """Move a transformers model from its own tokenizer to another, in place, and return it.

    A tokenizer is one of transformers or tokenizers, a path or a Hub id. With `corpus`, a file or
    an iterable of strings, the rows of new tokens are calibrated on that text.
    """
    old = definition_of(old_tokenizer)
    new = with_roles(definition_of(new_tokenizer, guess_roles=False), old)
    documents = None if corpus is None else read_documents(corpus)
    report, _ = move(model, plan_for(model, old, new), documents)
    for warning in report.warnings:
        warnings.warn(f"{warning.message}; {warning.help}", stacklevel=2)
    return model


def plan_for(model: Model, old: Definition, new: Definition) -> Plan:
    from transformers import PreTrainedModel

    if not isinstance(model, PreTrainedModel) or getattr(model, "hf_quantizer", None):
        raise TokbuildError.of(
            f"this {type(model).__name__} is not a plain transformers model",
            "pass what `from_pretrained` gives, before quantizing it or adding adapters",
        )
    generation = tensors.generation_config(model)
    config = model.config.to_dict() | {"architectures": [type(model).__name__]}
    configs = config, generation.to_dict() if generation else {}
    with progress.stage("Matching tokens"):
        return plan_move(old, new, Settings(*configs, tokens=len(old.file.token_ids())))


def move(model: Model, plan: Plan, documents: list[str] | None) -> tuple[Report, Probe]:
    """Carry out a plan. The probe can check a reloaded copy too."""
    matching, notes = plan.matching, list(plan.warnings)
    tables = tensors.find_tables(model, plan)
    old_roles = {role: ids[0] for role, ids in matching.old_roles.items()}
    original = Predictor(model, matching.old, old_roles)
    if documents is not None and not original.task:
        message = f"{type(model).__name__} predicts no tokens from text, so the corpus is not used"
        notes.append(Diagnostic(message, "leave the corpus out", severity="warning"))
    passages = Passages([], [])
    if documents is not None and original.task:
        passages = split_corpus(documents, getattr(model.config.get_text_config(), POSITIONS, None))
    # Weights take memory only once they are read, so the tokenizers make room for them now.
    matching.old.shrink(passages.held_out)
    matching.new.shrink(passages.held_out + passages.rest)
    release_freed()
    with evaluating(model):
        probe, scored = Probe(model, plan), None
        if passages.held_out:
            scored = passages, _score(original, passages), Calibration(model, plan, tables)
        with progress.stage("Moving rows"):
            trim_heap()
            changes = tensors.apply_changes(model, plan, tables)
            for table in tables:
                tensors.replace_data(table.tensor, moved_rows(table, plan))
        probe.check(model)
        loss = _calibrate(model, plan, *scored) if scored else None
    rows, names = count_rows(plan), [name for table in tables for name in table.names]
    changed = [describe(change, plan) for change in changes]
    return Report(rows, names, changed, probe.ran, loss, *judge(rows, loss), notes), probe


@contextmanager
def evaluating(model: Model) -> Iterator[None]:
    """No dropout and no gradients, and afterwards each layer in the mode that it had."""
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, training in modes:
            module.training = training


def _score(predictor: Predictor, passages: Passages) -> float:
    with progress.stage("Scoring"):
        return predictor.bits_per_byte(passages.held_out)


def _calibrate(
    model: Model, plan: Plan, passages: Passages, before: float, calibration: Calibration
) -> Loss:
    """Calibrate, unless that makes held-out text less likely."""
    matching = plan.matching
    predictor = Predictor(model, matching.new, matching.new_roles)
    after = plain = _score(predictor, passages)
    if calibration.ids:
        calibration.apply(predictor, passages.rest)
        if not (after := _score(predictor, passages)) < plain:
            calibration.undo()
            after = plain

    def share(side: Any, ids: set[int | None]) -> float:
        found = [index in ids for text in passages.held_out for index in side.encode(text)]
        return sum(found) / max(1, len(found))

    composed = share(matching.new, set(matching.composed))
    unknown = max(share(side, {side.unknown}) for side in (matching.old, matching.new))
    size = sum(len(text.encode()) for text in passages.held_out)
    figures = (round(figure, 4) for figure in (before, plain, after, composed, unknown))
    return Loss(str(predictor.task), size, *figures)
