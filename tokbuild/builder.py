"""The stages of a build, in order. Each imports its heavy libraries only when it runs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokenizers import Tokenizer

from tokbuild.bundle.lock import Lock
from tokbuild.collector import rare_collections
from tokbuild.corpus.document import WordSplitter
from tokbuild.count.threads import thread_count
from tokbuild.diagnostics import Diagnostic
from tokbuild.learn.from_plan import learn_tokenizer
from tokbuild.recipe.checking import read_recipe
from tokbuild.recipe.job import Job
from tokbuild.recipe.job_rules import needs_counts
from tokbuild.recipe.model import Recipe
from tokbuild.schema.wrapper import Definition

if TYPE_CHECKING:
    from tokbuild.bundle.result import BuildResult
    from tokbuild.count.sources import Share


@rare_collections()
def train(
    recipe: Recipe | str | Path,
    *,
    corpus: Iterable[Any] | None = None,
    word_splitter: WordSplitter | None = None,
    threads: int | None = None,
    cluster: str | None = None,
) -> Tokenizer:
    """Make a recipe's tokenizer in memory, without the load test. Writes no bundle and no lock."""
    recipe = read_recipe(recipe)
    with recipe.locating():
        pins = Lock(recipe, is_repeatable=corpus is None and word_splitter is None).pins
        return make(Job(recipe, pins, corpus, word_splitter), threads, cluster)[0].file.runtime()


@rare_collections()
def build(
    recipe: Recipe | str | Path,
    out: str | Path = "build",
    *,
    corpus: Iterable[Any] | None = None,
    word_splitter: WordSplitter | None = None,
    locked: bool = False,
    update: bool = False,
    force: bool = False,
    threads: int | None = None,
    cluster: str | None = None,
) -> "BuildResult":
    """Check, count, learn, write `out/<name>`, test it, and lock the recipe."""
    from tokbuild.bundle.result import BuildResult, current_record, publish

    recipe = read_recipe(recipe)
    target, is_repeatable = Path(out) / recipe.name, corpus is None and word_splitter is None
    with recipe.locating():
        lock = Lock(recipe, locked, update, is_repeatable)
        job = Job(recipe, lock.pins, corpus, word_splitter)
        lock.check_sources(job)
        record = current = is_repeatable and not force and current_record(target, job)
        if record:
            lock.check(record.lock)
        else:
            job.probe_evaluation()
            definition, shares, notes = make(job, threads, cluster)
            record = publish(target, job, definition, shares, notes, lock)
        lock.save(record.lock)
    notes = [recipe.locate(note) for note in record.report.notes]
    return BuildResult(target, replace(record.report, notes=notes), up_to_date=bool(current))


def make(
    job: Job, threads: int | None = None, cluster: str | None = None
) -> tuple[Definition, Sequence["Share"], list[Diagnostic]]:
    """Count and learn: the tokenizer, each source's share, and notes for the recipe's author."""
    plan, words, shares = job.plan, None, list["Share"]()
    threads = thread_count(threads)
    if needs_counts(job.recipe):
        from tokbuild.count.sources import count_corpus

        words, shares = count_corpus(
            job.corpus, plan.file, threads=threads, cluster=cluster, word_splitter=job.splitter
        )
    file, notes = learn_tokenizer(plan, words, threads)
    return Definition(file, plan.definition.wrapper), shares, notes
