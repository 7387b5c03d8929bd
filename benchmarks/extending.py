"""Extend Llama 3's tokenizer with Greek: tokens per word, safety, and speed against bpe-continue.

    python benchmarks/extending.py TOKENIZER.model GREEK.txt [--other ENGLISH.txt] [--peer PYTHON]

TOKENIZER.model is Llama 3's tiktoken file, `llama_models/llama3/tokenizer.model` in the PyPI
package llama-models. PYTHON is an interpreter that has bpe-continue. Training takes the first 90%
of the lines of GREEK.txt, and scoring the rest.
"""

import argparse
import json
import os
import sys
from pathlib import Path
from statistics import median_high

from timing import alternate, print_row, print_table

SPECIAL_TOKENS = ["<|begin_of_text|>", "<|end_of_text|>"]
SPECIAL_TOKENS += [f"<|reserved_special_token_{number}|>" for number in range(254)]

# Each program reads the base and the text, learns, and saves a tokenizer.json.
OURS = "import sys, tokbuild; tokbuild.train(sys.argv[1]).save(sys.argv[2])"
PEER_START = """
import sys, time, bpe_continue
base, text, size, out = sys.argv[1:]
def train(lines):
    options = {"vocab_size": int(size), "texts": lines, "show_progress": False}
    return bpe_continue.continue_training(base, **options)
def read():
    return open(text, encoding="utf-8").read().splitlines()
"""
PEER = PEER_START + "train(read()).save(out)"

# These print the seconds from the text to the merges. Imports, reading the base and making a
# library Tokenizer of the result are left out: for the peer, by subtracting a run on one line.
OURS_TRAINING = """
import sys, time, tokbuild.count.corpus_counts, tokbuild.learn.extend.new_tokens
from tokbuild import api, builder
with api.rare_collections():
    job = api.Job(api.read_recipe(sys.argv[1]))
    job.plan
    start = time.perf_counter()
    builder.train(job)
    print(time.perf_counter() - start)
"""
PEER_TRAINING = f"""{PEER_START}
start = time.perf_counter()
train(["a"])
middle = time.perf_counter()
train(read())
print(time.perf_counter() - middle - (middle - start))
"""


def write_recipe(work: Path, name: str, **sections: object) -> Path:
    path = work / f"{name}.yaml"
    path.write_text(json.dumps(sections))  # JSON is YAML
    return path


def extension(work: Path, size: int, scripts: list[str]) -> Path:
    extend = {"new_tokens": size, "scripts": scripts}
    name = "_".join(["llama3", str(size), *scripts])
    return write_recipe(work, name, base="build/llama3", corpus="train.txt", extend=extend)


def prepare(ranks: Path, lines: list[str], work: Path) -> None:
    import tokbuild

    work.mkdir(parents=True, exist_ok=True)
    (work / "train.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    base = {"source": str(ranks.resolve()), "pattern": {"Preset": "llama3"}}
    recipe = write_recipe(work, "llama3", base=base | {"special_tokens": SPECIAL_TOKENS})
    tokbuild.build(recipe, work / "build")


def quality(
    work: Path, sizes: list[int], scripts: list[str], held_out: list[str], other: list[str]
) -> None:
    """Every figure comes from the libraries, after reloading the bundle through AutoTokenizer."""
    from transformers import AutoTokenizer

    import tokbuild

    base = AutoTokenizer.from_pretrained(work / "build" / "llama3")
    old_ids, words = base.get_vocab(), sum(len(line.split()) for line in held_out)
    other_ids = base(other)["input_ids"] if other else []
    header = ["New tokens", "Tokens per word", "Unreachable", "Broken lines", "Moved ids"]
    print_table([*header, f"Changed of {len(other):,} other lines"])
    print_row([0, f"{sum(map(len, base(held_out)['input_ids'])) / words:.3f}", "", "", "", ""])
    for size in sizes:
        bundle = tokbuild.build(extension(work, size, scripts), work / "build").path
        loaded = AutoTokenizer.from_pretrained(bundle)
        encoded, ids = loaded(held_out)["input_ids"], loaded.get_vocab()
        broken = sum(a != b for a, b in zip(loaded.batch_decode(encoded), held_out, strict=True))
        moved = sum(ids.get(token) != id for token, id in old_ids.items())
        now = loaded(other)["input_ids"] if other else []
        changed = sum(a != b for a, b in zip(now, other_ids, strict=True))
        model = loaded.backend_tokenizer.model
        model.ignore_merges = False
        new = ids.keys() - old_ids.keys()
        unreachable = sum(len(model.tokenize(token)) != 1 for token in new)
        per_word = f"{sum(map(len, encoded)) / words:.3f}"
        print_row([f"{len(new):,}", per_word, unreachable, broken, moved, changed])


def speed(work: Path, sizes: list[int], peer: Path, runs: int) -> None:
    os.environ["TOKBUILD_CACHE_SIZE"] = "0"  # so that every run counts the corpus
    base, out = work / "build" / "llama3" / "tokenizer.json", work / "out.json"
    print_table(["New tokens", "Timed", "tokbuild", "bpe-continue", "Ratio"])
    for size in sizes:
        own = [extension(work, size, []), out]
        other = [base, work / "train.txt", str(128_256 + size), out]
        commands = {
            "ours": [sys.executable, "-c", OURS, *own],
            "peer": [peer, "-c", PEER, *other],
            "our training": [sys.executable, "-c", OURS_TRAINING, *own],
            "peer's training": [peer, "-c", PEER_TRAINING, *other],
        }
        rounds = [alternate(commands, 1) for _ in range(runs)]
        ours, theirs = (median_high(each[name] for each in rounds) for name in ("ours", "peer"))
        a, b = (
            median_high(float(each[name].output) for each in rounds)
            for name in ("our training", "peer's training")
        )
        print_row([f"{size:,}", "training", f"{a:.2f} s", f"{b:.2f} s", f"{b / a:.1f}x"])
        print_row([f"{size:,}", "process", ours, theirs, f"{theirs.seconds / ours.seconds:.1f}x"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ranks", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--other", type=Path, help="text whose ids should stay")
    parser.add_argument("--scripts", nargs="*", default=[])
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 4000, 8000])
    parser.add_argument("--peer", type=Path, help="measure speed, and not quality")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--work", type=Path, default=Path(__file__).parent / "work" / "extending")
    options = parser.parse_args()
    lines = options.corpus.read_text(encoding="utf-8").splitlines()
    cut = len(lines) * 9 // 10
    prepare(options.ranks, lines[:cut], options.work)
    if options.peer:
        speed(options.work, options.sizes, options.peer, options.runs)
    else:
        other = options.other.read_text(encoding="utf-8").splitlines() if options.other else []
        quality(options.work, options.sizes, options.scripts, lines[cut:], other)


if __name__ == "__main__":
    main()
