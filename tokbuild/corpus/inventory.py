"""What a source holds, for a build's report and for `check --sources`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from tokbuild import progress
from tokbuild.corpus.decoding import compression_of, extension_of
from tokbuild.corpus.document import Document
from tokbuild.corpus.readers.registry import PLAIN_TEXT
from tokbuild.corpus.sources import OpenSource
from tokbuild.diagnostics import Diagnostic, Severity, TokbuildError

if TYPE_CHECKING:
    from tokbuild.corpus.parts import Part

_KINDS_LISTED = 8
_DOCUMENTS_SHOWN = 3
_CHARACTERS_SHOWN = 200
_CODE = {
    ".c", ".cc", ".cpp", ".cs", ".css", ".cu", ".dart", ".go", ".h", ".hpp", ".hs", ".html",
    ".java", ".jl", ".js", ".jsx", ".kt", ".lua", ".php", ".py", ".r", ".rb", ".rs", ".scala",
    ".sh", ".sql", ".swift", ".ts", ".tsx", ".yaml", ".yml", ".zig",
}  # fmt: skip


@dataclass(frozen=True)
class Inventory:
    key: str
    label: str
    files: dict[str, int]  # by kind
    documents: int | None  # None for all of a data set on the Hub, which would be downloaded
    bytes: int | None
    first_documents: list[Document]


def take_inventory(source: OpenSource) -> Inventory:
    """Read the source as a build would, so that it shows the same faults."""
    from concurrent.futures import ThreadPoolExecutor

    from tokbuild.system.threads import thread_count

    documents = size = None
    with source.reading():
        parts = source.parts()
        blocks = (block for part in parts for block in part.blocks())
        texts = (document for block in blocks for document in block.documents())
        first = [text[:_CHARACTERS_SHOWN] for text in islice(texts, _DOCUMENTS_SHOWN)]
        if not first:
            raise TokbuildError.of(f"`{source.label}` holds no text", "give a source that has some")
        if source.files or source.source.max_bytes:
            total = sum(part.size for part in parts) or None
            with (
                progress.stage(f"Reading {source.label}", total) as advance,
                ThreadPoolExecutor(thread_count(None)) as pool,
            ):
                documents = size = 0
                for part, (count, length) in zip(parts, pool.map(_measure, parts), strict=True):
                    documents, size = documents + count, size + length
                    advance(part.size)
        key = ".".join(map(str, source.key))
        return Inventory(key, source.label, source.kinds(), documents, size, first)


def _measure(part: "Part") -> tuple[int, int]:
    documents = size = 0
    for block in part.blocks():
        str(memoryview(block.data)[: block.size], "utf-8")
        lengths = block.lengths()
        documents, size = documents + len(lengths), size + int(lengths.sum())
    return documents, size


def list_kinds(files: Mapping[str, int]) -> str:
    """{".txt": 2, ".gz": 1} -> "2 .txt, 1 .gz" """
    counts = list(files.items())
    shown = [f"{count:,} {kind}" for kind, count in counts[:_KINDS_LISTED]]
    others = sum(count for _, count in counts[_KINDS_LISTED:])
    return ", ".join(shown + [f"{others:,} of other kinds"] * bool(others))


def source_notes(sources: Sequence[OpenSource], with_sampling: bool = True) -> list[Diagnostic]:
    """What was left out, or read in a way that its user may not mean. Sampling reads text."""
    notes = []
    for source in sources:
        with source.reading():
            notes += [
                Diagnostic(f"`{source.label}`: {message}", help, source.key, severity=severity)
                for severity, message, help in _findings(source, with_sampling)
            ]
    return notes


def _findings(source: OpenSource, with_sampling: bool) -> list[tuple[Severity, str, str]]:
    files, options, passed_over = source.selection
    found: list[tuple[Severity, str, str]] = []
    if passed_over:
        key = "data_files" if options.dataset else "files"
        found.append(("note", f"passed over {list_kinds(passed_over)}", f"`{key}` can name them"))
    for name in source.unmatched_exclusions:
        help = "check the name; it is harmless if only other clones have that file"
        found.append(("warning", f"`exclude` names `{name}`, which is not among its files", help))
    if with_sampling and source.key[:1] == ("corpus",) and (note := source.sampling_note()):
        help = "give files that must all count, such as languages, a source each"
        found.append(("note", f"with `max_bytes`, {note}", help))
    if not options.spells_out("sample_by") and options.format in (None, PLAIN_TEXT):
        code = sum(file.size for file in files if extension_of(file) in _CODE)
        if code > sum(file.size for file in files) / 4:
            message = "code is read line by line, so no token with a line break is learned"
            help = "set `sample_by: document`; or `sample_by: line`, if that is what you mean"
            found.append(("warning", message, help))
    paths = {file.path for file in files}
    for file in files:
        plain = file.path.rpartition(".")[0]
        if plain in paths and compression_of(file):
            message = f"both `{file.name}` and its uncompressed namesake are read"
            found.append(("warning", message, f"if it is a copy, add `exclude: {file.name}`"))
            break
    return found
