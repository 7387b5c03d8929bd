"""The sources as a lock records them: the same in every clone, whatever git does to line ends."""

import hashlib
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from tokbuild.corpus.files import File
from tokbuild.corpus.sources import LocalSource, OpenSource
from tokbuild.recipe.job import Job
from tokbuild.system import disk_cache
from tokbuild.system.atomic_files import disk_errors, file_digest, with_lf

_SNIFFED = 8000  # git takes a file with a NUL among its first bytes for binary
_MOST_CONVERTED = 512 << 20  # more is in Git LFS or outside git, where line ends never change


def locked_sources(job: Job) -> dict[str, str]:
    """`job.sources`, with the digest of a CRLF file replaced by that of the same file with LF."""
    sources, as_lf = job.corpus + job.evaluation, dict[str, str]()
    for source in [*sources, *(source.parallel for source in sources if source.parallel)]:
        as_lf |= _digests_as_lf(source)
    for path in filter(_has_crlf, job.named_paths.values()):
        as_lf[file_digest(path)] = hashlib.sha256(with_lf(path)).hexdigest()
    found = {name: as_lf.get(digest, digest) for name, digest in job.sources.items()}
    # With /data/en/train and /data/el/train, the name train/1.txt does not say whose file it is.
    uses = Counter(source.label for source in sources)
    for source in sources:
        if uses[source.label] > 1 and (names := source.facts().get("files")):
            found[f"file names of {'.'.join(map(str, source.key))}"] = disk_cache.key_of(*names)
    return found


def compare_sources(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """Each name whose digest differs, and whether it is "new", "gone" or "different"."""
    return {
        name: "new" if name not in old else "gone" if name not in new else "different"
        for name in {**new, **old}
        if old.get(name) != new.get(name)
    }


def _digests_as_lf(source: OpenSource) -> dict[str, str]:
    """From each digest of the source to that of a copy with LF line ends."""
    digests = source.facts().get("files")
    crlf = [file for file in source.files if _has_crlf(file.path)] if digests else []
    if not (digests and 0 < sum(file.size for file in crlf) <= _MOST_CONVERTED):
        return {}
    key = disk_cache.key_of(disk_cache.code_digest(), digests)
    if cached := disk_cache.load("digests", key):
        return dict(cached[0])
    with tempfile.TemporaryDirectory() as folder, disk_errors("write", Path(folder)):
        copies = {}
        for number, file in enumerate(crlf):
            (path := Path(folder, str(number))).write_bytes(with_lf(file.path))
            copies[file] = File.at(str(path), file.name)
        files = [copies.get(file, file) for file in source.files]
        copied = LocalSource(source.source, source.label, source.key, files).facts()["files"]
    as_lf = {digest: copied[name] for name, digest in digests.items()}
    disk_cache.save("digests", key, as_lf)
    return as_lf


def _has_crlf(path: str | Path) -> bool:
    """Whether it is a text file whose first line ends in CRLF."""
    with disk_errors("read", Path(path)), open(path, "rb") as file:
        line = file.readline(1 << 20)
    return line.endswith(b"\r\n") and b"\0" not in line[:_SNIFFED]
