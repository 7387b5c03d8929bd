"""FASTA: each sequence is a document, without its header and white space."""

import re
from collections.abc import Iterator

from tokbuild.corpus.block import Block
from tokbuild.corpus.readers.spans import Span, read_chunks, with_lf
from tokbuild.corpus.source_section import Source
from tokbuild.diagnostics import TokbuildError


def read(span: Span, source: Source) -> Iterator[Block]:
    for chunk in read_chunks(span, source, (b"\n>", b"\r>")):
        text = with_lf(chunk).lstrip()
        if text and not text.startswith((b">", b";")):
            message = f"`{span.file.name}` does not start with a `>` header, as FASTA does"
            help = "set `format: text` if each line is a sequence"
            raise TokbuildError.of(message, help, location=span.file.location(1))
        sequences = re.split(rb"\n>[^\n]*", re.sub(rb"\n;[^\n]*", b"", b"\n" + text))
        yield Block.of_bytes([sequence.translate(None, b" \t\n") for sequence in sequences])
