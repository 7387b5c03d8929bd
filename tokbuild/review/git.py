"""A git revision, read without touching the working tree or the index."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from tokbuild.diagnostics import TokbuildError

_REGULAR_FILE = "100"  # how git's modes 100644 and 100755 begin
_LINK = "120000"


class Revision:
    """A commit of the repository around the working folder. Paths are relative to `top`."""

    def __init__(self, name: str) -> None:
        outside = "run this in a git repository, or name two tokenizers: `tokbuild diff OLD NEW`"
        self.top = Path(_git(Path(), "rev-parse", "--show-toplevel", help=outside).rstrip("\n"))
        unknown = f"check that `{name}` is a branch, tag or commit; a shallow clone may lack it"
        arguments = ("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        self.commit = _git(self.top, *arguments, help=unknown).strip()

    @cached_property
    def files(self) -> set[str]:
        """The files of that commit, without links and submodules."""
        return self._entries(_REGULAR_FILE)

    @cached_property
    def links(self) -> set[str]:
        return self._entries(_LINK)

    @cached_property
    def tracked(self) -> set[str]:
        """The files that git tracks now."""
        return self._listed("ls-files", "-z", "--cached")

    @cached_property
    def visible(self) -> set[str]:
        """The files that git tracks now or would offer to add, but not those that it ignores."""
        return self.tracked | self._listed("ls-files", "-z", "--others", "--exclude-standard")

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The old path of each YAML file that git detects as renamed, by its new path."""
        only_moves = ("--name-status", "--find-renames", "--diff-filter=R")
        fields = _git(self.top, "diff", "-z", *only_moves, self.commit, "--", "*.y*ml").split("\0")
        return dict(zip(fields[2::3], fields[1::3], strict=True))

    @cached_property
    def changed(self) -> set[str]:
        """The files that were edited, added or deleted since, committed or not."""
        return self._listed("diff", "-z", "--name-only", "--no-renames", self.commit, "--")

    def check_out(self, paths: Iterable[str], folder: Path) -> None:
        """Write files as they were, through git's filters, which fetch LFS content."""
        with tempfile.TemporaryDirectory() as temporary:
            index = {"GIT_INDEX_FILE": os.path.join(temporary, "index")}
            _git(self.top, "read-tree", "--no-sparse-checkout", self.commit, environment=index)
            arguments = ("checkout-index", "--force", "-z", "--stdin", f"--prefix={folder}/")
            _git(self.top, *arguments, stdin="".join(f"{p}\0" for p in paths), environment=index)

    def _entries(self, mode: str) -> set[str]:
        entries = self._listed("ls-tree", "-r", "-z", self.commit)
        return {entry.partition("\t")[2] for entry in entries if entry.startswith(mode)}

    def _listed(self, *arguments: str) -> set[str]:
        return set(_git(self.top, *arguments).split("\0")[:-1])


def _git(
    folder: Path,
    *arguments: str,
    stdin: str = "",
    environment: dict[str, str] | None = None,
    help: str | None = None,
) -> str:
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            input=os.fsencode(stdin),
            env=os.environ | (environment or {}),
            capture_output=True,
        )
    except OSError as error:
        raise TokbuildError.of(f"cannot run git: {error}", "install git") from error
    if done.returncode:
        raise TokbuildError.of(f"git failed: {' '.join(os.fsdecode(done.stderr).split())}", help)
    return os.fsdecode(done.stdout)
