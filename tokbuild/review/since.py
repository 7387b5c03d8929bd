"""The recipes that changed since a git revision, and what each change does to its tokenizer."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from tokbuild import progress
from tokbuild.bundle.lock import Lock
from tokbuild.diagnostics import TokbuildError
from tokbuild.loading import names_recipe, open_tokenizer
from tokbuild.measure.inputs import choose_sample
from tokbuild.recipe.job import Job
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.rules.job_rules import needs_counts
from tokbuild.review.difference import Difference, Verdict, diff_tokenizers
from tokbuild.review.git import Revision
from tokbuild.review.rebuild import old_tokenizer
from tokbuild.review.snapshot import Snapshot

_FIRST_LINE_MARKS = (b"recipe.schema.json", b"tokbuild")


@dataclass(frozen=True)
class RecipeChange:
    recipe: str  # its path in the repository
    status: Literal["changed", "new", "deleted"]
    verdict: Verdict
    difference: Difference | None = None
    obstacle: str | None = None  # why the old tokenizer could not be had, for a changed recipe


def changes_since(name: str, corpus: Path | None = None) -> list[RecipeChange]:
    """Compare the working tree with a revision. A recipe changes when a file that it names does."""
    revision = Revision(name)
    with tempfile.TemporaryDirectory() as folder:
        snapshot = Snapshot(revision, Path(folder).resolve())
        candidates = list(filter(names_recipe, revision.files))
        revision.check_out(revision.files & {*candidates, *map(_lock_of, candidates)}, snapshot.top)
        before = {path for path in candidates if _is_recipe(snapshot.top / path)}
        now = {p for p in filter(names_recipe, revision.visible) if _is_recipe(revision.top / p)}
        origins = {path: revision.renamed.get(path, path) for path in sorted(now)}
        changes = []
        for path, origin in origins.items():
            if origin not in before:
                Recipe.from_file(_relative(revision.top / path))  # it must be well-formed
                changes.append(RecipeChange(path, "new", "additive"))
            elif _has_changed(snapshot, path):
                progress.say(f"Comparing {path}")
                changes.append(_compare(snapshot, origin, path, corpus))
    deleted = sorted(before.difference(origins.values()))
    return changes + [RecipeChange(path, "deleted", "breaking") for path in deleted]


def _lock_of(path: str) -> str:
    return str(PurePosixPath(path).with_suffix(".lock"))


def _relative(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _is_recipe(path: Path) -> bool:
    """A buildable recipe, or an invalid one whose first line, or its lock's, names tokbuild."""
    with suppress(TokbuildError):
        recipe = Recipe.from_file(path)
        return bool((recipe.model or recipe.base) and (recipe.corpus or not needs_counts(recipe)))
    for marked, mark in zip((path, path.with_suffix(".lock")), _FIRST_LINE_MARKS, strict=True):
        with suppress(OSError), marked.open("rb") as file:
            if mark in file.readline(200):
                return path.is_file()
    return False


def _has_changed(snapshot: Snapshot, path: str) -> bool:
    revision = snapshot.revision
    if path not in revision.files or not revision.changed.isdisjoint((path, _lock_of(path))):
        return True
    new = Recipe.from_file(_relative(revision.top / path))
    old = Recipe.from_file(snapshot.top / path)
    if not revision.changed.isdisjoint(snapshot.named_by(old)):
        return True
    # What is left: files that have come since, and files that only the lock has a record of.
    if not (locked := Lock(new).pins):
        return snapshot.has_gained_files(old)
    try:
        return Job(new, locked).sources != locked
    except TokbuildError as error:  # a checkout need not hold every recipe's untracked corpus
        progress.say(f"Taking {path} for unchanged, as git does: {error.diagnostics[0].message}")
        return False


def _compare(snapshot: Snapshot, origin: str, path: str, corpus: Path | None) -> RecipeChange:
    new_path = _relative(snapshot.revision.top / path)
    new = open_tokenizer(new_path)
    try:
        old = old_tokenizer(snapshot, origin, new)
    except TokbuildError as error:
        obstacle = error.diagnostics[0].message.replace(f"{snapshot.top}/", "")
        obstacle = obstacle.replace(str(snapshot.folder), "")
        return RecipeChange(path, "changed", "breaking", obstacle=obstacle)
    difference = diff_tokenizers(old, new, choose_sample(corpus, [new_path], new.file))
    return RecipeChange(path, "changed", difference.verdict, difference)
