"""From a source's paths and globs to its files, in an order that is the same on any machine."""

import glob
import os
import re
import stat
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from tokbuild.diagnostics import Location, TokbuildError, nearest
from tokbuild.system.atomic_files import MANIFEST, cache_folder, disk_errors

_BACKUP_ENDINGS = ("~", "#", ".bak", ".orig", ".old")


class File(NamedTuple):
    path: str  # absolute, or a URL on the Hub
    name: str  # for outputs: no part of it depends on where the project lies
    size: int
    stamp: tuple[int, int, int] = (0, 0, 0)  # mtime, ctime, inode: an edit changes at least one
    archive: "File | None" = None  # the zip file that it is in, whose path starts its own

    @classmethod
    def at(cls, path: str, name: str) -> "File":
        try:
            status = os.stat(path)
        except OSError as error:
            if not os.path.islink(path):
                raise
            message = f"`{name}` is a broken link to `{os.readlink(path)}`: {error.strerror}"
            help = "restore what it points to, or leave it out with `exclude`"
            raise TokbuildError.of(message, help) from error
        if not stat.S_ISREG(status.st_mode):
            message = f"`{name}` is not a regular file"
            raise TokbuildError.of(message, "save the text to a file: it is read more than once")
        return cls(
            path, name, status.st_size, (status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        )

    def read(self) -> bytes:
        """A small local file, without the cost of a file object."""
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            content = os.read(descriptor, self.size)
            while len(content) < self.size and (more := os.read(descriptor, self.size)):
                content += more
            return content
        finally:
            os.close(descriptor)

    @property
    def is_remote(self) -> bool:
        return self.path.startswith(("https://", "http://"))

    def location(self, line: int | None = None) -> Location:
        return Location(self.path.removeprefix(os.path.join(os.getcwd(), "")), line)


def find_files(
    pattern: str,
    root: Path,
    ignore: Collection[Path] = (),
    is_excluded: Callable[[str, str], bool] | None = None,
) -> list[File]:
    """The file, the files below the folder, or the glob's matches; none only if all are excluded.

    Folders and wildcards pass over hidden files, `ignore` and what tokbuild has written.
    """
    start, wildcards, prefix = _anchor(pattern, root)
    with disk_errors("read", Path(pattern)):
        if os.path.isdir(start):
            paths = map(Path, map(os.path.abspath, (*ignore, cache_folder())))
            skipped = {(os.path.realpath(path.parent), path.name) for path in paths}
            names = sorted(_walk(start, wildcards, skipped))
            folder = os.path.join(start, "")
            found = [(folder + name, prefix + name) for name in names]
        elif os.path.lexists(start) and not wildcards:
            found = [(start, prefix.removesuffix("/"))]
        else:
            found = []
        if found:
            return [File.at(*one) for one in found if not (is_excluded and is_excluded(*one))]
    help = "check the path" if root == Path() else "a path is relative to the recipe's folder"
    if os.path.isdir(start):
        raise TokbuildError.of(f"`{pattern}` matches no file", help)
    folder, name = os.path.split(start)
    if os.access(folder, os.R_OK) and os.path.isdir(folder):
        match = nearest(name, os.listdir(folder))
        help = f"did you mean `{match}`?" if match and match != name else help
    raise TokbuildError.of(f"`{pattern}` does not exist", help)


def each_once(files: Iterable[File]) -> list[File]:
    """Patterns that overlap, and links, name a file once. Hard links count as copies do."""
    listed = list(files)
    shared = Counter(file.stamp for file in listed)
    unique: dict[str, File] = {}
    for file in listed:
        real = os.path.realpath(file.path) if shared[file.stamp] > 1 else file.path
        unique.setdefault(real, file)
    return list(unique.values())


def backups_among(files: Collection[File], pattern: str) -> set[File]:
    """What editors and `patch` leave behind, unless `pattern` asks for it by its ending."""
    paths = {file.path for file in files}
    return {
        file
        for file in files
        if file.path.endswith(_BACKUP_ENDINGS)
        and (ending := re.search(r"~\Z|(?<=/)#[^/]+#\Z|\.\w+\Z", file.path))
        and not pattern.endswith(ending[0] if ending[0][0] == "." else ending[0][-1])
        # `test.orig` is also what parallel corpora call their originals.
        and (ending[0] not in (".orig", ".old") or file.path[: ending.start()] in paths)
    }


def portable_name(pattern: str, root: Path) -> str:
    """A path as outputs show it: "/mnt/disk/greek/*.txt" -> "greek/*.txt"."""
    _, wildcards, prefix = _anchor(pattern, root)
    return (prefix + "/".join(wildcards)).removesuffix("/") or "."


def _anchor(pattern: str, root: Path) -> tuple[str, tuple[str, ...], str]:
    """The path up to the first wildcard, the segments after it, and that path's portable name."""
    written = Path(os.path.expanduser(pattern))
    segments = written.parts
    fixed = len(segments)
    while glob.has_magic(str(path := Path(*segments[:fixed]))) and not os.path.lexists(root / path):
        fixed -= 1
    start = Path(os.path.abspath(root / path))
    if ".." in path.parts and os.path.realpath(start) != os.path.realpath(root / path):
        start = Path(os.path.realpath(root / path))  # `..` led out of a linked folder
    if path.is_absolute():
        home = os.path.abspath(root)
        path = start.relative_to(home) if start.is_relative_to(home) else Path(start.name)
    return str(start), segments[fixed:], f"{path.as_posix()}/" if path.parts else ""


def _walk(start: str, wildcards: tuple[str, ...], skipped: set[tuple[str, str]]) -> Iterator[str]:
    """Match every segment of the glob at once, so that a loop of links ends."""
    # A folder that matches brings all that is in it. A last `**` has to match something.
    pattern = (*wildcards, "*", "**") if wildcards[-1:] == ("**",) else (*wildcards, "**")
    matched = {state for state in range(len(pattern)) if set(pattern[state:]) == {"**"}}
    pending, visited = [("", frozenset({0}))], set()
    while pending:
        prefix, states = pending.pop()
        folder = os.path.join(start, prefix)
        # Under another name a folder may match other segments, and so give other files.
        if (visit := (real := os.path.realpath(folder), states)) in visited:
            continue
        visited.add(visit)
        entries = {entry.name: entry for entry in os.scandir(folder)}
        if prefix and MANIFEST in entries:
            continue
        # Below a match, only a name's being hidden matters.
        same = _advance(pattern, states, "") if states <= matched else None
        for name in sorted(entries, reverse=True):
            if (real, name) in skipped or (name.endswith(".lock") and _is_lock(name, entries)):
                continue
            after = same if same and name[0] != "." else _advance(pattern, states, name)
            if after and _is_folder(entries[name]):
                pending.append((f"{prefix}{name}/", after))
            elif after & matched:
                yield prefix + name


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # a link may be a loop


def _advance(pattern: tuple[str, ...], states: frozenset[int], name: str) -> frozenset[int]:
    """The segments that may match next, once `name` is matched by one of those in `states`."""
    after = set()
    hidden = name.startswith(".")
    for state in states:
        while state < len(pattern) and pattern[state] == "**":
            if not hidden:
                after.add(state)
            state += 1
        wanted = state < len(pattern) and fnmatchcase(name, pattern[state])
        if wanted and (not hidden or pattern[state].startswith(".")):
            after.add(state + 1)
    return frozenset(after)


def _is_lock(name: str, siblings: Collection[str]) -> bool:
    stem = name.removesuffix(".lock")
    return f"{stem}.yaml" in siblings or f"{stem}.yml" in siblings
