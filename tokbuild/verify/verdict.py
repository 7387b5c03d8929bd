"""`verify` for any tokenizer: errors first, then warnings, then the load test."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tokbuild import progress
from tokbuild.diagnostics import Diagnostic, collecting
from tokbuild.formats.read.draft import Draft
from tokbuild.formats.read.file_faults import located
from tokbuild.formats.read.importing import TokenizerSource
from tokbuild.formats.read.tokenizer_files import MERGES, TOKENIZER, VOCABULARIES
from tokbuild.schema.losses import losses
from tokbuild.schema.models import BPE
from tokbuild.schema.wrapper import Definition
from tokbuild.system.worker import Worker
from tokbuild.verify import diagnosis
from tokbuild.verify.checks import Check
from tokbuild.verify.health import health
from tokbuild.verify.load_test import load_test
from tokbuild.verify.metrics import Figures, measure
from tokbuild.verify.repair import repair

# A tokenizer that fails any other check still works.
_REQUIRED_CHECKS = ("schema", "same ids")


@dataclass
class Verdict:
    """`definition` is set if the tokenizer loads; `mended` if a repair can be written."""

    diagnostics: list[Diagnostic] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    figures: Figures | None = None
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
            return verify_definition(source.definition(None), documents, worker)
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
            definition = source.definition(draft)
            found += diagnosis.unknown_roles(source, draft.file)
            found += diagnosis.overridden_pipeline(source, draft.file, definition.file)
            verdict = verify_definition(definition, documents, worker, verdict)
        else:  # what would be left after a repair is worth knowing now
            model = mended.model
            if isinstance(model, BPE) and draft.file.model.unk_token is None:
                model = model.replace(unk_token=None)
            found += health(mended.replace(model=model))
        found[:] = located(found, lambda key: draft.locate(key) if key else None)
        if will_repair:
            kept = {n: p for n, p in source.files.items() if n not in (*VOCABULARIES, MERGES)}
            whole = replace(source, files={TOKENIZER: Path(TOKENIZER), **kept})
            verdict.mended = whole.definition(Draft(mended), is_repaired=True)
    return verdict


def verify_definition(
    definition: Definition, documents: Sequence[str], worker: Worker, verdict: Verdict | None = None
) -> Verdict:
    """The health and the load test of a tokenizer that has no faults."""
    verdict = verdict or Verdict()
    verdict.definition = verdict.mended = definition
    with collecting(verdict.diagnostics), tempfile.TemporaryDirectory() as folder:
        verdict.diagnostics += health(definition.file)
        definition.write(Path(folder))
        verdict.checks = load_test(Path(folder), documents, worker=worker)
        for check in verdict.checks:
            is_required = check.name in _REQUIRED_CHECKS
            verdict.diagnostics += [
                f if is_required else replace(f, severity="warning") for f in check.faults
            ]
        verdict.losses = losses(definition.file)
        if documents and verdict.ok:
            verdict.figures = measure(definition.file, documents)
    return verdict


def required(checks: list[Check]) -> list[Check]:
    return [check for check in checks if check.name in _REQUIRED_CHECKS]
