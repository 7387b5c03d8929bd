"""Atomic writes: files and folders appear whole or not at all, even if the process is killed."""

import ctypes
import hashlib
import itertools
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from tokbuild import progress
from tokbuild.diagnostics import Key, Location, TokbuildError

MANIFEST = ".tokbuild.json"
_LARGEST_TEXT = 512 << 20


def cache_folder() -> Path:
    """Where counts and other derived data are kept. It may not exist yet."""
    import platformdirs

    return Path(os.environ.get("TOKBUILD_CACHE") or platformdirs.user_cache_dir("tokbuild"))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_text(path: Path, limit: int = _LARGEST_TEXT) -> str:
    """A UTF-8 file of at most `limit` bytes, without its BOM and with LF line endings."""
    where = Location(str(path))
    with disk_errors("read", path):
        if not path.is_file():
            missing = "is not a regular file" if path.exists() else "does not exist"
            raise TokbuildError.of(f"`{path}` {missing}", "check the path", location=where)
        if path.stat().st_size > limit:
            message = f"`{path.name}` is larger than the limit of {limit >> 20} MB"
            raise TokbuildError.of(message, "check that this is the right file", location=where)
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            where = Location(str(path), error.object.count(b"\n", 0, error.start) + 1)
            message = f"`{path.name}` is not UTF-8 text"
            raise TokbuildError.of(message, "save it as UTF-8", location=where) from error


def project_file(root: Path, name: str, key: Key = ()) -> Path:
    """A file whose content goes into a bundle, and so must not come from outside the project.

    The project is the git repository around `root`, or else `root` itself.
    """
    folder = root.resolve()
    project = next((up for up in (folder, *folder.parents) if (up / ".git").exists()), folder)
    path = root / name
    if "\0" in name or not os.path.isfile(path):
        raise TokbuildError.of(
            f"there is no file `{name}`", "paths are relative to the recipe", key
        )
    real = path.resolve()
    if not real.is_relative_to(project) or ".git" in real.relative_to(project).parts:
        raise TokbuildError.of(
            f"`{name}` lies outside the project, and its content would go into the bundle",
            "copy it into the recipe's git repository, or beside the recipe",
            key,
        )
    return path


@contextmanager
def disk_errors(verb: str, path: Path) -> Iterator[None]:
    """Report a full disk or a missing permission as an expected failure."""
    try:
        yield
    except OSError as error:
        raise TokbuildError.of(
            f"cannot {verb} `{path}`: {error.strerror or error}",
            "check the path, its permissions and the free space on the disk",
        ) from error


