"""Arrow IPC files and streams."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from tokbuild.corpus.block import Block
from tokbuild.corpus.readers.arrow_batches import open_seekable, read_tables
from tokbuild.corpus.readers.spans import Span
from tokbuild.corpus.source_section import Source


def read(span: Span, source: Source) -> Iterator[Block]:
    with open_seekable(span.file) as stream:
        if stream.read_at(6, 0) == b"ARROW1":
            reader = pa.ipc.open_file(stream)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            stream.seek(0)
            batches = pa.ipc.open_stream(stream)
        yield from read_tables(map(_validated, batches), source, span.file.name)


def _validated(batch: Any) -> Any:
    """Arrow takes a file's offsets on trust, and damaged ones would crash it or the kernel."""
    batch.validate(full=True)
    return batch
