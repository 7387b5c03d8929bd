"""The tokenizer that a recipe gave at a git revision."""

from contextlib import suppress
from pathlib import Path

from tokbuild.builder import train
from tokbuild.bundle.lock import Lock, lock_text, parse_lock, text_digest
from tokbuild.bundle.result import current_record
from tokbuild.diagnostics import TokbuildError
from tokbuild.loading import open_tokenizer
from tokbuild.recipe.job import Job
from tokbuild.recipe.model import Recipe
from tokbuild.review.snapshot import Snapshot
from tokbuild.schema.wrapper import Definition
from tokbuild.verify.report import Report


def old_tokenizer(snapshot: Snapshot, path: str, new: Definition) -> Definition:
    """Build the old recipe again. Failing that, use a tokenizer that matches its lock."""
    recipe = Recipe.from_file(snapshot.top / path)
    lock, bundle = Lock(recipe), Path("build", recipe.name)
    job_recipe = snapshot.populate(recipe, lock.pins)
    try:
        job = Job(job_recipe, lock.pins)
        for name, digest in lock.pins.items():
            if job.sources.get(name) != digest and not snapshot.has_in_git(recipe, name):
                raise TokbuildError.of(f"`{name}` has changed, and git has no copy of the old one")
        old = open_tokenizer(bundle) if current_record(bundle, job) else train(job)
        if _matches_inputs(lock, job, old) and not _matches_output(lock, old):
            raise TokbuildError.of("its lock records other output than the same inputs give today")
        return old
    except TokbuildError:
        if _matches_output(lock, new):
            return new
        with suppress(TokbuildError):
            if _matches_output(lock, built := open_tokenizer(bundle)):
                return built
        raise


def _matches_inputs(lock: Lock, job: Job, definition: Definition) -> bool:
    """False if the recipe was committed without a build; its lock then proves nothing."""
    if not (lock.facts and lock.path):
        return False
    today = parse_lock(lock_text(job, definition, Report("", 0, [], [])), lock.path)
    return all(today[part] == lock.facts[part] for part in ("recipe", "pipeline", "sources"))


def _matches_output(lock: Lock, definition: Definition) -> bool:
    recorded = lock.facts["output"] if lock.facts else {}
    return all(recorded.get(name) == text_digest(text) for name, text in definition.files().items())