def write_file(path: Path, content: str | bytes) -> None:
    """Replace one file atomically. A link at `path` is replaced, not followed."""
    temporary = path.parent / f".{path.name[:40]}.{os.urandom(4).hex()}.partial"
    with disk_errors("write", path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary.write_bytes(content.encode() if isinstance(content, str) else content)
            _fsync(temporary)
            _copy_permissions(path, temporary)
            temporary.replace(path)
        finally:
            with suppress(OSError):
                temporary.unlink()


def spare_inputs(output: Path, inputs: Iterable[str | Path]) -> None:
    """Refuse an output that is, under any name, a file or folder that is being read."""
    for path in inputs:
        both_exist = os.path.exists(path) and os.path.exists(output)
        is_linked = both_exist and output.samefile(path)
        if is_linked or os.path.realpath(path) == os.path.realpath(output):
            raise TokbuildError.of(f"`{output}` is also an input", "give the output another name")


class Staging:
    """A folder that is being filled, and will take the place of `target`."""

    def __init__(self, path: Path, target: Path) -> None:
        self.path, self._target, self._is_sealed = path, target, False

    def seal(self) -> None:
        """Write the manifest and link in the user's own files, so that the folder can be tested."""
        if not self._is_sealed:
            _write_manifest(self.path)
            _keep_edited_files(self._target, self.path)
            self._is_sealed = True
        _link_user_files(self._target, self.path)


@contextmanager
def whole_folder(target: Path) -> Iterator[Staging]:
    """Yield an empty folder to fill. It replaces `target` unless the block raises.

    Whatever else the user keeps in `target` is carried over, and so are all permissions.
    """
    from filelock import FileLock

    with disk_errors("write", target):
        if target.is_symlink() or (target.exists() and not target.is_dir()):
            message = f"`{target}` is a link or a file, not a folder"
            raise TokbuildError.of(message, "move it away, or choose another output folder")
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        staged, backup = (target.with_name(f".{target.name}.{end}") for end in ("new", "old"))
        with FileLock(target.with_name(f".{target.name}.lock")):
            _recover(target, staged, backup)
            try:
                staged.mkdir(mode=0o700 if target.exists() else 0o777)
                yield (staging := Staging(staged, target))
                staging.seal()
                for path in [*staged.rglob("*"), staged]:
                    _copy_permissions(target / path.relative_to(staged), path)
                _publish(staged, target, backup)
            finally:
                _recover(target, staged, backup)


def written_files(folder: Path) -> dict[str, str]:
    """Name and SHA-256 of each file that `whole_folder` wrote there; empty if it wrote none."""
    with suppress(OSError, ValueError):
        listed = json.loads((folder / MANIFEST).read_bytes())
        if isinstance(listed, dict):
            return listed
    return {}


def foreign_files(folder: Path) -> list[str]:
    """What the user keeps in a folder beside the files that `whole_folder` wrote."""
    written = written_files(folder)
    ours = {
        MANIFEST,
        *written,
        *(str(up) for name in written for up in PurePosixPath(name).parents),
    }
    names = (path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*")))
    return [name for name in names if name not in ours]


def is_edited(folder: Path, name: str) -> bool:
    """Whether a file that `whole_folder` wrote has changed since, in more than its line ends."""
    path, digest = folder / name, written_files(folder).get(name)
    if not (digest and path.is_file()) or file_digest(path) == digest:
        return False
    is_small = path.stat().st_size < _LARGEST_TEXT
    return not is_small or hashlib.sha256(with_lf(path)).hexdigest() != digest


def with_lf(path: str | Path) -> bytes:
    return Path(path).read_bytes().replace(b"\r\n", b"\n")


def _write_manifest(staged: Path) -> None:
    files = sorted(path for path in staged.rglob("*") if path.is_file())
    digests = {path.relative_to(staged).as_posix(): file_digest(path) for path in files}
    (staged / MANIFEST).write_text(json.dumps(digests, indent=2) + "\n")
    for path in [*files, staged / MANIFEST]:
        _fsync(path)


def _link_user_files(target: Path, staged: Path) -> None:
    ours = written_files(staged)
    for name in foreign_files(target):
        path = target / name
        if name in ours:
            raise TokbuildError.of(
                f"`{path}` was not written by tokbuild, and would be overwritten",
                "move it away, or choose another output folder",
            )
        if os.path.lexists(staged / name):
            continue
        if path.is_dir() and not path.is_symlink():
            (staged / name).mkdir(parents=True)
        else:
            _link(path, staged / name)


def _keep_edited_files(target: Path, staged: Path) -> None:
    """A file of ours that the user has edited stays, as NAME.edited or NAME.edited.2 and so on."""
    written = written_files(target)
    for path in sorted(target.rglob("*")):
        if (name := path.relative_to(target).as_posix()) in written and is_edited(target, name):
            names = (
                f"{name}.edited" + f".{number}" * (number > 1) for number in itertools.count(1)
            )
            kept = next(other for other in names if not os.path.lexists(target / other))
            _link(path, staged / kept)
            progress.say(f"{name} has been edited; that version is kept as {kept}")


def _link(path: Path, link: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(path, link, follow_symlinks=False)
    except OSError:  # not every file system has hard links
        shutil.copy2(path, link, follow_symlinks=False)


def _copy_permissions(old: Path, new: Path) -> None:
    """What replaces a private file or folder must be as private."""
    if old.exists() and not (old.is_symlink() or old.is_dir() != new.is_dir() or old.samefile(new)):
        if (group := old.stat().st_gid) != new.stat().st_gid:
            with suppress(OSError):  # not a group of this user's
                shutil.chown(new, group=group)
        shutil.copymode(old, new)


def _publish(staged: Path, target: Path, backup: Path) -> None:
    if target.exists():
        if _exchange(staged, target):
            return
        target.rename(backup)
    staged.rename(target)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders atomically with Linux's renameat2(RENAME_EXCHANGE), if it is available."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    at_cwd, exchange = -100, 2
    return swap is not None and swap(at_cwd, bytes(first), at_cwd, bytes(second), exchange) == 0


def _recover(target: Path, staged: Path, backup: Path) -> None:
    """Restore the backup if a build was killed between the two renames, and delete leftovers."""
    for leftover in (staged, backup):
        if leftover.is_symlink() or leftover.is_file():  # never ours, and may lead anywhere
            leftover.unlink()
    if backup.exists() and not target.exists():
        backup.rename(target)
    for leftover in (staged, backup):
        for folder, _, _ in os.walk(leftover):  # a read-only one could not be emptied
            with suppress(OSError):
                os.chmod(folder, 0o700)
        shutil.rmtree(leftover, ignore_errors=True)


def _fsync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
