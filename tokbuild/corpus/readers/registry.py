"""The table of corpus formats. A reader's module is imported only when a file needs it."""

from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple


class Reader(NamedTuple):
    """A format. Functions are named as "module:function", within this package."""

    extensions: str  # separated by spaces
    read: str  # (span, source) -> blocks
    cut: str | None = None  # (file, source, size) -> spans; None if files are read from the start
    has_records: bool = False  # so that `column` applies
    is_binary: bool = False  # so that `encoding` does not
    recheck: str | None = None  # a slower `read`, which can tell the line of invalid text


_JSON: Any = {"has_records": True, "recheck": "json_files:read_values"}
_TABLE: Any = {"has_records": True, "is_binary": True}

# By the recipe's `format`.
READERS = {
    "text": Reader("", "plain_text:read", "plain_text:cut"),
    "jsonl": Reader(".jsonl .ndjson .jsonlines", "json_files:read", "spans:cut_lines", **_JSON),
    "json": Reader(".json", "json_files:read", **_JSON),
    "csv": Reader(".csv", "delimited:read_csv", has_records=True),
    "tsv": Reader(".tsv", "delimited:read_tsv", has_records=True),
    "parquet": Reader(".parquet .pq", "parquet:read", "parquet:cut", **_TABLE),
    "arrow": Reader(".arrow .arrows .feather", "arrow:read", **_TABLE),
    "fasta": Reader(".fasta .fa .fas .fna .faa .ffn", "fasta:read", "spans:cut_lines"),
}
PLAIN_TEXT = "text"  # of any other extension; the one format that `sample_by` applies to
BY_EXTENSION = {
    extension: name for name, reader in READERS.items() for extension in reader.extensions.split()
}


@cache
def function(name: str) -> Any:
    return resolve_name(f"{__package__}.{name}")
