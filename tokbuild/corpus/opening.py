"""From the sources that a recipe names to sources that can be read."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

from tokbuild.corpus.dataset import HubDataset, LocalDataset
from tokbuild.corpus.files import File, find_files, portable_name
from tokbuild.corpus.formats import format_of
from tokbuild.corpus.opened import LocalSource, OpenSource
from tokbuild.corpus.source import Source
from tokbuild.diagnostics import Diagnostic, Key, TokbuildError, collecting, refuse
from tokbuild.formats.hub import is_hub_id

_PATTERNS_IN_A_LABEL = 3


def open_corpus(
    sources: Sequence[Source],
    root: Path,
    key: str = "corpus",
    pins: Mapping[str, str] = MappingProxyType({}),
    ignore: Collection[Path] = (),
) -> list[OpenSource]:
    """Find the files. Nothing is read yet, and no network is used.

    `pins` has the commit of each Hub data set in the lock. Folders and globs pass over `ignore`.
    """
    opened: list[OpenSource] = []
    faults: list[Diagnostic] = []
    for index, source in enumerate(sources):
        with collecting(faults, (key, index)):
            if source.dataset:
                opened.append(_open_dataset(source, root, (key, index), pins, ignore))
            else:
                opened.append(_open_files(source, root, (key, index), ignore))
    refuse(faults)
    return opened


def check_corpus(
    sources: Sequence[Source], root: Path, key: str = "corpus", ignore: Collection[Path] = ()
) -> list[Diagnostic]:
    """The faults that show without reading any text."""
    faults: list[Diagnostic] = []
    with collecting(faults):
        open_corpus(sources, root, key, ignore=ignore)
    return faults


def open_iterable(texts: Iterable[Any]) -> OpenSource:
    """A string, strings, records or a `datasets` data set, given in Python."""
    from tokbuild.corpus.iterables import IterableSource

    return IterableSource(texts)


def _open_files(source: Source, root: Path, key: Key, ignore: Collection[Path]) -> OpenSource:
    faults: list[Diagnostic] = []
    found: dict[str, File] = {}  # patterns that overlap name a file once
    for index, pattern in enumerate(source.files):
        with collecting(faults, ("files", index)):
            files = find_files(pattern, root, ignore)
            found |= {file.path: file for file in files}
    refuse(faults)
    names = [portable_name(pattern, root) for pattern in source.files[:_PATTERNS_IN_A_LABEL]]
    label = ", ".join(names) + ", ..." * (len(source.files) > len(names))
    files = list(found.values())
    if not any(file.size for file in files):
        raise TokbuildError.of(f"`{label}` is empty", "name files that hold text", ("files",))
    _check_options(source, files)
    return LocalSource(source, label, key, files)


def _check_options(source: Source, files: Sequence[File]) -> None:
    """An option that would go unheeded means that a file is not what its user takes it for."""
    examples = {format_of(file, source): file.name for file in reversed(files)}
    plain = examples.pop("text", None)
    if examples and source.sample_by != "line":
        form, name = next(iter(examples.items()))
        message = f"`sample_by` is for plain text, and `{name}` is read as {form}"
        help = "remove `sample_by`, or set `format: text` to read every file as it stands"
        raise TokbuildError.of(message, help, ("sample_by",))
    if source.column and (name := plain or examples.get("fasta", "")):
        message = f"`column` is for records, and `{name}` has none"
        help = "set `format` if it has, or leave the file out, or give it a source of its own"
        raise TokbuildError.of(message, help, ("column",))


def _open_dataset(
    source: Source, root: Path, key: Key, pins: Mapping[str, str], ignore: Collection[Path]
) -> OpenSource:
    name = str(source.dataset)
    path = root / os.path.expanduser(name)
    if os.path.isdir(path):
        if source.revision:
            message = f"`{name}` is a folder, which has no revisions"
            raise TokbuildError.of(message, "remove `revision`", ("revision",))
        faults: list[Diagnostic] = []
        with collecting(faults, ("dataset",)):
            files = find_files(name, root, ignore)
            return LocalDataset(source, portable_name(name, root), key, files, path.resolve())
        raise TokbuildError(*faults)
    if os.path.exists(path):
        raise TokbuildError.of(f"`{name}` is a file", "give it as `files`", ("dataset",))
    if not is_hub_id(name):
        message = f"`{name}` is neither a folder nor a Hub id"
        raise TokbuildError.of(message, "a path is relative to the recipe's folder", ("dataset",))
    return HubDataset(source, name, key, pins)
