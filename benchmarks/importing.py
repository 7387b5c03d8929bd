"""Whether `tokbuild init --from MODEL` and then `build` gives the ids that AutoTokenizer gives.

python benchmarks/importing.py CORPUS.txt... [--models ID...] [--every N]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import print_row, print_table
from transformers import AutoTokenizer

MODELS = [
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]


def compare(model: str, lines: list[str]) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        for words in (["init", "copy", "--from", model], ["build", "copy.yaml"]):
            command = [sys.executable, "-m", "tokbuild", *words]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        both = [AutoTokenizer.from_pretrained(name) for name in (model, f"{folder}/build/copy")]
    theirs, ours = (each(lines, verbose=False)["input_ids"] for each in both)
    settings = [
        (each.get_vocab(), each.special_tokens_map, each.chat_template, each.model_max_length)
        for each in both
    ]
    return [
        model,
        sum(a != b for a, b in zip(theirs, ours, strict=True)),
        settings[0] == settings[1],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--every", type=int, default=1, help="take every Nth line")
    options = parser.parse_args()
    texts = (path.read_text(encoding="utf-8") for path in options.corpora)
    lines = [line for text in texts for line in text.splitlines()[:: options.every]]
    print_table(["Model", f"Differing of {len(lines):,} lines", "Same vocabulary and settings"])
    for model in options.models:
        print_row(compare(model, lines))


if __name__ == "__main__":
    main()
