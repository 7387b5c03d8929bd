"""The stages of a build, in order: learn, stage, write, verify, card, lock."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tokbuild.bundle.lock import Lock
from tokbuild.count.lazy_counts import Counts
from tokbuild.formats.export.registry import require_packages
from tokbuild.learn.methods import Learned, learn
from tokbuild.recipe.job import Job
from tokbuild.schema.wrapper import Definition
from tokbuild.system.memory import require_for_testing
from tokbuild.system.worker import Worker

if TYPE_CHECKING:
    from tokbuild.bundle.result import BuildResult, Record


def build(
    job: Job, counts: Counts, target: Path, lock: Lock, worker: Worker, force: bool = False
) -> "BuildResult":
    """Build the bundle, unless it is up to date, and write the lock."""
    from tokbuild.bundle.result import BuildResult, current_record

    lock.check_sources(job)
    if current := job.is_repeatable and not force and current_record(target, job):
        lock.check(current.lock)
    record = current or _build_anew(job, counts, target, lock, worker)
    lock.save(record.lock)
    notes = [job.recipe.locate(note) for note in record.report.notes]
    return BuildResult(target, replace(record.report, notes=notes), up_to_date=bool(current))


def _build_anew(job: Job, counts: Counts, target: Path, lock: Lock, worker: Worker) -> "Record":
    if counts.threads > 1:
        worker.start()  # it imports transformers while this process learns
    # Neither an up-to-date build nor `tokbuild.train` should wait for these.
    from tokbuild.bundle.folder import staged, write_card
    from tokbuild.bundle.result import write_record
    from tokbuild.learn.rare_tokens import rare_token_sections
    from tokbuild.verify.new_bundle import verify_bundle

    job.probe_evaluation()
    plan = job.plan
    require_packages(job.recipe.runtimes)
    if (trainer := job.recipe.trainer) and not trainer.allow_smaller:
        require_for_testing(trainer.vocab_size)  # a refusal should not wait for the training
    learned = learn(plan, counts)
    learned.sections.update(rare_token_sections(plan, learned, counts))
    counts.release()
    require_for_testing(len(learned.file.model.vocab))
    definition = definition_of(job, learned)
    with staged(target, worker) as folder:  # appears whole, or not at all
        definition.write(folder)
        report = verify_bundle(folder, job, definition, learned, counts.shares, worker)
        write_card(folder, definition, report)
        record = write_record(folder, job, definition, report)
        lock.check(record.lock)
    return record


def train(job: Job, threads: int | None = None, cluster: str | None = None) -> Definition:
    """The first stage alone: a tokenizer in memory, untested."""
    counts = Counts(job.corpus, threads, cluster, job.splitter)
    return definition_of(job, learn(job.plan, counts))


def definition_of(job: Job, learned: Learned) -> Definition:
    return Definition(learned.file, job.plan.definition.wrapper)
