"""From the sources that a recipe names to sources that can be read. Loads no numpy or Arrow."""

import copy
import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from tokbuild.corpus.decoding import format_of, kind_of
from tokbuild.corpus.digests import check_unchanged, digest_files
from tokbuild.corpus.document import Document, text_of
from tokbuild.corpus.files import File, backups_among, each_once, find_files, portable_name
from tokbuild.corpus.globs import Exclusions
from tokbuild.corpus.readers.registry import PLAIN_TEXT, READERS
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import Diagnostic, Key, TokbuildError, collecting, outside_recipe, refuse
from tokbuild.formats.hub import is_hub_id
from tokbuild.system import disk_cache

if TYPE_CHECKING:
    from tokbuild.corpus.parts import Part

_FILES_IN_A_LOCK = 100
_PATTERNS_IN_A_LABEL = 3
_NOT_IN_A_CONTENT_KEY = {"files", "dataset", "revision", "weight", "share", "parallel"}


class Selection(NamedTuple):
    """The files that hold a source's text, and how they are read."""

    files: Sequence[File]
    source: Source  # with the options that a data set's card adds
    passed_over: Mapping[str, int] = {}  # how many files of each kind are left out unasked


class OpenSource(ABC):
    """`label` names it in outputs, and `key` is where the recipe has it."""

    portable = True  # whether another thread or process can read its parts
    _is_limited = False  # whether `max_bytes` is ours rather than the user's

    def __init__(self, source: Source, label: str, key: Key) -> None:
        self.source, self.label, self.key, self.weight = source, label, key, source.weight
        self.files: Sequence[File] = ()  # those on this machine that decide what it holds
        self.passed_over: Mapping[str, int] = {}
        self.unmatched_exclusions: Sequence[str] = ()
        self.parallel: OpenSource | None = None

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What the lock records of its content."""

    @abstractmethod
    def parts(self) -> list["Part"]:
        """All of its text, or the sample that `max_bytes` asks for."""

    @abstractmethod
    def _sample(self, max_bytes: int) -> list[Document]: ...

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.files, self.source, self.passed_over)

    def sampling_note(self) -> str | None:
        """Which files `max_bytes` leaves unread."""
        return None

    def _first_part(self) -> "Part | None":
        return None

    def _content(self) -> Any:
        return self.facts()

    def expect_rereading(self) -> None:
        """Call it before the first pass, if there will be another."""
        return

    def limited(self, max_bytes: int) -> Self:
        """A copy that reads a sample of at most `max_bytes`, or else one document."""
        self.expect_rereading()
        if (self.source.max_bytes or max_bytes + 1) <= max_bytes:
            return self
        limited = copy.copy(self)
        limited.source, limited._is_limited = self.source.replace(max_bytes=max_bytes), True
        for cached in ("content_key", "_sampled"):
            vars(limited).pop(cached, None)
        return limited

    def kinds(self) -> dict[str, int]:
        """How many files of each kind hold its text, the most common first."""
        return dict(Counter(map(kind_of, self.selection.files)).most_common())

    def probe(self) -> None:
        """Read its first block, so that a wrong column or split shows before other work."""
        with self.reading():
            if part := self._first_part():
                next(part.blocks(), None)

    @cached_property
    def content_key(self) -> str | None:
        """Equal keys mean equal documents. None if nothing may be cached."""
        content = disk_cache.size_cap() and self._content()
        # In a data set, an option that is left out may be given by the card.
        is_dataset = bool(self.source.dataset)
        options = self.source.model_dump(exclude=_NOT_IN_A_CONTENT_KEY, exclude_unset=is_dataset)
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
                from tokbuild.corpus.parts import refuse_bad_text

                files, source, _ = self.selection
                refuse_bad_text([file for file in files if not file.is_remote], source)
                raise TokbuildError.of(f"`{self.label}` holds text that is not UTF-8") from error
        except TokbuildError as error:
            for index, fault in enumerate(error.diagnostics):
                if not self.key:  # it is in no recipe
                    error.diagnostics[index] = replace(fault, key=())
                elif fault.key[: len(self.key)] != self.key:
                    error.diagnostics[index] = replace(fault, key=self.key + fault.key)
            raise


class LocalSource(OpenSource):
    """Files on this machine."""

    def __init__(self, source: Source, label: str, key: Key, files: Sequence[File]) -> None:
        super().__init__(source, label, key)
        self.files = files

    def facts(self) -> dict[str, Any]:
        named = list(zip((file.name for file in self.files), self._digests, strict=True))
        listed = dict(named)
        if len(listed) < len(named) or len(named) > _FILES_IN_A_LOCK:
            listed = {f"{self.label} ({len(named)} files)": disk_cache.key_of(named)}
        return {"files": listed}

    def parts(self) -> list["Part"]:
        if self.source.max_bytes:
            return self._sampled
        return self._cut(min(max(self._size >> 8, 4 << 20), 256 << 20))

    def sampling_note(self) -> str | None:
        if not self.source.max_bytes:
            return None
        from tokbuild.corpus.sampling import files_read

        key, files = self.content_key, self.selection.files
        if key and (entry := disk_cache.load("unread", key)):
            unread = entry[0]
        else:
            read = set().union(*map(files_read, self._sampled))
            unread = sum(file.size > 0 and file not in read for file in files)
            if key:
                disk_cache.save("unread", key, unread)
        return f"{unread:,} of its {len(files):,} files are not read" if unread else None

    @cached_property
    def _sampled(self) -> list["Part"]:
        from tokbuild.corpus.sampling import subsample

        return subsample(self._cut, self._size, self.source.max_bytes or 0, self._is_limited)

    @cached_property
    def _size(self) -> int:
        return sum(file.size for file in self.selection.files)

    def _sample(self, max_bytes: int) -> list[Document]:
        from tokbuild.corpus.sampling import sample_parts

        return sample_parts(self._cut, self._size, max_bytes)

    def _first_part(self) -> "Part":
        return self._cut(self._size)[0]

    def _cut(self, size: int) -> list["Part"]:
        from tokbuild.corpus.parts import cut_files

        return cut_files(self.selection.files, self.selection.source, size)

    def _content(self) -> Any:
        forms = list(map(kind_of, self.files))  # which decide the format and compression
        return [self._digests, forms]

    @cached_property
    def _digests(self) -> list[str]:
        return digest_files(self.files, disk_cache.key_of(self.files[0].path, self.label))


def open_corpus(
    sources: Sequence[Source],
    root: Path,
    key: str = "corpus",
    pins: Mapping[str, str] = {},
    ignore: Collection[Path] = (),
) -> list[OpenSource]:
    """Find the files. Nothing is read yet, and no network is used.

    `pins` has the commit of each Hub data set in the lock. Folders and globs pass over `ignore`.
    """
    opened: list[OpenSource] = []
    faults: list[Diagnostic] = []
    parallel = [root / os.path.expanduser(one.parallel) for one in sources if one.parallel]
    ignore = [*ignore, *parallel]
    for index, source in enumerate(sources):
        with collecting(faults, (key, index)):
            if source.dataset:
                opened.append(_open_dataset(source, root, (key, index), pins, ignore))
            else:
                opened.append(_open_files(source, root, (key, index), ignore))
            if source.parallel:
                text = Source(files=[source.parallel], encoding=source.encoding)
                with collecting(faults, place := (key, index, "parallel")):
                    opened[-1].parallel = _open_files(text, root, place, ())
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


def open_path(path: str | Path, **options: Any) -> OpenSource:
    """A file, folder or glob from outside a recipe, with those `options` that suit its files."""
    source = Source(files=[str(path)])
    with outside_recipe("files"):
        opened = _open_files(source, Path(), (), ())
    formats = [format_of(file, source) for file in opened.files]
    suits = {
        "sample_by": PLAIN_TEXT in formats,
        "column": any(READERS[form].has_records for form in formats),
    }
    source = source.replace(**{name: value for name, value in options.items() if suits[name]})
    sizes = [file.size for file in opened.files]
    plain = sum(size for size, form in zip(sizes, formats, strict=True) if form == PLAIN_TEXT)
    if source.sample_by == "document" and sum(sizes) / 2 < plain < sum(sizes):
        source = source.replace(format=PLAIN_TEXT)  # a folder of code, with some JSON or CSV in it
    with outside_recipe("column"), outside_recipe("sample_by"):
        check_options(source, opened.files)
    return LocalSource(source, opened.label, (), opened.files)


def sample_file(path: str | Path, max_bytes: int) -> list[str]:
    """Documents from all over a file, folder or glob in any format. Words are joined up again."""
    documents = open_path(path).sample(max_bytes)
    if not documents:
        raise TokbuildError.of(f"`{path}` holds no text", "name a file that does")
    return list(map(text_of, documents))


def _open_files(source: Source, root: Path, key: Key, ignore: Collection[Path]) -> OpenSource:
    faults: list[Diagnostic] = []
    found: list[File] = []
    backups: set[File] = set()
    exclusions = Exclusions(source.exclude)
    for index, pattern in enumerate(source.files):
        with collecting(faults, ("files", index)):
            files = find_files(pattern, root, ignore, exclusions if source.exclude else None)
            backups |= (left_out := backups_among(files, pattern))
            found += [file for file in files if file not in left_out] if left_out else files
    refuse(faults)
    names = [portable_name(pattern, root) for pattern in source.files[:_PATTERNS_IN_A_LABEL]]
    label = ", ".join(names) + ", ..." * (len(source.files) > len(names))
    files = each_once(found)
    if not files:
        message = f"`{label}` has only files that are excluded, or backups"
        raise TokbuildError.of(message, "name files that hold text", ("files",))
    if not any(file.size for file in files):
        raise TokbuildError.of(f"`{label}` is empty", "name files that hold text", ("files",))
    check_options(source, files)
    opened = LocalSource(source, label, key, files)
    opened.unmatched_exclusions = exclusions.unmatched(root)
    if backups and (count := len(backups.difference(files))):
        opened.passed_over = {"backup" + "s" * (count > 1): count}
    return opened


def check_options(source: Source, files: Sequence[File]) -> None:
    """An option that would be ignored means that a file is not what its user takes it for."""
    if source.sample_by == "line" and not source.column:
        return
    examples = {format_of(file, source): file.name for file in reversed(files)}
    form = next((form for form in examples if form != PLAIN_TEXT), None)
    if form and source.sample_by != "line":
        message = f"`sample_by` is for plain text, and `{examples[form]}` is read as {form}"
        help = "remove `sample_by`, or set `format: text` to read every file as it stands"
        raise TokbuildError.of(message, help, ("sample_by",))
    without_records = [name for form, name in examples.items() if not READERS[form].has_records]
    if source.column and without_records:
        message = f"`column` is for records, and `{without_records[0]}` has none"
        help = "set `format` if it has, or leave the file out, or give it a source of its own"
        raise TokbuildError.of(message, help, ("column",))


def _open_dataset(
    source: Source, root: Path, key: Key, pins: Mapping[str, str], ignore: Collection[Path]
) -> OpenSource:
    from tokbuild.corpus.dataset import HubDataset, LocalDataset

    name = str(source.dataset)
    path = root / os.path.expanduser(name)
    if os.path.isdir(path):
        if source.revision:
            message = f"`{name}` is a folder, which has no revisions"
            raise TokbuildError.of(message, "remove `revision`", ("revision",))
        faults: list[Diagnostic] = []
        with collecting(faults, ("dataset",)):
            files = find_files(name, root, ignore)
            return LocalDataset(source, portable_name(name, root), key, files)
        raise TokbuildError(*faults)
    if os.path.exists(path):
        raise TokbuildError.of(f"`{name}` is a file", "give it as `files`", ("dataset",))
    if not is_hub_id(name):
        message = f"`{name}` is neither a folder nor a Hub id"
        raise TokbuildError.of(message, "a path is relative to the recipe's folder", ("dataset",))
    return HubDataset(source, name, key, pins)
