"""Moving a loaded model to another tokenizer."""

# ruff: noqa: E402
import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from tokbuild.system.extras import require_extra

require_extra("adapt", "moving a model")

import torch

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError
from tokbuild.transplant.planning.definitions import definition_of
from tokbuild.transplant.planning.model_config import POSITIONS
from tokbuild.transplant.planning.move_plan import MovePlan, Outline, plan_move
from tokbuild.transplant.planning.move_report import Loss, MoveReport, describe, judge
from tokbuild.transplant.planning.passages import CalibrationText, Corpus, read_documents
from tokbuild.transplant.planning.roles import with_roles
from tokbuild.transplant.weights import tensors
from tokbuild.transplant.weights.calibration import Calibration
from tokbuild.transplant.weights.freeing import release_freed, trim_heap
from tokbuild.transplant.weights.probe import Probe
from tokbuild.transplant.weights.rows import moved_rows
from tokbuild.transplant.weights.scoring import Predictor, task_of
from tokbuild.transplant.weights.tensors import Model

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
    outline = outline_of(model)
    with progress.stage("Matching tokens"):
        plan = plan_move(old, new, outline, documents)
    for warning in move(model, plan)[0].warnings:
        warnings.warn(f"{warning.message}; {warning.help}", stacklevel=2)
    return model


def outline_of(model: Model) -> Outline:
    from transformers import PreTrainedModel

    name = type(model).__name__
    if not isinstance(model, PreTrainedModel) or getattr(model, "hf_quantizer", None):
        raise TokbuildError.of(
            f"this {name} is not a plain transformers model",
            "pass what `from_pretrained` gives, before quantizing it or adding adapters",
        )
    generation, task = tensors.generation_config(model), task_of(model)
    # Only scoring needs this, and a model with two text configs, such as MusicGen, cannot say.
    positions = getattr(model.config.get_text_config(), POSITIONS, None) if task else None
    return Outline(
        name,
        model.config.to_dict() | {"architectures": [name]},
        generation.to_dict() if generation else {},
        task,
        positions,
        "token_type_ids" in inspect.signature(model.forward).parameters,
    )


def move(model: Model, plan: MovePlan) -> tuple[MoveReport, Probe]:
    """Carry out a plan. The probe can check a reloaded copy too."""
    tables = tensors.find_tables(model, plan)
    release_freed()
    with evaluating(model):
        probe, scored = Probe(model, plan), None
        if sample := plan.sample:
            before = _score(Predictor(model, plan.old, sample.task), sample.old, sample.size)
            scored = sample, before, Calibration(model, plan, tables)
        with progress.stage("Moving rows"):
            trim_heap()
            changes = tensors.apply_changes(model, plan, tables)
            for table in tables:
                tensors.replace_data(table.tensor, moved_rows(table, plan))
        probe.check(model)
        loss = _calibrate(model, plan, *scored) if scored else None
    names = [name for table in tables for name in table.names]
    changed, verdict = [describe(change, plan) for change in changes], judge(plan.origins, loss)
    return MoveReport(plan.origins, names, changed, probe.ran, loss, *verdict, plan.warnings), probe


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


def _score(predictor: Predictor, passages: list[list[int]], size: int) -> float:
    with progress.stage("Scoring"):
        return predictor.bits_per_byte(passages, size)


def _calibrate(
    model: Model, plan: MovePlan, sample: CalibrationText, before: float, calibration: Calibration
) -> Loss:
    """Calibrate, unless that makes held-out text less likely."""
    predictor = Predictor(model, plan.new, sample.task)
    after = plain = _score(predictor, sample.new, sample.size)
    if calibration.ids:
        calibration.apply(predictor, sample)
        if not (after := _score(predictor, sample.new, sample.size)) < plain:
            calibration.undo()
            after = plain
    figures = before, plain, after, sample.composed_share, sample.unknown_share
    return Loss(sample.task, sample.size, *(round(figure, 4) for figure in figures))
