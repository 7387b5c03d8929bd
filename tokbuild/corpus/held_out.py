"""Text that is called held out must not be trained on."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import xxhash

from tokbuild.corpus.decoding import kind_of
from tokbuild.corpus.files import File
from tokbuild.corpus.sources import OpenSource
from tokbuild.diagnostics import Diagnostic, refuse

_HEAD_BYTES = 4096  # of text; files that agree this far are compared in full
_SHOWN = 5


class _Column(NamedTuple):
    """One column of a file, or all of its text."""

    source: OpenSource
    file: File
    name: str


def refuse_overlap(corpus: Sequence[OpenSource], evaluation: Sequence[OpenSource]) -> None:
    """Refuse a held-out file that is a training file too, by any path, or a copy of one.

    Only files that share a size or a name are read. So an exact copy is found under any name, and
    under its own name a copy in any format, compression or encoding.
    """
    if not evaluation:
        return
    parallel = [source.parallel for source in evaluation if source.parallel]
    trained, held_out = list(_columns(corpus)), list(_columns([*evaluation, *parallel]))
    pairs = _pairs(trained, held_out, lambda one: [(one.file.path, one.name)])
    if not pairs:
        for keys in (_size_and_stem, _head_digest):
            held_out = [one for _, one in _pairs(trained, held_out, keys)]
            trained = [one for _, one in _pairs(held_out, trained, keys)]
        pairs = _pairs(trained, held_out, _digest)
    refuse(_overlap(*pair, len(pairs)) for pair in pairs[:_SHOWN])


def _columns(sources: Sequence[OpenSource]) -> Iterator[_Column]:
    for source in sources:
        with source.reading():
            files, options, _ = source.selection
        for name in options.column or [""]:
            yield from (_Column(source, file, name) for file in files if file.size)


def _pairs(
    left: Sequence[_Column], right: Sequence[_Column], keys: Callable[[_Column], list[object]]
) -> list[tuple[_Column, _Column]]:
    """Each column of `right` that shares a key with one of `left`, after that one."""
    index = {key: one for one in (left if right else ()) for key in keys(one)}
    found = ((next((index[key] for key in keys(one) if key in index), None), one) for one in right)
    return [(match, one) for match, one in found if match]


def _size_and_stem(column: _Column) -> list[object]:
    name = column.file.name.rpartition("/")[2].lower()
    return [column.file.size, name.removesuffix(kind_of(column.file))]


def _head_digest(column: _Column) -> list[object]:
    return _digest(column, _HEAD_BYTES)


def _digest(column: _Column, limit: int = 1 << 62) -> list[object]:
    """Of its text up to `limit`, if it has any. Without white space, `sample_by` has no effect."""
    from tokbuild.corpus.parts import WholeFile

    options = column.source.selection.source.replace(column=[column.name] if column.name else [])
    digest, left = xxhash.xxh3_128(), limit
    with column.source.reading():
        for block in WholeFile(column.file, options).blocks():
            text = block.data[: block.size].translate(None, b" \t\r\n")[:left]
            digest.update(text)
            if not (left := left - len(text)):
                break
    return [digest.digest()] if left < limit else []


def _overlap(trained: _Column, held_out: _Column, count: int) -> Diagnostic:
    name, other = held_out.file.name, trained.file.name
    message = f"`{name}` is held out, but `{trained.source.label}` trains on it"
    message += f" as `{other}`" * (other != name)
    message += f"; so it is with {count:,} files in all" * (count > _SHOWN)
    help = f"add `exclude: {other}` to that source"
    if len(trained.source.selection.files) == 1 or trained.source.source.dataset:
        help = "hold out other text, such as another file or `split`; or remove `evaluation`"
    return Diagnostic(message, help, held_out.source.key)
