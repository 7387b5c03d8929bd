"""The table of export formats. `tokbuild export --help` reads it, so it imports no format."""

from typing import NamedTuple


class ExportFormat(NamedTuple):
    writes: str  # what `--out` names, for the help
    converter: str  # a function of the tokenizer and of `--out` that returns a `Conversion`


EXPORT_FORMATS = {
    "tiktoken": ExportFormat("a rank file", "tokbuild.formats.export.rank_file:convert"),
    "vocab-merges": ExportFormat("a folder", "tokbuild.formats.export.vocab_merges:convert"),
}
