"""A repository's recipes then and now. One recipe's `base` may be the bundle of another."""

import os
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tokbuild import progress
from tokbuild.builder import train
from tokbuild.bundle.build_order import base_folder
from tokbuild.bundle.lock import Lock
from tokbuild.bundle.source_digests import locked_sources
from tokbuild.diagnostics import TokbuildError
from tokbuild.loading import open_tokenizer
from tokbuild.recipe.job import Job
from tokbuild.recipe.model import Recipe
from tokbuild.review.cause import Cause, find_cause
from tokbuild.review.rebuild import old_tokenizer
from tokbuild.review.snapshot import Snapshot
from tokbuild.schema.wrapper import Definition
from tokbuild.system.atomic_files import MANIFEST


@dataclass(frozen=True)
class Versions:
    recipe: str  # its path in the repository
    job: Job  # of the new one
    old: Definition
    new: Definition
    cause: Cause


class History:
    """`before` and `now` are the paths of the recipes, from the repository's top."""

    def __init__(self, snapshot: Snapshot, before: Collection[str], now: Collection[str]) -> None:
        self._snapshot, self._revision = snapshot, snapshot.revision
        self._before, self._now = sorted(before), sorted(now)

    def recipe_now(self, path: str) -> Recipe:
        return Recipe.from_file(self._opened_as(path))

    def has_changed(self, path: str, dependents: Collection[str] = ()) -> bool:
        """Whether it, its lock, a file that it names or the recipe of its base has changed."""
        revision, snapshot = self._revision, self._snapshot
        lock_path = Path(path).with_suffix(".lock").as_posix()
        if path not in revision.files or not revision.changed.isdisjoint((path, lock_path)):
            return True
        new, old = self.recipe_now(path), Recipe.from_file(snapshot.top / path)
        if not revision.changed.isdisjoint(snapshot.named_by(old)):
            return True
        chain = [*dependents, path]
        if (maker := self._maker(new, path, False, chain)) and self.has_changed(maker, chain):
            return True
        # What is left: files that have come since, and files that only the lock has a record of.
        if not (lock := Lock(new)).facts:
            return snapshot.has_gained_files(old)
        try:
            return bool(lock.changed_sources(Job(new, lock.pins)))
        except TokbuildError as error:  # a checkout need not hold every recipe's untracked corpus
            progress.say(
                f"Taking {path} for unchanged, as git does: {error.diagnostics[0].message}"
            )
            return False

    def versions(self, origin: str, path: str) -> Versions | str:
        """Or else what stands in the way of building the old one."""
        progress.say(f"Comparing {path}")
        snapshot = self._snapshot
        job, new = self._build_now(path)
        try:
            old, old_sources = self._build_then(origin, new)
        except TokbuildError as error:
            obstacle = error.diagnostics[0].message.replace(f"{snapshot.top}/", "")
            return obstacle.replace(str(snapshot.folder), "")
        recipes = Recipe.from_file(snapshot.top / origin), self.recipe_now(path)
        cause = find_cause(*recipes, old_sources, locked_sources(job))
        if (maker := self._maker(recipes[1], path, False, [path])) and self.has_changed(maker):
            cause.files[f"{maker}, the recipe of its base"] = "different"
        return Versions(path, job, old, new, cause)

    def _build_now(self, path: str, dependents: Collection[str] = ()) -> tuple[Job, Definition]:
        """A base that another recipe makes is built anew, as its bundle may be stale or absent."""
        recipe, chain = self.recipe_now(path), [*dependents, path]
        maker = self._maker(recipe, path, False, chain)
        if maker and recipe.base:
            folder = Path(tempfile.mkdtemp(dir=self._snapshot.folder))
            self._build_now(maker, chain)[1].write(folder)
            names_file = Path(recipe.base.source).name == "tokenizer.json"
            source = folder / "tokenizer.json" if names_file else folder
            recipe = recipe.replace(base=recipe.base.replace(source=str(source)))
        with recipe.locating():
            job = Job(recipe, Lock(recipe).pins)
            return job, train(job) if maker else open_tokenizer(self._opened_as(path))

    def _build_then(
        self, path: str, new: Definition | None, dependents: Collection[str] = ()
    ) -> tuple[Definition, dict[str, str]]:
        recipe, chain = Recipe.from_file(self._snapshot.top / path), [*dependents, path]
        folder = self._base_folder(recipe, path)
        if folder and (maker := self._maker(recipe, path, True, chain)):
            self._snapshot.add_bundle(folder, self._build_then(maker, None, chain)[0])
        return old_tokenizer(self._snapshot, recipe, new)

    def _maker(self, recipe: Recipe, path: str, then: bool, chain: Collection[str]) -> str | None:
        """The recipe whose bundle is this one's base, unless git has that bundle."""
        if not (folder := self._base_folder(recipe, path)):
            return None
        is_bundle = folder.parent.name == "build" or (folder / MANIFEST).exists()
        tracked = self._revision.files if then else self._revision.tracked
        if not is_bundle or self._snapshot.in_git(folder / "tokenizer.json") in tracked:
            return None
        top, paths = (self._snapshot.top, self._before) if then else (self._revision.top, self._now)
        # Of several with that name, the nearest.
        for other in sorted(paths, key=lambda other: -len(os.path.commonpath([path, other]))):
            with suppress(TokbuildError):
                if other not in chain and Recipe.from_file(top / other).name == folder.name:
                    return other
        return None

    def _base_folder(self, recipe: Recipe, path: str) -> Path | None:
        return base_folder(recipe, (self._revision.top / path).parent)

    def _opened_as(self, path: str) -> Path:
        """Relative to the working folder if it lies there, which keeps messages short."""
        whole = self._revision.top / path
        return whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole
