"""Sources with `dataset`, on the Hub or in a folder. Their files are read as under `files`."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokbuild.corpus.dataset_layout import Repository, is_saved, of_main_format
from tokbuild.corpus.decoding import format_of, kind_of, open_raw, unreadable
from tokbuild.corpus.document import Document
from tokbuild.corpus.files import File
from tokbuild.corpus.globs import Exclusions
from tokbuild.corpus.readers.registry import PLAIN_TEXT
from tokbuild.corpus.source_section import Source
from tokbuild.corpus.sources import LocalSource, OpenSource, Selection, check_options
from tokbuild.diagnostics import Key, TokbuildError
from tokbuild.formats.hub import TIMEOUT_SECONDS, hub_errors, with_retries
from tokbuild.system import disk_cache

if TYPE_CHECKING:
    from tokbuild.corpus.parts import Part


class LocalDataset(LocalSource):
    """Every file in the folder is digested, since its card and its file names define the splits."""

    def __init__(self, source: Source, label: str, key: Key, files: Sequence[File]) -> None:
        prefix = "" if label == "." else f"{label}/"
        self._by_name = {file.name.removeprefix(prefix): file for file in files}
        if is_saved(self._by_name):  # `Dataset.map` leaves its results beside the data
            files = [file for file in files if not Path(file.path).match("cache-*.arrow")]
        super().__init__(source, label, key, files)

    @cached_property
    def selection(self) -> Selection:
        files = self._by_name
        return _select(Repository(self.label, files, lambda name: _read(files[name])), self)

    def _content(self) -> Any:
        return self.facts()


class HubDataset(OpenSource):
    """Nothing but the files of one commit is ever asked for."""

    def __init__(self, source: Source, repo: str, key: Key, pins: Mapping[str, str]) -> None:
        choices = (source.config, source.data_dir, *source.data_files[:1], source.split)
        chosen = ", ".join(filter(None, choices))
        super().__init__(source, f"{repo} ({chosen})" if chosen else repo, key)
        self._repo = repo
        self._name = f"{repo}@{source.revision}" if source.revision else repo
        self._commit = pins.get(self._name)

    def facts(self) -> dict[str, Any]:
        self._commit = self._commit or self._look_up_commit()
        return {"dataset": self._name, "commit": self._commit}

    @cached_property
    def selection(self) -> Selection:
        """Cached, so that a build whose counts are cached needs no network."""
        # It holds URLs, and the token must go to no other server than the one in use.
        key = self.content_key and disk_cache.key_of(self.content_key, os.getenv("HF_ENDPOINT"))
        if key and (entry := disk_cache.load("listing", key)):
            listed, options, passed_over = entry[0]
            return Selection(list(map(_file, listed)), self.source.replace(**options), passed_over)
        files = self._list_files()
        chosen = _select(Repository(self.label, files, lambda name: _read(files[name])), self)
        if key:
            options = chosen.source.model_dump(exclude_unset=True)
            disk_cache.save("listing", key, [chosen.files, options, chosen.passed_over])
        return chosen

    def parts(self) -> list["Part"]:
        from tokbuild.corpus.shard_sampling import ShardHeads

        max_bytes = self.source.max_bytes
        return [ShardHeads(self._shards(), max_bytes)] if max_bytes else self._shards()

    def sampling_note(self) -> str | None:
        from tokbuild.corpus.shard_sampling import SHARDS_FOR_TRAINING as READ

        if not self.source.max_bytes or (count := len(self.selection.files)) <= READ:
            return None
        return f"{count - READ:,} of its {count:,} files are read only if the others are short"

    def _sample(self, max_bytes: int) -> list[Document]:
        from tokbuild.corpus.shard_sampling import sample_shards

        return sample_shards(self._shards(), max_bytes)

    def _first_part(self) -> "Part":
        return self.parts()[0]

    def _shards(self) -> list["Part"]:
        from tokbuild.corpus.parts import WholeFile

        files, source, _ = self.selection
        return [WholeFile(file, source) for file in files]

    def _look_up_commit(self) -> str:
        from huggingface_hub import HfApi

        repo, revision = self._repo, self.source.revision
        with self._hub_errors(revision, self.key):
            found = with_retries(
                lambda: HfApi().dataset_info(repo, revision=revision, timeout=TIMEOUT_SECONDS)
            )
        return str(found.sha)

    def _list_files(self) -> dict[str, File]:
        from huggingface_hub import HfApi, RepoFile, hf_hub_url

        repo, commit = self._repo, self.facts()["commit"]
        at: dict[str, Any] = {"repo_type": "dataset", "revision": commit}
        with self._hub_errors(commit, ()):
            entries = list(HfApi().list_repo_tree(repo, recursive=True, **at))
        return {
            one.path: File(hf_hub_url(repo, one.path, **at), f"{repo}/{one.path}", one.size)
            for one in entries
            if isinstance(one, RepoFile)
        }

    def _hub_errors(self, revision: str | None, key: Key) -> AbstractContextManager[None]:
        missing = "is no folder, and the Hub has no such data set"
        return hub_errors(self._repo, revision, missing, (*key, "dataset"), (*key, "revision"))


def _select(repository: Repository, opened: OpenSource) -> Selection:
    matched, source = repository.split_files(opened.source)
    is_excluded = Exclusions(source.exclude)
    matched = [
        file
        for stored in matched
        if not is_excluded(stored.path, stored.name)
        for file in _unzipped(stored)
        if not is_excluded(file.path, file.name)
    ]
    if not matched:
        message = f"`{opened.label}` has no files left"
        raise TokbuildError.of(message, "check `exclude`", ("exclude",))
    is_named = source.data_files or source.format
    files = matched if is_named else of_main_format(matched, opened.label)
    is_plain = all(format_of(file, source) == PLAIN_TEXT for file in files)
    if is_plain and source.column == ["text"]:  # as `datasets` calls a text file's lines
        source = source.replace(column=[])
    check_options(source, files)
    others = Counter(map(kind_of, matched)) - Counter(map(kind_of, files))
    return Selection(files, source, dict(others))


def _unzipped(file: File) -> Iterator[File]:
    """A zip archive's files, which `datasets` reads too; any other file as it is."""
    import zipfile

    if kind_of(file) != ".zip":
        yield file
        return
    try:
        with open_raw(file) as stream:
            members = zipfile.ZipFile(stream).infolist()
    except (OSError, zipfile.BadZipFile) as error:
        raise unreadable(file, error) from error
    for member in sorted(members, key=lambda member: member.filename):
        name = member.filename
        if member.flag_bits & 1:
            raise TokbuildError.of(f"`{file.name}` is encrypted", "unpack it, and use `files`")
        is_hidden = any(part.startswith((".", "__")) for part in name.split("/"))
        if not member.is_dir() and not is_hidden:
            yield File(f"{file.path}/{name}", f"{file.name}/{name}", member.file_size, archive=file)


def _read(file: File) -> bytes:
    try:
        with open_raw(file) as stream:
            return bytes(stream.read())
    except OSError as error:
        raise unreadable(file, error) from error


def _file(listed: Sequence[Any]) -> File:
    """From its form in JSON."""
    path, name, size, _, archive = listed
    return File(path, name, size, archive=archive and _file(archive))
