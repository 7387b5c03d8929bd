"""`verify` for any tokenizer: errors first, then warnings, then the load test."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tokbuild import progress
from tokbuild.diagnostics import Diagnostic, collecting
from tokbuild.formats.read.draft import Draft
from tokbuild.formats.read.fidelity import check_fidelity
from tokbuild.formats.read.file_faults import located
from tokbuild.formats.read.tokenizer_files import MERGES, TOKENIZER, VOCABULARIES
from tokbuild.formats.read.tokenizer_source import TokenizerSource
from tokbuild.recipe.rules.inert import inert_parts
from tokbuild.schema.losses import losses
from tokbuild.schema.models import BPE
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition
from tokbuild.system.atomic_files import written_files
from tokbuild.system.worker import Worker
from tokbuild.verify import diagnosis
from tokbuild.verify.checks import Check
from tokbuild.verify.health import health
from tokbuild.verify.import_check import import_check
from tokbuild.verify.load_test import load_test
from tokbuild.verify.repair import repair

_SECTIONS = frozenset(TokenizerFile.model_fields)
# A tokenizer that fails any other check still works.
_REQUIRED_CHECKS = ("schema", "same ids")


@dataclass
class Verdict:
    """`definition` is set if the tokenizer loads; `mended` if a repair can be written."""

    diagnostics: list[Diagnostic] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    definition: Definition | None = None
    mended: Definition | None = None
    changes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(found.severity != "error" for found in self.diagnostics)


def verify_files(
    source: TokenizerSource, documents: Sequence[str], worker: Worker, will_repair: bool = False
) -> Verdict:
    verdict = Verdict()
    found = verdict.diagnostics
    with progress.stage("Verifying"), collecting(found):
        marks = list(diagnosis.byte_order_marks(source))
        found += marks
        if (draft := source.draft()) is None:
            return _verify_import(source, None, documents, worker, verdict)
        refused = diagnosis.refused_parts(draft)
        found += diagnosis.draft_faults(draft) + refused
        if draft.unreadable or refused or not draft.file.model.vocab:
            return verdict
        found += diagnosis.load_failure(source) if verdict.ok else []
        mended = draft.file
        if will_repair or not verdict.ok:
            mended, changes = repair(draft.file)
            fixed = marks + draft.corrections + draft.guesses
            verdict.changes = [f"{fault.location}: {fault.help}" for fault in fixed] + changes
        if verdict.ok:
            found += diagnosis.unknown_roles(source, draft.file)
            _verify_import(source, draft, documents, worker, verdict)
        else:  # what would be left after a repair is worth knowing now
            model = mended.model
            if isinstance(model, BPE) and draft.file.model.unk_token is None:
                model = model.replace(unk_token=None)
            found += health(mended.replace(model=model))
        found[:] = located(
            found, lambda key: draft.locate(key) if key and key[0] in _SECTIONS else None
        )
        if will_repair:
            kept = {n: p for n, p in source.files.items() if n not in (*VOCABULARIES, MERGES)}
            whole = replace(source, files={TOKENIZER: Path(TOKENIZER), **kept})
            repaired = Draft(mended, settings=draft.settings)
            verdict.mended = whole.definition(repaired, is_repaired=True)
    return verdict


def _verify_import(
    source: TokenizerSource,
    draft: Draft | None,
    documents: Sequence[str],
    worker: Worker,
    verdict: Verdict,
) -> Verdict:
    """The load test, and its line for the comparison with the original's runtime."""
    definition = source.definition(draft)
    comparison = check_fidelity(source, draft, definition)
    # A bundle promises the same ids in every loader, so another file has been put beside it.
    is_bundle = source.folder and written_files(source.folder)
    verdict.diagnostics += [
        replace(found, severity="error") if is_bundle else found for found in comparison.warnings
    ]
    verify_definition(definition, documents, worker, verdict)
    verdict.checks.append(import_check(comparison))
    verdict.losses += comparison.losses
    return verdict


def verify_definition(
    definition: Definition, documents: Sequence[str], worker: Worker, verdict: Verdict | None = None
) -> Verdict:
    """The health and the load test of a tokenizer that has no faults."""
    verdict = verdict or Verdict()
    verdict.definition = verdict.mended = definition
    with collecting(verdict.diagnostics), tempfile.TemporaryDirectory() as folder:
        verdict.diagnostics += health(definition.file)
        verdict.diagnostics += [replace(f, severity="warning") for f in inert_parts(definition)]
        definition.write(Path(folder))
        verdict.checks = load_test(Path(folder), documents, worker=worker)
        for check in verdict.checks:
            is_required = check.name in _REQUIRED_CHECKS
            verdict.diagnostics += [
                f if is_required else replace(f, severity="warning") for f in check.faults
            ]
        verdict.losses = losses(definition.file)
    return verdict


def required(checks: list[Check]) -> list[Check]:
    return [check for check in checks if check.name in _REQUIRED_CHECKS]
