"""Compare vocabulary and merges with the library's BpeTrainer: `equality.py CORPUS...`."""

import argparse
import json
import sys
from pathlib import Path

from cases import BYTE_LEVEL, LLAMA_3
from peers import lines
from timing import print_row, print_table
from tokenizers import Tokenizer, models, trainers

import tokbuild

CHARACTERS = {"pre_tokenizer": "Metaspace", "special_tokens": {"unk": "<|unknown|>"}}
PIPELINES = {"byte-level": BYTE_LEVEL, "llama3": LLAMA_3, "metaspace": CHARACTERS}


def compare(corpus: Path, pipeline: str, size: int) -> tuple[int, bool]:
    """How many merges tokbuild learns, and whether the library's model is the same."""
    trainer = {"vocab_size": size, "allow_smaller": True}
    recipe = {"corpus": str(corpus.resolve()), "model": "BPE", "trainer": trainer}
    tokenizer = tokbuild.train(tokbuild.Recipe.model_validate(recipe | PIPELINES[pipeline]))
    ours = json.loads(tokenizer.to_str())["model"]

    oracle = Tokenizer(models.BPE())
    oracle.normalizer, oracle.pre_tokenizer = tokenizer.normalizer, tokenizer.pre_tokenizer
    options = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=[token.content for token in tokenizer.get_added_tokens_decoder().values()],
        initial_alphabet=[token for token in ours["vocab"] if len(token) == 1],
        show_progress=False,
    )
    oracle.train_from_iterator(lines(str(corpus)), options)
    theirs = json.loads(oracle.to_str())["model"]
    return len(ours["merges"]), all(ours[part] == theirs[part] for part in ("vocab", "merges"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+", help="text files, a document a line")
    parser.add_argument("--size", type=int, default=8000)
    parser.add_argument("--pipelines", nargs="+", choices=PIPELINES, default=list(PIPELINES))
    arguments = parser.parse_args()
    print_table(["Corpus", "Pipeline", "Merges", "Same as the library"])
    differences = 0
    for corpus in arguments.corpora:
        for pipeline in arguments.pipelines:
            merges, is_same = compare(corpus, pipeline, arguments.size)
            print_row([corpus.stem, pipeline, f"{merges:,}", "yes" if is_same else "**no**"])
            differences += not is_same
    sys.exit(differences > 0)


if __name__ == "__main__":
    main()
