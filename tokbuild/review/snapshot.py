"""A recipe and the files that it names, as they were at a revision, in a temporary folder."""

import glob
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path

from tokbuild.corpus.files import find_files
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import TokbuildError
from tokbuild.formats.read.tokenizer_files import files_of
from tokbuild.recipe.job import named_files
from tokbuild.recipe.model import Recipe
from tokbuild.review.git import Revision
from tokbuild.schema.wrapper import Definition
from tokbuild.system.atomic_files import disk_errors, project_file

_MOST_LINKS = 40  # in a row, as on Linux; more are a loop


class Snapshot:
    """Mirrors the file system from its root, so that `../` leads where it does in the real one."""

    def __init__(self, revision: Revision, folder: Path) -> None:
        self.revision, self.folder = revision, folder
        self.top = self._mirrored(revision.top)
        (self.top / ".git").mkdir(parents=True)  # marks the project's bounds
        self._links = dict(self._restore_links())

    def has_gained_files(self, recipe: Recipe) -> bool:
        """Whether new files have joined those of the revision under one of the recipe's globs."""
        root, revision = self._real_root(recipe), self.revision
        return any(
            self._matching(root, pattern)
            and self._matching(root, pattern, revision.visible - revision.files - revision.links)
            for pattern in _corpus_patterns(recipe)
        )

    def named_by(self, recipe: Recipe) -> set[str]:
        """The revision's files and links that a recipe in the snapshot may read."""
        root = self._real_root(recipe)
        names = [*_corpus_patterns(recipe), *(name for _, name in named_files(recipe))]
        among = self.revision.files | self.revision.links
        named = {path for name in names for path in self._matching(root, name, among)}
        if recipe.base and (base := self._matching(root, recipe.base.source, among)):
            named |= base | set(map(self.in_git, _base_files(root, recipe)))
        return named & among

    def populate(self, recipe: Recipe, locked: Collection[str]) -> Recipe:
        """Put a recipe's files in place, and point its absolute paths at them.

        What git does not have is taken from the working tree, unless it has come since: `locked`
        holds the names of the lock's sources.
        """
        revision, root = self.revision, self._real_root(recipe)
        for pattern in _corpus_patterns(recipe):
            with suppress(TokbuildError):  # it is a Hub id, or matches nothing any more
                files, tracked = find_files(pattern, root), self._matching(root, pattern)
                is_listed = any(file.name in locked for file in files)
                for file in files:
                    path = self._resolved(file.path)
                    if path in revision.files:
                        was_there = path not in revision.changed
                    elif is_listed:
                        was_there = file.name in locked
                    else:
                        was_there = not tracked or path not in revision.visible
                    if was_there:
                        self._place(revision.top / path, link=True)
        small = _base_files(root, recipe)
        for _, name in named_files(recipe):
            with suppress(TokbuildError):
                small.append(project_file(root, name))
        for file_path in small:
            if self._resolved(file_path) not in revision.files:
                self._place(file_path, link=False)
        missing = (path for path in self.named_by(recipe) if not os.path.lexists(self.top / path))
        revision.check_out(missing, self.top)
        return recipe.replace(
            corpus=list(map(self._source_inside, recipe.corpus)),
            evaluation=list(map(self._source_inside, recipe.evaluation)),
            base=recipe.base and recipe.base.replace(source=self._inside(recipe.base.source)),
        )

    def has_in_git(self, recipe: Recipe, name: str) -> bool:
        return self._resolved(self._real_root(recipe) / name) in self.revision.files

    def add_bundle(self, real: Path, definition: Definition) -> None:
        """Put a tokenizer where the working tree has, or would have, its bundle."""
        folder = self._mirrored(self.revision.top / self._resolved(real))
        with disk_errors("write", folder):
            folder.mkdir(parents=True, exist_ok=True)
            for name in definition.files():
                (folder / name).unlink(missing_ok=True)
            definition.write(folder)

    def _restore_links(self) -> Iterator[tuple[str, str]]:
        """Each link and its target. All are made to lead within the snapshot."""
        self.revision.check_out(self.revision.links, self.top)
        for name in sorted(self.revision.links):
            if (link := self.top / name).is_symlink():  # not so where git writes links as files
                target = (self.revision.top / name).parent / link.readlink()
                link.unlink()
                link.symlink_to(self._mirrored(target))
                yield name, self.in_git(target)

    def _resolved(self, real: str | Path) -> str:
        """Where a path of the working tree led, by the revision's links."""
        path = self.in_git(real)
        for _ in range(_MOST_LINKS):
            starts = accumulate(path.split("/"), "{}/{}".format)
            link = next((start for start in starts if start in self._links), None)
            if link is None:
                break
            path = self._links[link] + path.removeprefix(link)
        return path

    def _source_inside(self, source: Source) -> Source:
        paths = {
            "files": list(map(self._inside, source.files)),
            "exclude": list(map(self._inside, source.exclude)),
            "dataset": source.dataset and self._inside(source.dataset),
            "parallel": source.parallel and self._inside(source.parallel),
        }
        return source.replace(**{key: value for key, value in paths.items() if value})

    def _inside(self, written: str) -> str:
        path = Path(os.path.expanduser(written))
        return str(self._mirrored(path)) if path.is_absolute() else written

    def _place(self, real: Path, link: bool) -> None:
        mirrored = self._mirrored(self.revision.top / self._resolved(real))
        with disk_errors("write", mirrored):
            mirrored.parent.mkdir(parents=True, exist_ok=True)
            if not os.path.lexists(mirrored):
                (os.symlink if link else shutil.copyfile)(real, mirrored)

    def _matching(self, root: Path, pattern: str, among: set[str] | None = None) -> set[str]:
        """At least the files that a path, folder or glob stands for; by default the revision's."""
        among = self.revision.files if among is None else among
        pending, found = [self.in_git(root / os.path.expanduser(pattern))], set[str]()
        unfollowed = dict(self._links)
        while pending:
            path = pending.pop()
            found.update(file for file in among if _is_under(file, path))
            for link in list(unfollowed):
                depth, segments = link.count("/") + 1, path.split("/")
                if fnmatchcase(link, head := "/".join(segments[:depth])) or link == head:
                    rest = [] if "**" in head else segments[depth:]  # it goes on past the link
                elif _is_under(link, path) or "**" in head:
                    rest = []
                else:
                    continue
                found |= {link} & among
                pending.append("/".join([unfollowed.pop(link), *rest]))
        return found

    def in_git(self, path: str | Path) -> str:
        return Path(os.path.relpath(path, self.revision.top)).as_posix()

    def _real_root(self, recipe: Recipe) -> Path:
        return self.revision.top / recipe.root.relative_to(self.top)

    def _mirrored(self, real: Path) -> Path:
        return self.folder.joinpath(*Path(os.path.abspath(real)).parts[1:])


def _is_under(file: str, path: str) -> bool:
    """Whether it may be among the files that a path, folder or glob stands for."""
    if path in (".", file) or file.startswith(f"{path}/"):
        return True
    return glob.has_magic(path) and fnmatchcase(file, path.replace("**/", "*") + "*")


def _corpus_patterns(recipe: Recipe) -> Iterator[str]:
    for source in recipe.corpus + recipe.evaluation:
        yield from [source.dataset] if source.dataset else source.files
        yield from [source.parallel] if source.parallel else []


def _base_files(root: Path, recipe: Recipe) -> list[Path]:
    """The files of a local `base` in the working tree, with those beside it that count."""
    with suppress(TokbuildError):
        if recipe.base:
            return list(
                files_of(
                    root / os.path.expanduser(recipe.base.source) / (recipe.base.subfolder or "")
                ).values()
            )
    return []
