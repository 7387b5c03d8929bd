"""Verifying a tokenizer by any name, and writing its repair."""

from collections.abc import Sequence
from pathlib import Path

from tokbuild.bundle.folder import staged, write_card
from tokbuild.diagnostics import TokbuildError, collecting, outside_recipe
from tokbuild.formats.read.importing import find_tokenizer
from tokbuild.formats.read.tokenizer_source import TokenizerSource
from tokbuild.loading import names_recipe, open_tokenizer
from tokbuild.schema.losses import losses
from tokbuild.schema.wrapper import Definition
from tokbuild.system.worker import Worker
from tokbuild.verify.checks import require
from tokbuild.verify.diagnosis import modified_files
from tokbuild.verify.load_test import load_test
from tokbuild.verify.report import Report
from tokbuild.verify.verdict import Verdict, required, verify_definition, verify_files


def verify_tokenizer(
    name: str, documents: Sequence[str], repair_to: Path | None, worker: Worker
) -> Verdict:
    """Afterwards `mended` is set only if a repaired bundle is in `repair_to`."""
    if names_recipe(name):
        verdict = verify_definition(open_tokenizer(name), documents, worker)
    else:
        with outside_recipe("base"):
            source = find_tokenizer(name)
            if repair_to:
                _check_apart(source, repair_to)
            verdict = verify_files(source, documents, worker, repair_to is not None)
        verdict.diagnostics += modified_files(source.folder) if source.folder else []
    mended, verdict.mended = verdict.mended, None
    if repair_to and mended:
        with collecting(verdict.diagnostics):
            _write(mended, repair_to, documents, worker)
            verdict.mended = mended
    return verdict


def _check_apart(source: TokenizerSource, target: Path) -> None:
    if any(
        path.parent.resolve().is_relative_to(target.resolve()) for path in source.files.values()
    ):
        message = f"`{target}` holds the tokenizer itself, which a repair never touches"
        raise TokbuildError.of(message, "give `--repair` a new folder")


def _write(definition: Definition, target: Path, documents: Sequence[str], worker: Worker) -> None:
    with staged(target, worker) as folder:
        definition.write(folder)
        checks = load_test(folder, documents, definition.file, worker)
        require(required(checks))
        passed, size = [check for check in checks if check.passed], len(definition.file.token_ids())
        about = "Written by `tokbuild verify --repair`."
        report = Report(target.resolve().name, size, passed, losses(definition.file), about)
        write_card(folder, definition, report)
