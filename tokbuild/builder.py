"""The stages of a build, in order. Each imports its heavy libraries only when it runs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tokbuild.bundle.lock import Lock
from tokbuild.diagnostics import Diagnostic
from tokbuild.learn.methods import learn_tokenizer
from tokbuild.recipe.job import Job
from tokbuild.recipe.rules.job_rules import needs_counts
from tokbuild.schema.wrapper import Definition
from tokbuild.system import worker
from tokbuild.system.threads import thread_count

if TYPE_CHECKING:
    from tokbuild.bundle.result import BuildResult
    from tokbuild.count.corpus_counts import Share

# Bytes. A longer count needs every core, and the second process has time enough after it.
_BRIEF_COUNT = 200_000_000


def build_job(
    job: Job, target: Path, lock: Lock, force: bool, threads: int | None, cluster: str | None
) -> "BuildResult":
    from tokbuild.bundle.result import BuildResult, current_record, publish

    lock.check_sources(job)
    record = current = lock.is_repeatable and not force and current_record(target, job)
    if record:
        lock.check(record.lock)
    else:
        job.probe_evaluation()
        with worker.allowed():
            definition, shares, notes = make(job, threads, cluster)
            record = publish(target, job, definition, shares, notes, lock)
    lock.save(record.lock)
    notes = [job.recipe.locate(note) for note in record.report.notes]
    return BuildResult(target, replace(record.report, notes=notes), up_to_date=bool(current))


def make(
    job: Job, threads: int | None = None, cluster: str | None = None
) -> tuple[Definition, Sequence["Share"], list[Diagnostic]]:
    """Count and learn: the tokenizer, each source's share, and notes for the recipe's author."""
    plan, words, shares = job.plan, None, list["Share"]()
    threads = thread_count(threads)
    start_helper = worker.start if threads > 1 else lambda: None
    if sum(file.size for source in job.corpus for file in source.files) < _BRIEF_COUNT:
        start_helper()
    if needs_counts(job.recipe):
        from tokbuild.count.corpus_counts import count_corpus

        words, shares = count_corpus(
            job.corpus, plan.file, threads=threads, cluster=cluster, word_splitter=job.splitter
        )
    start_helper()
    file, notes = learn_tokenizer(plan, words, threads)
    return Definition(file, plan.definition.wrapper), shares, notes
