"""The build's report: the checks and metrics of the files that it has written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from tokbuild import progress
from tokbuild.corpus.document import Document, text_of
from tokbuild.corpus.sources import OpenSource
from tokbuild.diagnostics import Diagnostic, refuse
from tokbuild.recipe.job import Job
from tokbuild.schema.losses import losses
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.worker import Worker
from tokbuild.verify.checks import SENTENCES, Check, affordable, require
from tokbuild.verify.expectations import check_expectations
from tokbuild.verify.load_test import LoadTest
from tokbuild.verify.metrics import Figures, Meter, measure
from tokbuild.verify.portability import portability_notes
from tokbuild.verify.splits import split_findings

if TYPE_CHECKING:
    from tokbuild.count.corpus_counts import Share

CORPUS_SAMPLE_BYTES = 200_000
EVALUATION_BYTES = 4_000_000
_LEAST_SAMPLE_BYTES = 20_000


@dataclass(frozen=True)
class SourceFigures:
    """A source's share of the training text, and the compression of a sample of it."""

    label: str
    bytes: int
    share: float
    tokens_per_word: float | None
    bytes_per_token: float


@dataclass(frozen=True)
class Report:
    name: str
    vocab_size: int
    checks: list[Check]
    losses: list[str]
    description: str | None = None
    measured_on: str | None = None
    figures: Figures | None = None
    base_figures: Figures | None = None
    sources: list[SourceFigures] = field(default_factory=list)
    notes: list[Diagnostic] = field(default_factory=list)
    splits: dict[str, list[str]] = field(default_factory=dict)


def verify(
    folder: Path,
    job: Job,
    file: TokenizerFile,
    shares: Sequence["Share"],
    notes: list[Diagnostic],
    worker: Worker,
) -> Report:
    """Run the load test and then the recipe's `expect`. Raises if any check fails."""
    recipe, base = job.recipe, job.plan.base
    with progress.stage("Testing the bundle"):
        samples = _samples(job.corpus, CORPUS_SAMPLE_BYTES, file)
        training = list(chain.from_iterable(samples))
        held_out = list(chain.from_iterable(_samples(job.evaluation, EVALUATION_BYTES, file)))
        tested = training + _subsample(held_out, CORPUS_SAMPLE_BYTES)
        test, measured = LoadTest(folder, tested, base, worker), held_out or training
        with test.trying_wrappers(scratch=folder):
            if all(check.passed for check in test.library_checks):  # measure while the worker loads
                meter = Meter(file, test.raw)
                figures = _figures(meter, measured)
                by_source = [figures if s == measured else _figures(meter, s) for s in samples]
            checks = test.run(recipe.wrapper.has_chat_template)
        require(checks)
        texts = list(map(text_of, _subsample(tested, CORPUS_SAMPLE_BYTES // 2)))
        notes = [*notes, *split_findings(job.plan, texts), *portability_notes(file)]
        refuse(notes)
        checks += check_expectations(recipe.expect, meter, figures, training + held_out)
        require(checks)
    shown = [*SENTENCES, *(example.text for example in recipe.expect.examples)]
    return Report(
        recipe.name,
        meter.runtime.get_vocab_size(),
        checks,
        losses(file),
        recipe.description,
        measured_on="held-out text" if held_out else "a sample of the corpus" if training else None,
        figures=figures,
        base_figures=measure(base, measured) if base and measured else None,
        sources=[
            SourceFigures(s.label, s.bytes, round(s.share, 4), f.tokens_per_word, f.bytes_per_token)
            for s, f in zip(shares, by_source, strict=False)
            if f
        ],
        notes=notes,
        splits={
            text_of(t): meter.readable(ids)
            for t, ids in zip(shown, meter.encode(shown), strict=True)
        },
    )


def _figures(meter: Meter, documents: Sequence[Document]) -> Figures | None:
    return meter.figures(documents, meter.encode(documents)) if documents else None


def _samples(sources: Sequence[OpenSource], size: int, file: TokenizerFile) -> list[list[Document]]:
    each = max(size // max(len(sources), 1), _LEAST_SAMPLE_BYTES)
    return [affordable(file, source.sample(each)) for source in sources]


def _subsample(documents: list[Document], size: int) -> list[Document]:
    return documents[:: sum(len(text_of(document)) for document in documents) // size + 1]
