"""From a source's paths and globs to its files, in an order that is the same on any machine."""

import glob
import os
import stat
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from tokbuild.diagnostics import Location, TokbuildError, nearest
from tokbuild.system.atomic_files import MANIFEST, cache_folder, disk_errors


class File(NamedTuple):
    path: str  # absolute
    name: str  # for outputs: no part of it depends on where the project lies
    size: int
    stamp: tuple[int, int, int]  # mtime, ctime, inode: no edit leaves all three as they were

    @classmethod
    def at(cls, path: str, name: str) -> "File":
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            message = f"`{name}` is not a regular file"
            raise TokbuildError.of(message, "save the text to a file: it is read more than once")
        return cls(
            path, name, status.st_size, (status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        )

    def location(self, line: int | None = None) -> Location:
        return Location(self.path.removeprefix(os.path.join(os.getcwd(), "")), line)


def find_files(pattern: str, root: Path, ignore: Collection[Path] = ()) -> list[File]:
    """The file, the files below the folder, or the glob's matches; never none.

    Folders and wildcards pass over hidden files, `ignore` and what tokbuild has written.
    """
    start, wildcards, prefix = _anchor(pattern, root)
    with disk_errors("read", Path(pattern)):
        if os.path.isdir(start):
            skipped = {os.path.abspath(path) for path in (*ignore, cache_folder())}
            names = sorted(_walk(start, wildcards, skipped))
            folder = os.path.join(start, "")
            found = [File.at(folder + name, prefix + name) for name in names]
        elif os.path.exists(start) and not wildcards:
            found = [File.at(start, prefix.removesuffix("/"))]
        else:
            found = []
    if found:
        return found
    help = "check the path" if root == Path() else "a path is relative to the recipe's folder"
    if os.path.isdir(start):
        raise TokbuildError.of(f"`{pattern}` matches no file", help)
    folder, name = os.path.split(start)
    if os.access(folder, os.R_OK) and os.path.isdir(folder):
        match = nearest(name, os.listdir(folder))
        help = f"did you mean `{match}`?" if match and match != name else help
    raise TokbuildError.of(f"`{pattern}` does not exist", help)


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


def _walk(start: str, wildcards: tuple[str, ...], skipped: set[str]) -> Iterator[str]:
    """Match every segment of the glob at once, so that no folder is read twice, links or not."""
    # A folder that matches brings all that is in it. A last `**` has to match something.
    pattern = (*wildcards, "*", "**") if wildcards[-1:] == ("**",) else (*wildcards, "**")
    matched = {state for state in range(len(pattern)) if set(pattern[state:]) == {"**"}}
    pending, visited = [("", {0})], set()
    while pending:
        prefix, states = pending.pop()
        folder = os.path.join(start, prefix)
        if (real := os.path.realpath(folder)) in visited:
            continue
        visited.add(real)
        entries = {entry.name: entry for entry in os.scandir(folder)}
        if prefix and MANIFEST in entries:
            continue
        for name, entry in sorted(entries.items(), reverse=True):
            if entry.path in skipped or _is_lock(name, entries):
                continue
            after = _advance(pattern, states, name)
            if after and entry.is_dir():
                pending.append((f"{prefix}{name}/", after))
            elif after & matched:
                yield prefix + name


def _advance(pattern: tuple[str, ...], states: set[int], name: str) -> set[int]:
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
    return after


def _is_lock(name: str, siblings: Collection[str]) -> bool:
    stem = name.removesuffix(".lock")
    return stem != name and (f"{stem}.yaml" in siblings or f"{stem}.yml" in siblings)
