"""Verifying a tokenizer by any name, and writing its repair."""

from collections.abc import Sequence
from pathlib import Path

from tokbuild.bundle.folder import write_bundle
from tokbuild.diagnostics import TokbuildError, collecting, outside_recipe
from tokbuild.formats.read.importing import TokenizerSource, find_tokenizer
from tokbuild.loading import names_recipe, open_tokenizer
from tokbuild.recipe.resolve.decoder import losses
from tokbuild.schema.wrapper import Definition
from tokbuild.system.gc import rare_collections
from tokbuild.verify.checks import require
from tokbuild.verify.diagnosis import damage
from tokbuild.verify.load_test import load_test
from tokbuild.verify.report import Report
from tokbuild.verify.verdict import Verdict, judge, judge_files, vital


@rare_collections()
def verify_tokenizer(name: str, documents: Sequence[str], repair_to: Path | None) -> Verdict:
    """Afterwards `mended` is set only if a repaired bundle is in `repair_to`."""
    if names_recipe(name):
        verdict = judge(open_tokenizer(name), documents)
    else:
        with outside_recipe("base"):
            source = find_tokenizer(name)
            if repair_to:
                _check_apart(source, repair_to)
            verdict = judge_files(source, documents, repair_to is not None)
        verdict.diagnostics += damage(source.folder) if source.folder else []
    mended, verdict.mended = verdict.mended, None
    if repair_to and mended:
        with collecting(verdict.diagnostics):
            _write(mended, repair_to, documents)
            verdict.mended = mended
    return verdict


def _check_apart(source: TokenizerSource, target: Path) -> None:
    if any(
        path.parent.resolve().is_relative_to(target.resolve()) for path in source.files.values()
    ):
        message = f"`{target}` holds the tokenizer itself, which a repair never touches"
        raise TokbuildError.of(message, "give `--repair` a new folder")


def _write(definition: Definition, target: Path, documents: Sequence[str]) -> None:
    def examine(folder: Path, _: object) -> Report:
        checks = load_test(folder, documents, definition.file)
        require(vital(checks))
        passed, size = [check for check in checks if check.passed], len(definition.file.token_ids())
        about = "Written by `tokbuild verify --repair`."
        return Report(target.resolve().name, size, passed, losses(definition.file), about)

    write_bundle(target, definition, examine)
