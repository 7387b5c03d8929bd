"""A source that has been found. It tells what it is without loading numpy or Arrow."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tokbuild.corpus.digests import check_unchanged, digest_files
from tokbuild.corpus.document import Document
from tokbuild.corpus.files import File
from tokbuild.corpus.formats import format_of, unpacker_of
from tokbuild.corpus.source import Source
from tokbuild.diagnostics import Key, TokbuildError
from tokbuild.system import disk_cache

if TYPE_CHECKING:
    from tokbuild.corpus.parts import Part

_FILES_IN_A_LOCK = 100


class OpenSource(ABC):
    """`label` names it in outputs, and `key` is where the recipe has it."""

    portable = True  # whether another thread or process can read its parts

    def __init__(self, source: Source, label: str, key: Key) -> None:
        self.source, self.label, self.key, self.weight = source, label, key, source.weight
        self.files: Sequence[File] = ()

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What the lock records of its content."""

    @abstractmethod
    def parts(self) -> list["Part"]:
        """All of its text, or the sample that `max_bytes` asks for."""

    @abstractmethod
    def _sample(self, max_bytes: int) -> list[Document]: ...

    def _first_part(self) -> "Part | None":
        return None

    def _content(self) -> Any:
        return self.facts()

    def probe(self) -> None:
        """Read its first block, so that a wrong column or split shows before other work."""
        with self.reading():
            if part := self._first_part():
                next(part.blocks(), None)

    @cached_property
    def content_key(self) -> str | None:
        """Equal keys mean equal documents. None if nothing may be cached."""
        content = disk_cache.size_cap() and self._content()
        options = self.source.model_dump(exclude={"files", "dataset", "revision", "weight"})
        return disk_cache.key_of(disk_cache.code_digest(), content, options) if content else None

    def sample(self, max_bytes: int) -> list[Document]:
        """Repeatable, and spread over the whole source, whatever its own `max_bytes`."""
        with self.reading():
            key = self.content_key and disk_cache.key_of(self.content_key, max_bytes)
            if key and (entry := disk_cache.load("sample", key)):
                return list(entry[0])
            documents = self._sample(max_bytes)
            check_unchanged(self.files)
        if key:
            disk_cache.save("sample", key, documents)
        return documents

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Tie a failure to this source, and find the place of text that is not UTF-8."""
        try:
            try:
                yield
            except UnicodeError as error:
                self._refuse_bad_text()
                raise TokbuildError.of(f"`{self.label}` holds text that is not UTF-8") from error
        except TokbuildError as error:
            for index, fault in enumerate(error.diagnostics):
                if fault.key[: len(self.key)] != self.key:
                    error.diagnostics[index] = replace(fault, key=self.key + fault.key)
            raise

    def _refuse_bad_text(self) -> None:
        return None


class LocalSource(OpenSource):
    """Files on this machine."""

    def __init__(self, source: Source, label: str, key: Key, files: Sequence[File]) -> None:
        super().__init__(source, label, key)
        self.files = files
        self._size = sum(file.size for file in files)

    def facts(self) -> dict[str, Any]:
        named = [
            (file.name, digest) for file, digest in zip(self.files, self._digests, strict=True)
        ]
        listed = dict(named)
        if len(listed) < len(named) or len(named) > _FILES_IN_A_LOCK:
            listed = {f"{self.label} ({len(named)} files)": disk_cache.key_of(named)}
        return {"files": listed}

    def parts(self) -> list["Part"]:
        from tokbuild.corpus.sampling import thin

        size = self._size
        if self.source.max_bytes:
            return thin(self._cut, size, self.source.max_bytes)
        return self._cut(min(max(size >> 8, 4 << 20), 256 << 20))

    def _sample(self, max_bytes: int) -> list[Document]:
        from tokbuild.corpus.sampling import sample_parts

        return sample_parts(self._cut, self._size, max_bytes)

    def _first_part(self) -> "Part":
        return self._cut(self._size)[0]

    def _cut(self, size: int) -> list["Part"]:
        from tokbuild.corpus.parts import cut_files

        return cut_files(self.files, self.source, size)

    def _content(self) -> Any:
        forms = [(format_of(file, self.source), unpacker_of(file)) for file in self.files]
        return [self._digests, forms]

    def _refuse_bad_text(self) -> None:
        from tokbuild.corpus.parts import refuse_bad_text

        refuse_bad_text(self.files, self.source)

    @cached_property
    def _digests(self) -> list[str]:
        return digest_files(self.files, disk_cache.key_of(self.files[0].path, self.label))
