"""The cache on disk: entries that can be made again, each a file that proves itself whole.

An entry is a checksum, a line of JSON and raw bytes. It appears by a rename, so two builds need no
lock, and one that is damaged reads as absent.
"""

import json
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from tokbuild import progress
from tokbuild.system.atomic_files import cache_folder, disk_errors
from tokbuild.system.sizes import size_setting

DEFAULT_CAP = 10 * 10**9

_PACKAGE = Path(__file__).parents[1]
_CHECKSUM = 16
_ABANDONED_AFTER = 3600  # seconds
_OURS = re.compile(r"[0-9a-f]{32}\.([a-z]+)(\.[0-9a-f]+\.partial)?")


class CacheEntry(NamedTuple):
    path: Path
    kind: str  # "partial" while it is being written
    size: int
    used: float

    def header(self) -> Any:
        """None if the entry is damaged or gone."""
        entry = _read(self.path)
        return entry and entry[0]


def folder() -> Path:
    return cache_folder() / "entries"


def size_cap() -> int:
    """0 turns the cache off."""
    cap = size_setting("TOKBUILD_CACHE_SIZE")
    return DEFAULT_CAP if cap is None else cap


def key_of(*facts: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(facts, sort_keys=True).encode())


@cache
def code_digest() -> str:
    """Of every module of tokbuild, at any depth, so that no entry outlives a change to one."""
    digest = xxhash.xxh3_128()
    for path in sorted(_PACKAGE.rglob("*.py")):
        name = path.relative_to(_PACKAGE).as_posix()
        digest.update(name.encode() + b"\0" + path.read_bytes() + b"\0")
    return digest.hexdigest()


def load(kind: str, key: str) -> tuple[Any, memoryview] | None:
    """An entry's header and its bytes, which are writable and aligned for any array."""
    path = folder() / f"{key}.{kind}"
    if entry := _read(path) if size_cap() else None:
        with suppress(OSError):
            os.utime(path)
    return entry


def has(kind: str, key: str) -> bool:
    """Whether `load` is likely to succeed."""
    return os.path.exists(folder() / f"{key}.{kind}")


def _read(path: Path) -> tuple[Any, memoryview] | None:
    try:
        with path.open("rb") as file:
            content = bytearray(os.fstat(file.fileno()).st_size)
            file.readinto(content)
    except OSError:
        return None
    view = memoryview(content)
    if view[:_CHECKSUM] != _checksum(path, [view[_CHECKSUM:]]):
        return None
    end = content.index(b"\n", _CHECKSUM) + 1
    return json.loads(content[_CHECKSUM:end]), view[end:]


def save(kind: str, key: str, header: Any, buffers: Sequence[Any] = ()) -> None:
    """Keep an entry if there is room. A cache that cannot be written fails no build."""
    line = json.dumps(header).encode()
    pieces = [line + b" " * (-(len(line) + 1) % 8) + b"\n", *buffers]
    room = size_cap() - _CHECKSUM - sum(memoryview(piece).nbytes for piece in pieces)
    if room < 0:
        return
    path = folder() / f"{key}.{kind}"
    aside = folder() / f"{path.name}.{os.urandom(4).hex()}.partial"
    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the user's text
        _make_room(room)
        with aside.open("wb") as file:
            file.writelines([_checksum(path, pieces), *pieces])
        aside.replace(path)
    except OSError as error:
        progress.say(f"cannot write to the cache in `{folder()}`: {error.strerror}")
    finally:
        with suppress(OSError):
            aside.unlink()


def entries() -> list[CacheEntry]:
    """The most recently used first. Files that tokbuild did not write are not entries."""
    found = []
    with suppress(OSError):
        for path in folder().iterdir():
            if name := _OURS.fullmatch(path.name):
                with suppress(FileNotFoundError):  # another build has just removed it
                    status = path.stat()
                    kind = "partial" if name[2] else name[1]
                    found.append(CacheEntry(path, kind, status.st_size, status.st_mtime))
    return sorted(found, key=lambda entry: -entry.used)


def clear() -> list[CacheEntry]:
    removed = entries()
    for entry in removed:
        with disk_errors("remove", entry.path):
            entry.path.unlink(missing_ok=True)
    return removed


def _make_room(room: int) -> None:
    """Remove the entries that were used longest ago, and what killed builds left behind."""
    for entry in entries():
        if entry.kind == "partial":
            stale = time.time() - entry.used > _ABANDONED_AFTER
        else:
            room -= entry.size
            stale = room < 0
        if stale:
            entry.path.unlink(missing_ok=True)


def _checksum(path: Path, pieces: Sequence[Any]) -> bytes:
    digest = xxhash.xxh3_128(path.name.encode())
    for piece in pieces:
        digest.update(piece)
    return digest.digest()
