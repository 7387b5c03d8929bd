"""A corpus that is given in Python, and may be readable only once."""

import os
import pickle
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from tokbuild.corpus.block import Block
from tokbuild.corpus.document import Document
from tokbuild.corpus.parts import Part
from tokbuild.corpus.readers.columns import choose_columns, columns_in
from tokbuild.corpus.readers.records import read_records
from tokbuild.corpus.sampling import SAMPLE_WHOLE_UP_TO, sample_blocks, subsample
from tokbuild.corpus.source_section import Source
from tokbuild.corpus.sources import OpenSource
from tokbuild.corpus.word_lists import apply_lists
from tokbuild.diagnostics import Location, TokbuildError
from tokbuild.system.atomic_files import disk_errors

_LABEL = "the corpus given in Python"
_BATCH_ROWS = 1000
_LISTS_HELP = (
    'pass each text as a string, or its words as {"text": words}, each with any space before it'
)


class IterableSource(OpenSource):
    """It is its own single part, and keeps every n-th document as it is read, for the sample."""

    portable = False  # a generator may hold a database cursor, which is tied to its thread
    size = 0

    def __init__(self, texts: Iterable[Any]) -> None:
        is_iterable = isinstance(texts, Iterable) or hasattr(texts, "__getitem__")
        if isinstance(texts, os.PathLike | bytes) or not is_iterable:
            message = f"`corpus=` takes strings or a data set, not {type(texts).__name__}"
            raise TokbuildError.of(message, "name files in the recipe's `corpus`")
        super().__init__(Source.model_construct(), _LABEL, ())
        self._texts = [texts] if isinstance(texts, str) else texts
        self._kept: list[Block] | None = None
        self._spool: IO[bytes] | None = None
        self._whole = self  # of which `limited` makes samples
        self.lists_are_ambiguous = False

    def facts(self) -> dict[str, Any]:
        return {}

    def parts(self) -> list[Part]:
        if max_bytes := self.source.max_bytes:
            return subsample(lambda size: [self._whole], 0, max_bytes, at_least_one=True)
        return [self]

    def expect_rereading(self) -> None:
        """A list can be read again. Anything else may give other texts, or none, so it is saved."""
        if self._kept is None and not self._spool and not isinstance(self._texts, Sequence):
            self._spool = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._spool.close)

    def blocks(self) -> Iterator[Block]:
        if self._kept is None:
            return self._first_pass()
        if self._spool:
            return _unspooled(self._spool)
        assert isinstance(self._texts, Sequence), "`expect_rereading` was not called"
        return self._read()

    def _first_pass(self) -> Iterator[Block]:
        self._kept = []
        seen, stride, size = 0, 1, 0
        for block in self._read():
            if self._spool:
                with disk_errors("write", Path(tempfile.gettempdir())):
                    pickle.dump(block, self._spool)
                    self._spool.flush()
            count = len(block.lengths())
            wanted = np.arange(seen, seen + count) % stride == 0
            if wanted.any():
                self._kept.append(block if stride == 1 else block.keep(wanted))
                size += self._kept[-1].size
            seen += count
            if size > SAMPLE_WHOLE_UP_TO and seen > stride:
                self._kept = list(_every_other(self._kept))
                stride, size = 2 * stride, sum(kept.size for kept in self._kept)
            yield block

    def _sample(self, max_bytes: int) -> list[Document]:
        if self._kept is None:
            for _ in self.blocks():
                pass
        return sample_blocks(self._kept or [], max_bytes)

    def _read(self) -> Iterator[Block]:
        texts: Any = self._texts
        if datasets := sys.modules.get("datasets"):
            from tokbuild.corpus.dataset_layout import choose_split
            from tokbuild.corpus.readers.arrow_batches import read_tables

            if isinstance(texts, datasets.DatasetDict | datasets.IterableDatasetDict):
                texts = choose_split(texts, None, _LABEL)
            is_table = isinstance(texts, datasets.Dataset | datasets.IterableDataset)
            # A transform is a kind of format, and would be lost by asking for Arrow.
            if is_table and getattr(texts, "format", {}).get("type") != "custom":
                batches = texts.with_format("arrow").iter(_BATCH_ROWS)
                return apply_lists(read_tables(batches, self.source, _LABEL), None, _LISTS_HELP)
        if isinstance(texts, Mapping) or hasattr(texts, "columns"):
            message = f"iterating over a {type(texts).__name__} gives its keys, not its texts"
            raise TokbuildError.of(message, 'pass one column, such as `data["text"]`')
        items = iter(texts)
        first = next(items, "")
        is_record = isinstance(first, Mapping)
        columns = choose_columns([], list(columns_in(first)), _LABEL) if is_record else [()]
        numbered = self._unbatched(enumerate(chain([first], items), 1))
        return read_records(numbered, columns, False, lambda number: Location(f"item {number}"))

    def _unbatched(self, items: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        """The library's trainers take a list as a batch of texts."""
        for number, item in items:
            if not isinstance(item, list | tuple):
                yield number, item
            elif self.lists_are_ambiguous:
                raise TokbuildError.of(
                    f"item {number} is a list, which may be a batch of texts or one text's words; "
                    "this pipeline puts a space before a text but not before a word",
                    'flatten batches with `itertools.chain`, or pass words as {"text": words}',
                )
            else:
                yield from ((number, text) for text in item)


def _unspooled(spool: IO[bytes]) -> Iterator[Block]:
    end = spool.seek(0, os.SEEK_END)
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)


def _every_other(blocks: list[Block]) -> Iterator[Block]:
    seen = 0
    for block in blocks:
        count = len(block.lengths())
        if (kept := block.keep(np.arange(seen, seen + count) % 2 == 0)).size:
            yield kept
        seen += count
