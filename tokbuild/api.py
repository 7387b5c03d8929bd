"""`tokbuild.train` and `tokbuild.build`: from the caller's arguments to a job for the builder."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokenizers import Tokenizer

from tokbuild.builder import build_job, make
from tokbuild.bundle.lock import Lock
from tokbuild.corpus.document import WordSplitter
from tokbuild.recipe.checking import read_recipe
from tokbuild.recipe.job import Job
from tokbuild.recipe.model import Recipe
from tokbuild.system.gc import rare_collections

if TYPE_CHECKING:
    from tokbuild.bundle.result import BuildResult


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
    recipe = read_recipe(recipe)
    target, is_repeatable = Path(out) / recipe.name, corpus is None and word_splitter is None
    with recipe.locating():
        lock = Lock(recipe, locked, update, is_repeatable)
        job = Job(recipe, lock.pins, corpus, word_splitter)
        return build_job(job, target, lock, force, threads, cluster)
