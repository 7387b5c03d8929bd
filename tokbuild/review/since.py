"""The recipes that changed since a git revision, and what each change does to its tokenizer."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from tokbuild.corpus.sources import OpenSource
from tokbuild.diagnostics import TokbuildError
from tokbuild.loading import names_recipe
from tokbuild.measure.inputs import built_in_sample, sample_of
from tokbuild.recipe.model import Recipe
from tokbuild.review.difference import Difference, Verdict, diff_tokenizers
from tokbuild.review.git import Revision
from tokbuild.review.history import History, Versions
from tokbuild.review.snapshot import Snapshot

_FIRST_LINE_MARKS = (b"recipe.schema.json", b"tokbuild")

Status = Literal["changed", "new", "deleted"]


@dataclass(frozen=True)
class RecipeChange:
    recipe: str  # its path in the repository
    status: Status
    verdict: Verdict
    difference: Difference | None = None
    obstacle: str | None = None  # why the old tokenizer could not be had, for a changed recipe


def changes_since(name: str, sources: Sequence[OpenSource] = ()) -> list[RecipeChange]:
    changes = []
    for found in versions_since(name):
        if isinstance(found, Versions):
            sample = sample_of([found.job], sources) or built_in_sample(found.new.file)
            difference = diff_tokenizers(found.old, found.new, sample, found.cause)
            found = RecipeChange(found.recipe, "changed", difference.verdict, difference)
        changes.append(found)
    return changes


def versions_since(name: str) -> Iterator[Versions | RecipeChange]:
    """Each changed recipe's old and new tokenizer or, if there are not two, the reason."""
    revision = Revision(name)
    with tempfile.TemporaryDirectory() as folder:
        snapshot = Snapshot(revision, Path(folder).resolve())
        candidates = list(filter(names_recipe, revision.files))
        revision.check_out(revision.files & {*candidates, *map(_lock_of, candidates)}, snapshot.top)
        before = {path for path in candidates if _is_recipe(snapshot.top / path)}
        now = {p for p in filter(names_recipe, revision.visible) if _is_recipe(revision.top / p)}
        origins = {path: revision.renamed.get(path, path) for path in sorted(now)}
        history = History(snapshot, before, now)
        for path, origin in origins.items():
            if origin not in before:
                history.recipe_now(path)  # it must be well-formed
                yield RecipeChange(path, "new", "additive")
            elif history.has_changed(path):
                found = history.versions(origin, path)
                if isinstance(found, str):
                    yield RecipeChange(path, "changed", "breaking", obstacle=found)
                else:
                    yield found
    for path in sorted(before.difference(origins.values())):
        yield RecipeChange(path, "deleted", "breaking")


def _lock_of(path: str) -> str:
    return str(PurePosixPath(path).with_suffix(".lock"))


def _is_recipe(path: Path) -> bool:
    """A buildable recipe, or an invalid one whose first line, or its lock's, names tokbuild."""
    with suppress(TokbuildError):
        recipe = Recipe.from_file(path)
        return bool((recipe.model or recipe.base) and (recipe.corpus or not recipe.needs_corpus))
    for marked, mark in zip((path, path.with_suffix(".lock")), _FIRST_LINE_MARKS, strict=True):
        with suppress(OSError), marked.open("rb") as file:
            if mark in file.readline(200):
                return path.is_file()
    return False
