"""Documents as files, in every format and compression, written by the formats' own libraries."""

import bz2
import csv
import gzip
import io
import json
import lzma
import sys

import pyarrow as pa
import pyarrow.parquet as pq

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Each has a checksum.
PACKERS = {
    "gz": gzip.compress,
    "bz2": lambda data: bz2.compress(data, 1),
    "XZ": lambda data: lzma.compress(data, preset=0),
    "zst": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
}


def saved(rows, suffix):
    """`rows` as a file of that format: {name: content}."""
    return {f"a.{suffix}": content_of(rows, suffix)}


def content_of(rows, suffix):
    if suffix in _RECORD_TEMPLATES:
        texts = (row["text"] for row in rows)
        template = _RECORD_TEMPLATES[suffix]
        return "".join(template.format(one, "@" * len(one)) for one in texts).encode()
    if suffix == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows).encode()
    if suffix == "json":
        return json.dumps(rows, indent=1, ensure_ascii=False).encode()
    if suffix in ("csv", "tsv"):
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), delimiter="," if suffix == "csv" else "\t")
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue().encode()
    table = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows)
    sink = io.BytesIO()
    if suffix == "parquet":
        pq.write_table(table, sink, row_group_size=150)
    else:
        start = pa.ipc.new_stream if suffix == "arrow" else pa.ipc.new_file
        with start(sink, table.schema) as writer:
            writer.write_table(table, 150)
    return sink.getvalue()


def documents_of(source):
    with source.reading():
        blocks = (block for part in source.parts() for block in part.blocks())
        return [document for block in blocks for document in block.documents()]


_RECORD_TEMPLATES = {"txt": "{0}\n", "fa": ">name\n{0}\n", "fq": "@name\n{0}\n+\n{1}\n"}
