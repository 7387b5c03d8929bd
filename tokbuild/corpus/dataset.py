"""Sources with `dataset`: on the Hub, in a folder, or saved with `save_to_disk`.

The `datasets` library takes seconds to import, so it is loaded only when text must be read.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokbuild.corpus.document import Document
from tokbuild.corpus.files import File
from tokbuild.corpus.source_section import Source
from tokbuild.corpus.sources import LocalSource, OpenSource
from tokbuild.diagnostics import Key
from tokbuild.formats.hub import TIMEOUT_SECONDS, hub_errors

if TYPE_CHECKING:
    from tokbuild.corpus.parts import Part

_SAVED_MARKS = ("state.json", "dataset_dict.json")


class LocalDataset(LocalSource):
    """Every file in the folder is digested, since its card and its file names define the splits."""

    def __init__(
        self, source: Source, label: str, key: Key, files: Sequence[File], folder: Path
    ) -> None:
        self._folder = folder
        self._is_saved = any((folder / name).is_file() for name in _SAVED_MARKS)
        if self._is_saved:  # `Dataset.map` leaves its results beside the data
            files = [file for file in files if not Path(file.path).match("cache-*.arrow")]
        super().__init__(source, label, key, files)

    def _cut(self, size: int) -> list["Part"]:
        from tokbuild.corpus import dataset_streams
        from tokbuild.corpus.parts import cut_files

        if self._is_saved:
            return cut_files(self._saved_files, self.source, size)
        return dataset_streams.shards(self._stream, self.source, self.label, self._size)

    @cached_property
    def _saved_files(self) -> list[File]:
        """The library would map them into memory, where they count as resident."""
        from tokbuild.corpus import dataset_streams

        paths = dataset_streams.saved_files(self._folder, self.source, self.label)
        return [File.at(path, f"{self.label}/{Path(path).name}") for path in paths]

    @cached_property
    def _stream(self) -> Any:
        from tokbuild.corpus import dataset_streams

        return dataset_streams.load(str(self._folder), self.source, self.label)

    def _content(self) -> Any:
        return self.facts()


class HubDataset(OpenSource):
    def __init__(self, source: Source, repo: str, key: Key, pins: Mapping[str, str]) -> None:
        choices = ", ".join(filter(None, (source.config, source.split)))
        super().__init__(source, f"{repo} ({choices})" if choices else repo, key)
        self._repo = repo
        self._name = f"{repo}@{source.revision}" if source.revision else repo
        self._commit = pins.get(self._name)

    def facts(self) -> dict[str, Any]:
        self._commit = self._commit or self._look_up_commit()
        return {"dataset": self._name, "commit": self._commit}

    def parts(self) -> list["Part"]:
        from tokbuild.corpus import dataset_streams

        shards = dataset_streams.shards(self._stream, self.source, self.label)
        max_bytes = self.source.max_bytes
        return [dataset_streams.ShardHeads(shards, max_bytes)] if max_bytes else shards

    def _first_part(self) -> "Part":
        return self.parts()[0]

    def _sample(self, max_bytes: int) -> list[Document]:
        from tokbuild.corpus.dataset_streams import sample_shards, shards

        return sample_shards(shards(self._stream, self.source, self.label), max_bytes)

    @cached_property
    def _stream(self) -> Any:
        from tokbuild.corpus import dataset_streams

        return dataset_streams.load(self._repo, self.source, self.label, self.facts()["commit"])

    def _look_up_commit(self) -> str:
        from huggingface_hub import HfApi

        repo, revision = self._repo, self.source.revision
        missing = "is no folder, and the Hub has no such data set"
        with hub_errors(repo, revision, missing, (*self.key, "dataset"), (*self.key, "revision")):
            return str(HfApi().dataset_info(repo, revision=revision, timeout=TIMEOUT_SECONDS).sha)
