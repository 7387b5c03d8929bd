"""Testing and measuring the files that a build has written, for its report."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tokbuild import progress
from tokbuild.corpus.document import Document, text_of
from tokbuild.corpus.inventory import source_notes
from tokbuild.diagnostics import refuse
from tokbuild.recipe.job import Job
from tokbuild.schema.losses import losses
from tokbuild.schema.sample_texts import SENTENCES
from tokbuild.schema.wrapper import Definition
from tokbuild.system.worker import Worker
from tokbuild.verify.checks import require
from tokbuild.verify.expectations import check_behaviour, check_limits
from tokbuild.verify.import_check import import_check
from tokbuild.verify.load_test import LoadTest
from tokbuild.verify.measurement import (
    TRAINING,
    Measurement,
    Sample,
    measure_sample,
    recipe_sample,
    take_sample,
)
from tokbuild.verify.metrics import Meter
from tokbuild.verify.portability import portability_notes
from tokbuild.verify.report import Report, SourceFigures
from tokbuild.verify.runtimes import write_runtimes
from tokbuild.verify.splits import split_findings

if TYPE_CHECKING:
    from tokbuild.count.corpus_counts import Share
    from tokbuild.learn.methods import Learned

_TESTED_CHARACTERS = 200_000  # of each sample, in the load test


def verify_bundle(
    folder: Path,
    job: Job,
    definition: Definition,
    learned: "Learned",
    shares: Sequence["Share"],
    worker: Worker,
) -> Report:
    """Run the load test and then the recipe's `expect`. Raises if any check fails."""
    recipe, plan, file, base = job.recipe, job.plan, definition.file, job.plan.base
    with progress.stage("Testing the bundle"):
        sample = recipe_sample(job).affordable_for(file)
        samples = [sample]
        if job.evaluation:
            samples.insert(0, take_sample(job.corpus, TRAINING).affordable_for(file))
        tested = [document for each in samples for document in _subsample(each)]
        test = LoadTest(folder, tested, base, worker, written=file)
        with test.trying_wrappers(scratch=folder):
            if all(check.passed for check in test.library_checks):  # measure while the worker loads
                meter = Meter(file, test.raw)
                measured = [measure_sample(meter, each) if each.texts else None for each in samples]
            checks = test.run(recipe.wrapper.has_chat_template)
        require(checks)
        texts = list(map(text_of, tested[::2]))
        notes = [*plan.warnings, *learned.notes, *(f for check in checks for f in check.faults)]
        notes += source_notes(job.corpus + job.evaluation)
        notes += [*split_findings(plan, texts), *portability_notes(file)]
        refuse(notes)
        checks += [import_check(plan.comparison)] if plan.comparison else []
        training, measurement = measured[0], measured[-1]
        checks += check_limits(recipe.expect, measurement, learned.sections)
        checks += check_behaviour(recipe.expect, meter, [*tested, *sample.documents], folder)
        require(checks)
        checks += write_runtimes(folder, definition, recipe, tested)
    shown = [*SENTENCES, *(e.text for e in recipe.expect.examples if e.text is not None)]
    return Report(
        recipe.name,
        meter.vocab_size,
        checks,
        losses(file) + (plan.comparison.losses if plan.comparison else []),
        recipe.description,
        recipe.card.license,
        recipe.card.markdown(recipe.root),
        measurement,
        base_measurement=measure_sample(Meter(base), sample) if base and measurement else None,
        sources=_source_figures(shares, training) if training else [],
        sections=learned.sections,
        notes=list(dict.fromkeys(notes)),
        splits={
            text_of(t): meter.readable(ids)
            for t, ids in zip(shown, meter.encode(shown), strict=True)
        },
    )


def _source_figures(shares: Sequence["Share"], training: Measurement) -> list[SourceFigures]:
    """`shares` is empty if nothing was counted."""
    return [
        SourceFigures(
            label,
            s.bytes,
            round(s.share, 4),
            f.tokens_per_word,
            f.bytes_per_token,
            s.documents,
            s.files,
        )
        for s, (label, f) in zip(shares, training.sources.items(), strict=False)
    ]


def _subsample(sample: Sample) -> list[Document]:
    """An equal part of each source, so that a small one is tested too."""
    kept: list[Document] = []
    for documents in sample.texts.values():
        size = sum(len(text_of(document)) for document in documents)
        kept += documents[:: size * len(sample.texts) // _TESTED_CHARACTERS + 1]
    return kept
