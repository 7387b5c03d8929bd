"""From a saved model and a tokenizer to a checked folder that holds both."""

import inspect
import os
from pathlib import Path

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError
from tokbuild.schema.wrapper import Definition
from tokbuild.storage import spare_inputs, whole_folder
from tokbuild.transplant.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from tokbuild.transplant.definitions import definition_of
from tokbuild.transplant.memory import release_freed
from tokbuild.transplant.model_files import ModelFiles
from tokbuild.transplant.moving import evaluating, move, plan_for
from tokbuild.transplant.passages import read_documents
from tokbuild.transplant.plan import Plan
from tokbuild.transplant.probe import Probe
from tokbuild.transplant.report import Report
from tokbuild.transplant.roles import with_roles
from tokbuild.transplant.rows import moved_rows
from tokbuild.transplant.tensors import Model, Table, find_tables
from tokbuild.verify.load import check_in_place


def adapt_folder(
    model: str,
    tokenizer: str,
    out: Path,
    corpus: Path | None = None,
    old_tokenizer: str | None = None,
) -> Report:
    """Write the moved model and its tokenizer to `out`, whole or not at all."""
    names = filter(None, (model, tokenizer, old_tokenizer))
    spare_inputs(out, map(os.path.expanduser, names))
    files = ModelFiles(model)
    documents = read_documents(corpus) if corpus else None
    written: list[tuple[Report, Probe]] = []

    def write(folder: Path) -> None:
        checkpoint, plan = _prepare(folder, files, tokenizer, old_tokenizer)
        if documents:  # fail now, not after minutes of calibration
            checkpoint.model.config.save_pretrained(folder)
            _check_tokenizer(folder)
        written.append(move(checkpoint.model, plan, documents))
        for name, tensor in checkpoint.unused.items():
            if plan.settings.rows in tensor.shape:
                table = Table(tensor, [name], tensor.shape.index(plan.settings.rows))
                checkpoint.unused[name] = moved_rows(table, plan)
        release_freed()
        save_checkpoint(checkpoint, folder)

    with whole_folder(out, write) as staged, progress.stage("Checking"):
        report, probe = written[0]
        release_freed()  # one model in memory at a time
        _check_tokenizer(staged)
        release_freed()
        reloaded = load_checkpoint(ModelFiles(staged)).model
        with evaluating(reloaded):
            probe.check(reloaded)
    return report


def _prepare(
    folder: Path, files: ModelFiles, tokenizer: str, old_tokenizer: str | None
) -> tuple[Checkpoint, Plan]:
    """Plan the move and write the tokenizer, whose merges are then freed for the weights."""
    if not (old := definition_of(old_tokenizer) if old_tokenizer else files.tokenizer()):
        raise TokbuildError.of(
            f"`{files.name}` holds no tokenizer, so what its ids stand for is unknown",
            "name the one that it was trained with in `--old-tokenizer`",
        )
    new = with_roles(definition_of(tokenizer, guess_roles=False), old)
    checkpoint = load_checkpoint(files)
    plan = plan_for(checkpoint.model, old, new)
    if lacking := checkpoint.absent.intersection(
        name for table in find_tables(checkpoint.model, plan) for name in table.names
    ):
        raise TokbuildError.of(
            f"the weights of `{files.name}` lack `{min(lacking)}`",
            "check `architectures` in its config.json, or download the model again",
        )
    for name, text in _fitted(new, old, checkpoint.model, plan).files().items():
        (folder / name).write_text(text, encoding="utf-8")
    return checkpoint, plan


def _fitted(new: Definition, old: Definition, model: Model, plan: Plan) -> Definition:
    """The new tokenizer with the settings that are the model's: inputs, length and end tokens."""
    names = new.wrapper.model_input_names
    if "token_type_ids" not in inspect.signature(model.forward).parameters:
        names = [name for name in names if name != "token_type_ids"]
    elif "token_type_ids" in old.wrapper.model_input_names:
        names = old.wrapper.model_input_names
    length = new.wrapper.model_max_length or old.wrapper.model_max_length
    matching, roles = plan.matching, dict(new.wrapper.roles)
    for role in ("bos", "eos", "pad"):
        heirs = [matching.forward.get(index, -1) for index in matching.old_roles.get(role, [])]
        if heirs and heirs[0] in matching.new.special:
            roles.setdefault(role, matching.new.tokens[heirs[0]])
    wrapper = new.wrapper.replace(model_input_names=names, model_max_length=length, roles=roles)
    return Definition(new.file, wrapper)


def _check_tokenizer(folder: Path) -> None:
    """For some values of `model_type`, AutoTokenizer puts that model's pipeline in ours' place."""
    if not (check := check_in_place(folder)).passed:
        raise TokbuildError.of(
            f"beside this model's config.json, {check.detail}",
            "transformers forces its own pipeline on this type of model: make the tokenizer "
            "with `base:` naming the model, so that it has that pipeline too",
        )
