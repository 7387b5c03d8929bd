"""Adapting a loaded model to another tokenizer."""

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
from tokbuild.transplant.planning.adapt_plan import AdaptPlan, ModelInfo, plan_adaptation
from tokbuild.transplant.planning.adapt_report import AdaptReport, Loss, describe, judge
from tokbuild.transplant.planning.calibration_text import CalibrationText, Corpus, read_documents
from tokbuild.transplant.planning.definitions import definition_of
from tokbuild.transplant.planning.model_config import POSITIONS
from tokbuild.transplant.planning.roles import with_roles
from tokbuild.transplant.weights import tensors
from tokbuild.transplant.weights.calibration import Calibration
from tokbuild.transplant.weights.output_check import ReferenceOutput
from tokbuild.transplant.weights.rows import remapped_rows
from tokbuild.transplant.weights.scoring import Predictor, task_of
from tokbuild.transplant.weights.similarity import agreement, embed
from tokbuild.transplant.weights.tensors import Model

AnyModel = TypeVar("AnyModel")


def adapt(
    model: AnyModel, old_tokenizer: Any, new_tokenizer: Any, *, corpus: Corpus | None = None
) -> AnyModel:
    """Adapt a transformers model to another tokenizer, in place, and return it.

    A tokenizer is one of transformers or tokenizers, a path or a Hub id. With `corpus`, a file or
    an iterable of strings, the rows of new tokens are calibrated on that text.
    """
    old = definition_of(old_tokenizer)
    new = with_roles(definition_of(new_tokenizer, guess_roles=False), old)
    documents = None if corpus is None else read_documents(corpus)
    info = model_info(model)
    with progress.stage("Matching tokens"):
        plan = plan_adaptation(old, new, info, documents)
    for warning in apply_plan(model, plan)[0].warnings:
        warnings.warn(f"{warning.message}; {warning.help}", stacklevel=2)
    return model


def model_info(model: Model) -> ModelInfo:
    from transformers import PreTrainedModel

    name = type(model).__name__
    if not isinstance(model, PreTrainedModel) or getattr(model, "hf_quantizer", None):
        raise TokbuildError.of(
            f"this {name} is not a plain transformers model",
            "pass what `from_pretrained` gives, before quantizing it or adding adapters",
        )
    generation, task = tensors.generation_config(model), task_of(model)
    inputs = inspect.signature(model.forward).parameters
    reads_text = model.main_input_name == "input_ids" and "pixel_values" not in inputs
    is_encoder = reads_text and not model.can_generate()
    # Only a corpus needs this, and a model with two text configs, such as MusicGen, cannot say.
    text_config = model.config.get_text_config() if task or is_encoder else None
    return ModelInfo(
        name,
        model.config.to_dict() | {"architectures": [name]},
        generation.to_dict() if generation else {},
        task,
        is_encoder,
        getattr(text_config, POSITIONS, None),
        "token_type_ids" in inputs,
    )


def apply_plan(model: Model, plan: AdaptPlan) -> tuple[AdaptReport, ReferenceOutput]:
    """Change the model in place. The reference output can check a reloaded copy too."""
    tables, mapping = tensors.find_vocab_tensors(model, plan), plan.mapping
    with evaluating(model):
        reference, scored = ReferenceOutput(model, plan), None
        if text := plan.comparison:
            embedded = embed(model, mapping.old, text.old)
        if sample := plan.sample:
            roles = {role: ids[0] for role, ids in mapping.old_roles.items()}
            predictor = Predictor(model, mapping.old, roles, sample.task)
            before = predictor.bits_per_byte(sample.old, sample.size)
            scored = sample, before, Calibration(model, plan, tables)
        with progress.stage("Remapping embeddings"):
            changes = tensors.apply_changes(model, plan, tables)
            for table in tables:
                tensors.replace_data(table.tensor, remapped_rows(table, plan))
        reference.check(model)
        loss = _calibrate(model, plan, *scored) if scored else None
        close = agreement(text, embedded, embed(model, mapping.new, text.new)) if text else None
    counts = mapping.count(plan.settings.rows)
    report = AdaptReport(
        counts,
        [name for table in tables for name in table.names],
        [describe(change, plan) for change in changes],
        reference.ran,
        loss,
        close,
        *judge(counts, loss, close),
        plan.warnings,
    )
    return report, reference


@contextmanager
def evaluating(model: Model) -> Iterator[None]:
    """Eval mode without gradients. Each module's training flag is restored afterwards."""
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, training in modes:
            module.training = training


def _calibrate(
    model: Model, plan: AdaptPlan, sample: CalibrationText, before: float, calibration: Calibration
) -> Loss:
    """Calibrate, unless that raises the loss on held-out text."""
    predictor = Predictor(model, plan.mapping.new, plan.mapping.new_roles, sample.task)
    after = plain = predictor.bits_per_byte(sample.new, sample.size)
    if calibration.ids:
        calibration.apply(predictor, sample)
        if not (after := predictor.bits_per_byte(sample.new, sample.size)) < plain:
            calibration.undo()
            after = plain
    figures = before, plain, after, sample.composed_share, sample.unknown_share
    return Loss(sample.task, sample.size, *(round(figure, 4) for figure in figures))
