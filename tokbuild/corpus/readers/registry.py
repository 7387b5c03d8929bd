"""The table of corpus formats. A reader's module is imported only when a file needs it."""

from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple


class Reader(NamedTuple):
    """A format. Functions are named as "module:function", within this package."""

    extensions: str  # separated by spaces
    read: str  # (span, source) -> blocks
    cut: str | None = None  # (file, source, size) -> spans; None if files are read from the start
    signature: bytes | None = None  # a regex for a start that is plainly this format's
    has_records: bool = False  # so that `column` applies
    is_binary: bool = False  # so that `encoding` does not
    recheck: str | None = None  # a slower `read`, which can tell the line of invalid text

    @property
    def module(self) -> str:
        return self.read.partition(":")[0]


def _header_with_text(delimiter: bytes) -> bytes:
    """Several bare names, one of them `text`, above a row with that delimiter."""
    names = rb'(?=.*D)(?:"?\w*+"?D){0,99}"?(?i:text)"?(?:D"?\w*+"?)*+\r?\n.*D'
    return names.replace(b"D", delimiter)


_KEY = rb'"[^"\n]*+"\s*+:'
_JSONL = rb"\s*+(?:\{[ \t]*+" + _KEY + rb"(?:.*\}[ \t\r]*+\n\s*+|.*+\Z))++(?:\{.*)?\Z"
_JSON = rb"\s*+(?:\[\s*+\{\s*+" + _KEY + rb"|\{\r?\n\s*+" + _KEY + rb'|\[\s*+"[^"\n]*+",\s*+")'
_CSV, _TSV = _header_with_text(b"[,;]"), _header_with_text(b"\t")
_SEQUENCE = rb"(?:[A-Z*-]|[acgtun])++(?:\r?\n|\r?\Z)"
_FASTA = rb"\s*+(?:>\S.*+\n(?=\S{4})(?:" + _SEQUENCE + rb")++){1,3}+(?:[\r\n>]|\Z)"
_FASTQ = rb"\s*+@.*+\n[A-Za-z.]++(?:\r?\n\+.*+\n|(?<=[ACGTUN]{999})\Z)"
_ARROW = rb"ARROW1\0\0|\xff{4}"

_RECORDS: Any = {"has_records": True}
_TABLE: Any = _RECORDS | {"is_binary": True}
_VALUES: Any = _RECORDS | {"recheck": "json_files:read_values"}
_LINES = "spans:cut_lines"

# By the recipe's `format`.
READERS = {
    "text": Reader("", "plain_text:read", "plain_text:cut"),
    "jsonl": Reader(".jsonl .ndjson .jsonlines", "json_files:read", _LINES, _JSONL, **_VALUES),
    "json": Reader(".json", "json_files:read", None, _JSON, **_VALUES),
    "csv": Reader(".csv", "delimited:read_csv", None, _CSV, **_RECORDS),
    "tsv": Reader(".tsv", "delimited:read_tsv", None, _TSV, **_RECORDS),
    "parquet": Reader(".parquet .pq .parq", "parquet:read", "parquet:cut", b"PAR1\x15", **_TABLE),
    "arrow": Reader(".arrow .arrows .feather", "arrow:read", None, _ARROW, **_TABLE),
    "fasta": Reader(".fasta .fa .fas .fna .faa .ffn .frn .fsa", "fasta:read", _LINES, _FASTA),
    "fastq": Reader(".fastq .fq", "fastq:read", None, _FASTQ),
}
PLAIN_TEXT = "text"  # of any other extension; the one format that `sample_by` applies to
BY_EXTENSION = {
    extension: name for name, reader in READERS.items() for extension in reader.extensions.split()
}


@cache
def function(name: str) -> Any:
    return resolve_name(f"{__package__}.{name}")
