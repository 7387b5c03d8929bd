"""From a saved model and a tokenizer to a checked folder that holds both."""

import os
from pathlib import Path

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError
from tokbuild.system import worker
from tokbuild.system.atomic_files import spare_inputs, whole_folder
from tokbuild.transplant.planning.model_files import ModelFiles
from tokbuild.transplant.planning.move_plan import MovePlan
from tokbuild.transplant.planning.move_report import MoveReport
from tokbuild.transplant.planning.preparing import check_tokenizer, prepare, read_inputs
from tokbuild.transplant.weights.checkpoint import (
    Checkpoint,
    load_checkpoint,
    save_checkpoint,
    save_config,
)
from tokbuild.transplant.weights.freeing import release_freed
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
    written: list[tuple[MoveReport, Probe]] = []

    def write(folder: Path) -> None:
        with worker.allowed():
            worker.start()
            inputs = read_inputs(files, tokenizer, old_tokenizer, corpus)
            checkpoint, plan = _load_and_plan(folder, files, inputs)
        del inputs
        written.append(move(checkpoint.model, plan))
        for name, tensor in checkpoint.unused.items():
            if plan.settings.rows in tensor.shape:
                table = VocabTensor(tensor, [name], tensor.shape.index(plan.settings.rows))
                checkpoint.unused[name] = moved_rows(table, plan)
        release_freed()
        save_checkpoint(checkpoint, folder)

    with whole_folder(out, write) as staged, progress.stage("Checking"):
        report, probe = written[0]
        release_freed()  # one model in memory at a time
        _check_model(staged, probe)
        release_freed()
        check_tokenizer(staged)
    return report


def _load_and_plan(folder: Path, files: ModelFiles, inputs: bytes) -> tuple[Checkpoint, MovePlan]:
    """The weights take no memory yet: they are mapped, and nothing reads them."""
    checkpoint = load_checkpoint(files)
    outline = outline_of(checkpoint.model)
    save_config(checkpoint, folder)
    with (
        progress.stage("Matching tokens"),
        worker.calling(prepare, folder.absolute(), inputs, outline) as result,
    ):
        plan = result()
    if lacking := checkpoint.absent.intersection(
        name for table in find_tables(checkpoint.model, plan) for name in table.names
    ):
        raise TokbuildError.of(
            f"the weights of `{files.name}` lack `{min(lacking)}`",
            "check `architectures` in its config.json, or download the model again",
        )
    return checkpoint, plan


def _check_model(folder: Path, probe: Probe) -> None:
    with evaluating(reloaded := load_checkpoint(ModelFiles(folder)).model):
        probe.check(reloaded)
