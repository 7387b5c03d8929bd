"""Formats, gigabytes, odd shapes and the cache: python benchmarks/corpora_at_scale.py --corpora DIR

DIR has english.txt, code.txt and multi.txt. `--only formats shards files` ends within two minutes.
The first text is the one that is rewritten in other formats and shapes. Every figure is of a whole
process that trains 32,000 byte-level tokens, with the cache off unless the case is about it.
"""

import argparse
import csv
import json
import math
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from timing import print_row, print_table, time_process

CASES = ["formats", "shards", "copies", "sources", "line", "files", "cache"]


def train(corpus, vocab_size):
    """In the child: print the seconds spent on the text, from digesting to summing."""
    from stages import Stopwatch

    import tokbuild
    from tokbuild import progress

    trainer = {"vocab_size": vocab_size, "allow_smaller": True}
    steps = {"pre_tokenizer": "ByteLevel", "model": "BPE", "trainer": trainer}
    with progress.listening(stopwatch := Stopwatch()):
        tokbuild.train(tokbuild.Recipe.model_validate({"name": "b", "corpus": corpus, **steps}))
    print(stopwatch.seconds["digesting"] + stopwatch.seconds["counting"])


def rewrite(text, folder):
    """In a child too, since a process's peak memory starts at its parent's."""
    import pyarrow.parquet

    lines = list(filter(None, Path(text).read_text("utf-8").split("\n")))
    with open(f"{folder}/a.jsonl", "w", encoding="utf-8") as file:
        file.writelines(json.dumps({"text": line}, ensure_ascii=False) + "\n" for line in lines)
    with open(f"{folder}/a.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(lines)])
    pyarrow.parquet.write_table(pyarrow.table({"text": lines}), f"{folder}/a.parquet")


def compress(text, folder):
    """As shards of 32 MB, in documents of 100 lines."""
    import pyarrow

    with open(text, encoding="utf-8", newline="") as file:
        for number, lines in enumerate(iter(lambda: file.readlines(32_000_000), [])):
            texts = ("".join(lines[at : at + 100]) for at in range(0, len(lines), 100))
            with pyarrow.output_stream(f"{folder}/{number}.jsonl.zst") as shard:
                shard.write("".join(json.dumps({"text": one}) + "\n" for one in texts).encode())


def child(function, *arguments):
    return [
        sys.executable,
        __file__,
        "--child",
        json.dumps([function.__name__, *arguments], default=str),
    ]


def report(name, corpus, runs=1, vocab_size=32_000, **environment):
    environment = environment or {"TOKBUILD_CACHE_SIZE": "0"}
    command = child(train, corpus, vocab_size)
    timings = [time_process(command, **environment) for _ in range(runs)]
    timing = sorted(timings, key=lambda one: float(one.output))[runs // 2]
    print_row([name, f"{float(timing.output):.2f} s", timing])


def endless_lines(text):
    while True:
        with text.open("rb") as file:
            yield from file


def formats(texts, work):
    subprocess.run(child(rewrite, texts[0], work), check=True)
    report("Plain text", texts[0], 3)
    for name, suffix in [("JSON Lines", "jsonl"), ("Parquet", "parquet"), ("CSV", "csv")]:
        report(name, work / f"a.{suffix}", 3)


def shards(texts, work):
    subprocess.run(child(compress, texts[1], work), check=True)
    report("Code as one plain file", texts[1], 3)
    report(f"Code as {len(list(work.iterdir()))} .jsonl.zst shards", work, 3)


def five_gigabytes(texts, work):
    times = math.ceil(5e9 / sum(text.stat().st_size for text in texts))
    links = [work / f"{number}.txt" for number in range(times * len(texts))]
    copies = [shutil.copy(text, link) for text, link in zip(texts, links, strict=False)]
    for link, copy in zip(links[len(texts) :], cycle(copies)):
        link.hardlink_to(copy)  # through a symbolic link, a file would be read only once
    return links


def copies(texts, work):
    links = five_gigabytes(texts, work)
    report("One copy, all texts in one source", {"files": texts})
    report(f"5 GB as {len(links)} files of one source", {"files": links})


def sources(texts, work):
    links = five_gigabytes(texts, work)
    report("One copy, each text a source", texts)
    report(f"5 GB as {len(links)} sources", links)


def line(texts, work):
    for megabytes in (20, 200):
        with (work / "line.txt").open("wb") as file:
            lines = endless_lines(texts[0])
            while file.tell() < megabytes * 10**6:
                file.write(b"".join(islice(lines, 1000)).replace(b"\n", b" "))
        report(f"One line of {megabytes} MB", work / "line.txt")


def files(texts, work):
    lines = endless_lines(texts[0])
    for number in range(100_000):
        path = work / f"{number // 10_000}/{number}.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"".join(islice(lines, 8)))
    report("10,000 files of 8 lines", work / "0")
    report("100,000 files of 8 lines", work)


def cache(texts, work):
    report("Cache empty", {"files": texts}, TOKBUILD_CACHE=str(work))
    report("Cached, 30,000 tokens", {"files": texts}, 1, 30_000, TOKBUILD_CACHE=str(work))


def main():
    if sys.argv[1:2] == ["--child"]:
        name, *arguments = json.loads(sys.argv[2])
        return globals()[name](*arguments)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", required=True, type=lambda path: Path(path).resolve())
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    options = parser.parse_args()
    texts = [options.corpora / f"{name}.txt" for name in ("english", "code", "multi")]
    time_process(child(train, __file__, 300), TOKBUILD_CACHE_SIZE="0")  # compiles the kernels
    print_table(["Case", "Reading and counting", "Whole process"])
    for case in options.only:
        with tempfile.TemporaryDirectory() as work:
            globals()[case](texts, Path(work))
    return None


if __name__ == "__main__":
    main()
