"""`tokbuild.train` and `tokbuild.build`: from the caller's arguments to a job for the builder."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokenizers import Tokenizer

from tokbuild import builder
from tokbuild.bundle.lock import Lock
from tokbuild.corpus.document import WordSplitter
from tokbuild.count.lazy_counts import Counts
from tokbuild.recipe.checking import read_recipe
from tokbuild.recipe.job import Job
from tokbuild.recipe.model import Recipe
from tokbuild.system.gc import rare_collections
from tokbuild.system.worker import Worker

if TYPE_CHECKING:
    from tokbuild.bundle.result import BuildResult

_builds = itertools.count()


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
        job = Job(recipe, pins, corpus, word_splitter)
        return builder.train(job, threads, cluster).file.runtime()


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
    recipe = read_recipe(recipe)
    target, is_repeatable = Path(out) / recipe.name, corpus is None and word_splitter is None
    # A program that builds again is better off importing transformers itself, once.
    with recipe.locating(), Worker(is_separate=next(_builds) == 0) as worker:
        lock = Lock(recipe, locked, update, is_repeatable)
        job = Job(recipe, lock.pins, corpus, word_splitter)
        counts = Counts(job.corpus, threads, cluster, word_splitter)
        return builder.build(job, counts, target, lock, worker, force)
