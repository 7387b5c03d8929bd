"""From a saved model and a tokenizer to a checked folder that holds both."""

import gc
import os
from dataclasses import replace
from pathlib import Path

from tokbuild import progress
from tokbuild.diagnostics import Diagnostic, TokbuildError, library_errors, quoted
from tokbuild.system.atomic_files import foreign_files, spare_inputs, whole_folder
from tokbuild.transplant.model_tokenizer import with_model_settings, write_tokenizer
from tokbuild.transplant.other_files import OtherFiles, copy_other_files
from tokbuild.transplant.planning.adapt_plan import AdaptPlan, plan_adaptation
from tokbuild.transplant.planning.adapt_report import AdaptReport
from tokbuild.transplant.planning.definitions import definition_of
from tokbuild.transplant.planning.id_order import ends_with, final_tokens, reordered
from tokbuild.transplant.planning.model_files import ModelFiles
from tokbuild.transplant.planning.roles import with_roles
from tokbuild.transplant.weights.adapting import apply_plan, evaluating, model_info
from tokbuild.transplant.weights.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from tokbuild.transplant.weights.output_check import ReferenceOutput
from tokbuild.transplant.weights.rows import remapped_rows
from tokbuild.transplant.weights.tensors import VocabTensor, find_vocab_tensors


def adapt_folder(
    model: str,
    tokenizer: str,
    out: Path,
    documents: list[str] | None = None,
    old_tokenizer: str | None = None,
) -> tuple[AdaptReport, OtherFiles]:
    """Write the adapted model, its tokenizer and its other files to `out`, whole or not at all."""
    names = filter(None, (model, tokenizer, old_tokenizer))
    spare_inputs(out, map(os.path.expanduser, names))
    files = ModelFiles(model)
    with whole_folder(out) as staging:
        checkpoint, plan = _prepare(staging.path, files, tokenizer, old_tokenizer, documents)
        others = copy_other_files(files, staging.path, plan.settings.rows, foreign_files(out))
        report, reference = _write_weights(staging.path, checkpoint, plan)
        staging.seal()
        with progress.stage("Checking"):
            del checkpoint, plan
            gc.collect()  # one model in memory at a time
            with evaluating(reloaded := load_checkpoint(ModelFiles(staging.path)).model):
                reference.check(reloaded)
    return report, others


def _prepare(
    folder: Path,
    files: ModelFiles,
    tokenizer: str,
    old_tokenizer: str | None,
    documents: list[str] | None,
) -> tuple[Checkpoint, AdaptPlan]:
    """Plan, and write the tokenizer: whatever is refused is refused before the long work."""
    if not (old := definition_of(old_tokenizer) if old_tokenizer else files.tokenizer()):
        raise TokbuildError.of(
            f"`{files.name}` holds no tokenizer, so what its ids stand for is unknown",
            "name the one that it was trained with in `--old-tokenizer`",
        )
    new = with_roles(definition_of(tokenizer, guess_roles=False), old)
    checkpoint = load_checkpoint(files)
    info, notes = model_info(checkpoint.model), []
    if not ends_with(new, final := final_tokens(old, info.config)):
        new = reordered(new, final)
        message = f"the ids were renumbered: this model needs all text before {quoted(final[0])}"
        way_out = f"use the tokenizer that is saved with the model, not `{tokenizer}`"
        notes.append(Diagnostic(message, way_out, severity="warning"))
    with progress.stage("Matching tokens"):
        plan = plan_adaptation(old, new, info, documents)
    with library_errors("cannot save the model"):
        checkpoint.model.config.save_pretrained(folder)
    notes += write_tokenizer(folder, with_model_settings(new, old, info, plan), old, files)
    if lacking := checkpoint.missing.intersection(
        name for table in find_vocab_tensors(checkpoint.model, plan) for name in table.names
    ):
        raise TokbuildError.of(
            f"the weights of `{files.name}` lack `{min(lacking)}`",
            "check `architectures` in its config.json, or download the model again",
        )
    return checkpoint, replace(plan, warnings=plan.warnings + notes)


def _write_weights(
    folder: Path, checkpoint: Checkpoint, plan: AdaptPlan
) -> tuple[AdaptReport, ReferenceOutput]:
    report, reference = apply_plan(checkpoint.model, plan)
    for name, tensor in checkpoint.unused.items():
        if plan.settings.rows in tensor.shape:
            table = VocabTensor(tensor, [name], tensor.shape.index(plan.settings.rows))
            checkpoint.unused[name] = remapped_rows(table, plan)
    save_checkpoint(checkpoint, folder)
    return report, reference
