"""Measure superwords, atoms and `whole_characters` against plain BPE.

python benchmarks/vocabularies.py --corpora DIR [--only PART...] [--runs N]

DIR holds english.txt (novels), smiles.txt and glycans.txt, and in large/ the english.txt, code.txt
and multi.txt of corpora.py. Every tenth line of a small corpus is held out, and every hundredth of
a large one. Costs are of whole processes with the cache off, on whole corpora.
"""

import argparse
import itertools
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import yaml
from timing import alternate, print_row, print_table

RECIPES = Path(__file__).parent.parent / "recipes"
TRAIN = "import sys, tokbuild; tokbuild.train(sys.argv[1])"


def bpe(corpus, size, preset="llama3", **options):
    return {
        "corpus": corpus,
        "pre_tokenizer": [{"type": "Split", "pattern": {"Preset": preset}}, "ByteLevel"],
        "model": "BPE",
        "trainer": {"vocab_size": size, **options},
    }


def saved(recipe, path):
    path.write_text(json.dumps(recipe))  # JSON is YAML
    return path


def train(recipe, work):
    import tokbuild  # late, as a timed child's peak memory starts at this process's

    return tokbuild.train(saved(recipe, work / "recipe.yaml"))


def hold_out(corpus, work):
    """The path of the training part, and the held-out lines."""
    every, held_out = 100 if corpus.parent.name == "large" else 10, []
    with corpus.open("rb") as lines, (work / "train.txt").open("wb") as training:
        for number, line in enumerate(lines, 1):
            if number % every:
                training.write(line)
            else:
                held_out.append(line.decode().rstrip("\n"))
    return str(work / "train.txt"), held_out


def encode(tokenizer, lines):
    """The number of tokens, and megabytes a second on one thread."""
    start = time.process_time()
    tokens = sum(map(len, tokenizer.encode_batch_fast(lines)))
    return tokens, len("".join(lines).encode()) / 1e6 / (time.process_time() - start)


def cost(corpora, work, runs):
    print_table(["Corpus, 64,000", "Command", "Plain BPE", "exaone", "superbpe", "Slowest / plain"])
    for names in (["english"], ["english", "code", "multi"]):
        files = [str(corpora / "large" / f"{name}.txt") for name in names]
        recipes = {"plain": bpe(files, 64_000)}
        recipes |= {p: bpe(files, 64_000, p, superwords=0.2) for p in ("exaone", "superbpe")}
        paths = {name: saved(recipe, work / f"{name}.yaml") for name, recipe in recipes.items()}
        build = ["-m", "tokbuild", "build", "--force", "--out", work / "build"]
        for command, words in (("train", ["-c", TRAIN]), ("build", build)):
            commands = {name: [sys.executable, *words, path] for name, path in paths.items()}
            plain, *others = alternate(commands, runs).values()
            ratio = max(other.seconds for other in others) / plain.seconds
            print_row([" + ".join(names), command, plain, *others, f"{ratio:.2f}"])


def superwords(corpora, work, runs):
    print_table(["Corpus", "Size", "Pattern", "Tokens", "Against plain BPE", "Encoding, MB/s"])
    for name, size in (("english.txt", 16_000), ("large/english.txt", 64_000)):
        training, lines = hold_out(corpora / name, work)
        plain, speed = encode(train(bpe(training, size), work), lines)
        print_row([name, f"{size:,}", "llama3, no superwords", f"{plain:,}", "", f"{speed:.1f}"])
        for preset in ("exaone", "superbpe"):
            tokens, speed = encode(train(bpe(training, size, preset, superwords=0.2), work), lines)
            change = f"{tokens / plain - 1:+.1%}"
            print_row([name, f"{size:,}", preset, f"{tokens:,}", change, f"{speed:.1f}"])


def atoms(corpora, work, runs):
    print_table(["Corpus", "Size", "Tokens an atom", "Known atoms cut", "Inexact round trips"])
    shutil.copytree(RECIPES / "data", work / "data", dirs_exist_ok=True)
    for name, shipped in (("smiles.txt", "smiles.yaml"), ("glycans.txt", "glycan.yaml")):
        training, lines = hold_out(corpora / name, work)
        lexicon = yaml.safe_load((RECIPES / shipped).read_bytes())["pre_tokenizer"]
        recipe = {"corpus": training, "model": {"type": "BPE", "byte_fallback": True}}
        plain = {"pre_tokenizer": lexicon, "trainer": {"vocab_size": 9999, "allow_smaller": True}}
        lex = train(recipe | plain, work).pre_tokenizer.pre_tokenize_str
        known = {atom for line in Path(training).read_text().splitlines() for atom, _ in lex(line)}
        for size in (2000, 30_000):
            keys = {"pre_tokenizer": lexicon | {"as_alphabet": True}}
            tokenizer = train(recipe | keys | {"trainer": {"vocab_size": size}}, work)
            tokens = total = cut = inexact = 0
            for line, encoding in zip(lines, tokenizer.encode_batch(lines), strict=True):
                found, ends = lex(line), {end for _, end in encoding.offsets}
                inner = (range(start + 1, end) for atom, (start, end) in found if atom in known)
                cut += len(ends.intersection(itertools.chain(*inner)))
                inexact += tokenizer.decode(encoding.ids) != line
                tokens, total = tokens + len(encoding), total + len(found)
            print_row([name, f"{size:,}", f"{tokens / total:.3f}", cut, inexact])


def whole_characters(corpora, work, runs):
    from tokbuild.learn.vetoes import mixes_characters
    from tokbuild.schema.spelling import unspell_bytes

    print_table(["Size, on multi", "whole_characters", "Mixed tokens", "Tokens"])
    training, lines = hold_out(corpora / "large" / "multi.txt", work)
    for size, is_on in itertools.product((32_000, 128_000), (False, True)):
        tokenizer = train(bpe(training, size, "multilingual", whole_characters=is_on), work)
        learned = (unspell_bytes(token) for token in tokenizer.get_vocab() if len(token) > 1)
        mixed, tokens = sum(map(mixes_characters, learned)), encode(tokenizer, lines)[0]
        print_row([f"{size:,}", str(is_on).lower(), f"{mixed:,}", f"{tokens:,}"])


PARTS = {part.__name__: part for part in (cost, superwords, atoms, whole_characters)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--runs", type=int, default=1, help="of each timed process")
    arguments = parser.parse_args()
    os.environ |= {"TOKBUILD_CACHE_SIZE": "0", "TOKENIZERS_PARALLELISM": "false"}
    for name in filter(arguments.only.__contains__, PARTS):
        with tempfile.TemporaryDirectory() as work:
            PARTS[name](arguments.corpora.resolve(), Path(work), arguments.runs)
        print()


if __name__ == "__main__":
    main()
