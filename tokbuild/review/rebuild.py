"""The tokenizer that a recipe gave at a git revision."""

from contextlib import suppress
from pathlib import Path

from tokbuild.builder import train
from tokbuild.bundle.lock import Lock, lock_text, parse_lock, text_digest
from tokbuild.bundle.result import current_record
from tokbuild.bundle.source_digests import locked_sources
from tokbuild.diagnostics import TokbuildError
from tokbuild.loading import open_tokenizer
from tokbuild.recipe.job import Job
from tokbuild.recipe.model import Recipe
from tokbuild.review.snapshot import Snapshot
from tokbuild.schema.wrapper import Definition
from tokbuild.verify.report import Report


def old_tokenizer(
    snapshot: Snapshot, recipe: Recipe, new: Definition | None
) -> tuple[Definition, dict[str, str]]:
    """Build a recipe of the snapshot again. Failing that, use a tokenizer that matches its lock.

    Its sources come with it, as a lock has them.
    """
    lock, bundle = Lock(recipe), Path("build", recipe.name)
    populated = snapshot.populate(recipe, lock.pins)
    try:
        job = Job(populated, lock.pins)
        changed = lock.changed_sources(job) if lock.facts else {}
        for name, state in changed.items():
            if state != "new" and not snapshot.has_in_git(recipe, name):
                raise TokbuildError.of(f"`{name}` has changed, and git has no copy of the old one")
        old = open_tokenizer(bundle) if current_record(bundle, job) else train(job)
        if not changed and _has_settings_of(lock, job, old) and not _matches_output(lock, old):
            raise TokbuildError.of("its lock records other output than the same inputs give today")
        return old, locked_sources(job)
    except TokbuildError:
        if new and _matches_output(lock, new):
            return new, lock.pins
        with suppress(TokbuildError):
            if _matches_output(lock, built := open_tokenizer(bundle)):
                return built, lock.pins
        raise


def _has_settings_of(lock: Lock, job: Job, definition: Definition) -> bool:
    """False if the recipe was committed without a build; its lock then proves nothing."""
    if not (lock.facts and lock.path):
        return False
    _, today = parse_lock(lock_text(job, definition, Report("", 0, [], [])), lock.path)
    return all(today[part] == lock.facts[part] for part in ("recipe", "pipeline"))


def _matches_output(lock: Lock, definition: Definition) -> bool:
    recorded = lock.facts["output"] if lock.facts else {}
    return all(recorded.get(name) == text_digest(text) for name, text in definition.files().items())
