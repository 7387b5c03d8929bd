"""From a saved model and a tokenizer to a checked folder that holds both."""

import gc
import os
from pathlib import Path

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.schema.wrapper import Definition
from tokbuild.system.atomic_files import spare_inputs, whole_folder
from tokbuild.transplant.planning.adapt_plan import AdaptPlan, ModelInfo, plan_adaptation
from tokbuild.transplant.planning.adapt_report import AdaptReport
from tokbuild.transplant.planning.definitions import definition_of
from tokbuild.transplant.planning.model_files import ModelFiles
from tokbuild.transplant.planning.passages import read_documents
from tokbuild.transplant.planning.roles import with_roles
from tokbuild.transplant.weights.adapting import apply_plan, evaluating, model_info
from tokbuild.transplant.weights.checkpoint import load_checkpoint, save_checkpoint
from tokbuild.transplant.weights.output_check import ReferenceOutput
from tokbuild.transplant.weights.rows import remapped_rows
from tokbuild.transplant.weights.tensors import VocabTensor, find_vocab_tensors
from tokbuild.verify.load_test import check_in_place


def adapt_folder(
    model: str,
    tokenizer: str,
    out: Path,
    corpus: Path | None = None,
    old_tokenizer: str | None = None,
) -> AdaptReport:
    """Write the adapted model and its tokenizer to `out`, whole or not at all."""
    names = filter(None, (model, tokenizer, old_tokenizer))
    spare_inputs(out, map(os.path.expanduser, names))
    files = ModelFiles(model)
    with whole_folder(out) as staging:
        report, reference = _write_adapted(staging.path, files, tokenizer, old_tokenizer, corpus)
        staging.seal()
        with progress.stage("Checking"):
            gc.collect()  # one model in memory at a time
            _check_model(staging.path, reference)
            _check_tokenizer(staging.path)
    return report


def _write_adapted(
    folder: Path, files: ModelFiles, tokenizer: str, old_tokenizer: str | None, corpus: Path | None
) -> tuple[AdaptReport, ReferenceOutput]:
    documents = read_documents(corpus) if corpus else None
    if not (old := definition_of(old_tokenizer) if old_tokenizer else files.tokenizer()):
        raise TokbuildError.of(
            f"`{files.name}` holds no tokenizer, so what its ids stand for is unknown",
            "name the one that it was trained with in `--old-tokenizer`",
        )
    new = with_roles(definition_of(tokenizer, guess_roles=False), old)
    checkpoint = load_checkpoint(files)
    info = model_info(checkpoint.model)
    with library_errors("cannot save the model"):
        checkpoint.model.config.save_pretrained(folder)
    with progress.stage("Matching tokens"):
        plan = plan_adaptation(old, new, info, documents)
    _with_model_settings(new, old, info, plan).write(folder)
    if plan.sample:  # fail now, not after minutes of calibration
        _check_tokenizer(folder)
    if lacking := checkpoint.missing.intersection(
        name for table in find_vocab_tensors(checkpoint.model, plan) for name in table.names
    ):
        raise TokbuildError.of(
            f"the weights of `{files.name}` lack `{min(lacking)}`",
            "check `architectures` in its config.json, or download the model again",
        )
    report, reference = apply_plan(checkpoint.model, plan)
    for name, tensor in checkpoint.unused.items():
        if plan.settings.rows in tensor.shape:
            table = VocabTensor(tensor, [name], tensor.shape.index(plan.settings.rows))
            checkpoint.unused[name] = remapped_rows(table, plan)
    save_checkpoint(checkpoint, folder)
    return report, reference


def _check_model(folder: Path, reference: ReferenceOutput) -> None:
    with evaluating(reloaded := load_checkpoint(ModelFiles(folder)).model):
        reference.check(reloaded)


def _check_tokenizer(folder: Path) -> None:
    """For some values of `model_type`, AutoTokenizer replaces the tokenizer's pipeline."""
    if not (check := check_in_place(folder)).passed:
        raise TokbuildError.of(
            f"beside this model's config.json, {check.detail}",
            "transformers forces its own pipeline on this type of model: make the tokenizer "
            "with `base:` naming the model, so that it has that pipeline too",
        )


def _with_model_settings(
    new: Definition, old: Definition, model: ModelInfo, plan: AdaptPlan
) -> Definition:
    """The new tokenizer with the settings that are the model's: inputs, length and end tokens."""
    names = new.wrapper.model_input_names
    if not model.takes_token_type_ids:
        names = [name for name in names if name != "token_type_ids"]
    elif "token_type_ids" in old.wrapper.model_input_names:
        names = old.wrapper.model_input_names
    length = new.wrapper.model_max_length or old.wrapper.model_max_length
    special = {token.id: token.content for token in new.file.added_tokens if token.special}
    roles = dict(new.wrapper.roles)
    for role in ("bos", "eos", "pad"):
        old_id = plan.mapping.old_roles.get(role, [-1])[0]
        if (new_id := plan.mapping.old_to_new.get(old_id)) in special:
            roles.setdefault(role, special[new_id])
    wrapper = new.wrapper.replace(model_input_names=names, model_max_length=length, roles=roles)
    return Definition(new.file, wrapper)
