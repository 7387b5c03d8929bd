"""Hold the word counter against the tokenizers library on real text, and time it on one thread."""

import argparse
import collections
import time
from pathlib import Path
from typing import Any

from timing import print_row, print_table

from tokbuild.corpus.block import Block
from tokbuild.count.counter import WordCounter, WordSum
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.tokenizer_file import TokenizerFile

LINES_IN_A_BLOCK = 5000


def split(preset: str) -> dict[str, Any]:
    steps = [
        {"type": "Split", "pattern": {"Regex": PRESETS[preset]}},
        {"type": "ByteLevel", "use_regex": False},
    ]
    return {"type": "Sequence", "pretokenizers": steps}


PIPELINES = {
    "gpt2": (None, {"type": "ByteLevel"}),
    "llama3": ({"type": "NFC"}, split("llama3")),
    "o200k": (None, split("o200k")),
    "multilingual": (None, split("multilingual")),
    "metaspace": ({"type": "NFKC"}, {"type": "Metaspace", "prepend_scheme": "always"}),
    "bert": ({"type": "BertNormalizer", "strip_accents": True}, {"type": "BertPreTokenizer"}),
}


def library_counts(pipeline: TokenizerFile, lines: list[bytes]) -> dict[str, int]:
    library, counts = pipeline.runtime(), collections.Counter[str]()
    normalize = library.normalizer.normalize_str if library.normalizer else str
    for line in lines:
        words = library.pre_tokenizer.pre_tokenize_str(normalize(line.decode()))
        counts.update(word for word, _ in words)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+", help="text files, a document a line")
    parser.add_argument("--pipelines", nargs="+", choices=PIPELINES, default=list(PIPELINES))
    parser.add_argument("--no-check", action="store_true", help="the library takes 1 s a MB")
    arguments = parser.parse_args()
    print_table(["Corpus", "Pipeline", "MB a second of CPU", "Distinct words", "Equal"])
    for path in arguments.corpora:
        lines = path.read_bytes().splitlines()
        blocks = [
            Block.of_lines(b"\n".join(lines[first : first + LINES_IN_A_BLOCK]))
            for first in range(0, len(lines), LINES_IN_A_BLOCK)
        ]
        for name in arguments.pipelines:
            parts = dict(zip(("normalizer", "pre_tokenizer"), PIPELINES[name], strict=True))
            pipeline = TokenizerFile.model_validate({**parts, "model": {"type": "BPE"}})
            started, counter = time.process_time(), WordCounter(pipeline, found := WordSum())
            for block in blocks:
                counter.add(block)
            counter.flush()
            words = found.finish(counter.plan.byte_level)
            speed = path.stat().st_size / 1e6 / (time.process_time() - started)
            equal = (
                "-" if arguments.no_check else words.to_dict() == library_counts(pipeline, lines)
            )
            print_row([path.name, name, f"{speed:.0f}", f"{len(words.counts):,}", equal])


if __name__ == "__main__":
    main()
