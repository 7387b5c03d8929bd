"""Measure superwords, atoms and `whole_characters` against plain BPE.

python benchmarks/vocabularies.py --corpora DIR [--only PART...] [--runs N] [--tokenizers-1 DIR]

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
from pathlib import Path

import yaml
from timing import alternate, print_row, print_table, time_process

RECIPES = Path(__file__).parent.parent / "recipes"
TRAIN = "import sys, tokbuild; tokbuild.train(sys.argv[1])"
ENCODE = """
import json, pathlib, sys, time, tokenizers
tokenizer = tokenizers.Tokenizer.from_file(sys.argv[1])
tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
lines = json.loads(pathlib.Path(sys.argv[2]).read_bytes())
start = time.process_time()
encodings = [tokenizer.encode(line) for line in lines]
speed = len("".join(lines).encode()) / 1e6 / (time.process_time() - start)
print(json.dumps([tokenizers.__version__, speed, [list(each.ids) for each in encodings]]))
"""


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


def count_tokens(tokenizer, lines):
    return sum(map(len, tokenizer.encode_batch_fast(lines)))


def encoding(tokenizer, lines, work, arguments):
    """Speed on one thread, on the installed tokenizers and on 1.0, and whether their ids agree."""
    tokenizer.save(str(work / "tokenizer.json"))
    command = [sys.executable, "-c", ENCODE, work / "tokenizer.json", saved(lines, work / "lines")]
    sites = [{}, *([{"PYTHONPATH": arguments.tokenizers_1}] if arguments.tokenizers_1 else [])]
    runs = [json.loads(time_process(command, **site).output) for site in sites]
    speeds = ", ".join(f"{speed:.1f} MB/s on {version}" for version, speed, _ in runs)
    return speeds + (
        "" if len(runs) < 2 else "; same ids" if runs[0][2] == runs[1][2] else "; OTHER IDS"
    )


def cost(corpora, work, arguments):
    print_table(["Corpus, 64,000", "Command", "Plain BPE", "exaone", "superbpe", "Slowest / plain"])
    for names in (["english"], ["english", "code", "multi"]):
        files = [str(corpora / "large" / f"{name}.txt") for name in names]
        recipes = {"plain": bpe(files, 64_000)}
        recipes |= {p: bpe(files, 64_000, p, superwords=0.2) for p in ("exaone", "superbpe")}
        paths = {name: saved(recipe, work / f"{name}.yaml") for name, recipe in recipes.items()}
        build = ["-m", "tokbuild", "build", "--force", "--out", work / "build"]
        for command, words in (("train", ["-c", TRAIN]), ("build", build)):
            commands = {name: [sys.executable, *words, path] for name, path in paths.items()}
            plain, *others = alternate(commands, arguments.runs).values()
            ratio = max(other.seconds for other in others) / plain.seconds
            print_row([" + ".join(names), command, plain, *others, f"{ratio:.2f}"])


def superwords(corpora, work, arguments):
    print_table(["Corpus", "Size", "Pattern", "Tokens", "Against plain BPE", "Encoding"])
    for name, size in (("english.txt", 16_000), ("large/english.txt", 64_000)):
        training, lines = hold_out(corpora / name, work)
        counts = []
        for preset, share in (("llama3", None), ("exaone", 0.2), ("superbpe", 0.2)):
            tokenizer = train(bpe(training, size, preset, superwords=share), work)
            counts.append(tokens := count_tokens(tokenizer, lines))
            change = f"{tokens / counts[0] - 1:+.1%}" if share else "plain"
            speed = encoding(tokenizer, lines, work, arguments)
            print_row([name, f"{size:,}", preset, f"{tokens:,}", change, speed])


def atoms(corpora, work, arguments):
    print_table(["Corpus", "Size", "Tokens an atom", "Known atoms cut", "Inexact", "Encoding"])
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
            for line, each in zip(lines, tokenizer.encode_batch(lines), strict=True):
                found, ends = lex(line), {end for _, end in each.offsets}
                inner = (range(start + 1, end) for atom, (start, end) in found if atom in known)
                cut += len(ends.intersection(itertools.chain(*inner)))
                inexact += tokenizer.decode(each.ids) != line
                tokens, total = tokens + len(each), total + len(found)
            speed = encoding(tokenizer, lines, work, arguments)
            print_row([name, f"{size:,}", f"{tokens / total:.3f}", cut, inexact, speed])


def whole_characters(corpora, work, arguments):
    from tokbuild.learn.vetoes import mixes_characters
    from tokbuild.schema.spelling import unspell_bytes

    print_table(["Size, on multi", "whole_characters", "Mixed tokens", "Tokens"])
    training, lines = hold_out(corpora / "large" / "multi.txt", work)
    for size, is_on in itertools.product((32_000, 128_000), (False, True)):
        tokenizer = train(bpe(training, size, "multilingual", whole_characters=is_on), work)
        learned = (unspell_bytes(token) for token in tokenizer.get_vocab() if len(token) > 1)
        mixed, tokens = sum(map(mixes_characters, learned)), count_tokens(tokenizer, lines)
        print_row([f"{size:,}", str(is_on).lower(), f"{mixed:,}", f"{tokens:,}"])


PARTS = {part.__name__: part for part in (cost, superwords, atoms, whole_characters)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--runs", type=int, default=1, help="of each timed process")
    parser.add_argument("--tokenizers-1", metavar="DIR", help="from `pip install --target DIR`")
    arguments = parser.parse_args()
    os.environ |= {"TOKBUILD_CACHE_SIZE": "0", "TOKENIZERS_PARALLELISM": "false"}
    for name in filter(arguments.only.__contains__, PARTS):
        with tempfile.TemporaryDirectory() as work:
            PARTS[name](arguments.corpora.resolve(), Path(work), arguments)
        print()


if __name__ == "__main__":
    main()
