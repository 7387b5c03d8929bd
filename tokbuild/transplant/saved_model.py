"""From a saved model and a tokenizer to a checked folder that holds both."""

import gc
import os
from pathlib import Path

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError
from tokbuild.system.atomic_files import spare_inputs, whole_folder
from tokbuild.transplant.planning.model_files import ModelFiles
from tokbuild.transplant.planning.move_report import MoveReport
from tokbuild.transplant.planning.preparing import check_tokenizer, prepare, read_inputs
from tokbuild.transplant.weights.checkpoint import (
    load_checkpoint,
    save_checkpoint,
    save_config,
)
from tokbuild.transplant.weights.moving import evaluating, move, outline_of
from tokbuild.transplant.weights.probe import Probe
from tokbuild.transplant.weights.rows import moved_rows
from tokbuild.transplant.weights.tensors import VocabTensor, find_tables


def adapt_folder(
    model: str,
    tokenizer: str,
    out: Path,
    corpus: Path | None = None,
    old_tokenizer: str | None = None,
) -> MoveReport:
    """Write the moved model and its tokenizer to `out`, whole or not at all."""
    names = filter(None, (model, tokenizer, old_tokenizer))
    spare_inputs(out, map(os.path.expanduser, names))
    files = ModelFiles(model)
    with whole_folder(out) as staging:
        report, probe = _write_moved(staging.path, files, tokenizer, old_tokenizer, corpus)
        staging.seal()
        with progress.stage("Checking"):
            gc.collect()  # one model in memory at a time
            _check_model(staging.path, probe)
            check_tokenizer(staging.path)
    return report


def _write_moved(
    folder: Path, files: ModelFiles, tokenizer: str, old_tokenizer: str | None, corpus: Path | None
) -> tuple[MoveReport, Probe]:
    old, new, documents = read_inputs(files, tokenizer, old_tokenizer, corpus)
    checkpoint = load_checkpoint(files)
    outline = outline_of(checkpoint.model)
    save_config(checkpoint, folder)
    with progress.stage("Matching tokens"):
        plan = prepare(folder, old, new, documents, outline)
    if lacking := checkpoint.absent.intersection(
        name for table in find_tables(checkpoint.model, plan) for name in table.names
    ):
        raise TokbuildError.of(
            f"the weights of `{files.name}` lack `{min(lacking)}`",
            "check `architectures` in its config.json, or download the model again",
        )
    report, probe = move(checkpoint.model, plan)
    for name, tensor in checkpoint.unused.items():
        if plan.settings.rows in tensor.shape:
            table = VocabTensor(tensor, [name], tensor.shape.index(plan.settings.rows))
            checkpoint.unused[name] = moved_rows(table, plan)
    save_checkpoint(checkpoint, folder)
    return report, probe


def _check_model(folder: Path, probe: Probe) -> None:
    with evaluating(reloaded := load_checkpoint(ModelFiles(folder)).model):
        probe.check(reloaded)
