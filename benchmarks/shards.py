"""Gigabytes of source code as .jsonl.zst shards, beside gigabpe on the same text as plain files.

`shards.py build FOLDER [PACKAGE...]` makes both from Debian 12 packages, with no file repeated, and
`shards.py time FOLDER` trains 128,000 tokens on them.
"""

import io
import json
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow
import xxhash
from corpora import members
from run import TRAIN, Bench, parse_arguments
from timing import alternate, print_table

PACKAGES = """linux-source-6.1 gcc-12-source binutils-source gdb-source glibc-source
    openjdk-17-source golang-1.19-src rust-src newlib-source linux-source-6.12 gcc-11-source"""
SHARD_BYTES = 64 << 20


def files_in(package: str) -> Iterator[bytes]:
    """Those of the package itself, and of the archives that it holds."""
    for name, data in members([package], r"^\./usr/(src|lib|share/go)"):
        if name.endswith((".tar.xz", ".tar.gz", ".tar.bz2")):
            with tarfile.open(fileobj=io.BytesIO(data), mode="r|*") as archive:
                yield from (archive.extractfile(x).read() for x in archive if x.isfile())
        elif name.endswith("/src.zip"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                yield from map(archive.read, archive.namelist())
        else:
            yield data


def build(folder: Path, package: str) -> None:
    seen = {x for path in folder.glob("*.digests") for x in path.read_text().split()}
    new, texts, size, shards = [], [], 0, 0

    def write() -> None:
        stem = folder / f"{package}-{shards:03}"
        Path(f"{stem}.txt").write_text("".join(texts), encoding="utf-8", newline="")
        with pyarrow.output_stream(f"{stem}.jsonl.zst") as file:
            for text in texts:
                file.write(json.dumps({"text": text}, ensure_ascii=False).encode() + b"\n")

    for data in files_in(package):
        text, digest = data.decode(errors="replace"), xxhash.xxh3_128_hexdigest(data)
        if text.strip() and "\0" not in text and "\ufffd" not in text and digest not in seen:
            seen.add(digest), new.append(digest), texts.append(text)
            if (size := size + len(data)) > SHARD_BYTES:
                write()
                texts, size, shards = [], 0, shards + 1
    if texts:
        write()
    (folder / f"{package}.digests").write_text("\n".join(new))


def time(folder: Path) -> None:
    bench, plain = Bench(parse_arguments([])), sorted(folder.glob("*.txt"))
    recipe = bench.work / "shards.yaml"
    settings = {"pre_tokenizer": "ByteLevel", "model": "BPE", "trainer": {"vocab_size": 128_000}}
    recipe.write_text(json.dumps({"corpus": f"{folder}/*.jsonl.zst", **settings}))
    commands = {
        "tokbuild.train": [bench.python, "-c", TRAIN, recipe],
        "tokbuild build": [*bench.build, recipe],
        "gigabpe": bench.peer("gigabpe", f"{folder}/*.txt", 128_000),
    }
    timings = alternate(commands, runs=1, before=bench.empty_cache)
    print(f"{sum(path.stat().st_size for path in plain) / 1e9:.2f} GB in {len(plain)} shards\n")
    peer = timings["gigabpe"].seconds
    rows = [(name, timing, f"{peer / timing.seconds:.2f}x") for name, timing in timings.items()]
    print_table(["Command", "Whole process", "Against gigabpe"], rows)


if __name__ == "__main__":
    action, folder, *packages = sys.argv[1:]
    Path(folder).mkdir(exist_ok=True)
    if action == "time":
        time(Path(folder).resolve())
    for package in (packages or PACKAGES.split()) if action == "build" else ():
        if not Path(folder, f"{package}.digests").exists():
            build(Path(folder), package)
