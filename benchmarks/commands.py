"""How long the everyday commands take, as whole processes.

    python benchmarks/commands.py --corpora DIR [--quick] [CASE...]

DIR holds multi.txt, which must fill 128,000 tokens. The 250,000-token cases read xlm-roberta-base
from the Hub; `--quick` leaves them out, and runs each other case once.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from timing import alternate, print_row, print_table

ROOT = Path(__file__).parents[1]
TOKBUILD = Path(sys.executable).with_name("tokbuild")
GREEK, TEXT = ROOT / "recipes/greek_bpe.yaml", ROOT / "recipes/data/greek-test.txt.xz"


def prepare(corpus: Path, work: Path, is_quick: bool) -> None:
    """Two vocabularies in which nearly every id differs, and a large Unigram."""
    work.mkdir(parents=True, exist_ok=True)
    pipeline = {"corpus": str(corpus.resolve()), "pre_tokenizer": "ByteLevel", "model": "BPE"}
    pipeline["trainer"] = {"vocab_size": 128_000}
    recipes = {
        "old": pipeline,
        "new": pipeline | {"normalizer": "NFKC", "special_tokens": {"eos": "</s>"}},
    }
    if not is_quick:
        recipes["xlmr"] = {"base": "FacebookAI/xlm-roberta-base"}
    for name, recipe in recipes.items():
        (work / f"{name}.yaml").write_text(json.dumps(recipe))
    paths = [GREEK, *(work / f"{name}.yaml" for name in recipes)]
    subprocess.run([TOKBUILD, "build", *paths, "--out", work], check=True, stdout=sys.stderr)
    subprocess.run([sys.executable, "-m", "compileall", "-q", ROOT / "tokbuild"], check=True)


def cases(work: Path) -> dict[str, tuple[list, float | None]]:
    """Each case's arguments, and its target in seconds."""
    old, new, large, corpus = work / "old", work / "new", work / "xlmr", ["--corpus", TEXT]
    return {
        "help": (["--help"], 0.4),
        "check": (["check", GREEK], 0.4),
        "build-up-to-date": (["build", GREEK, "--out", work], 0.5),
        "diff-128k": (["diff", old, new, *corpus], 3),
        "diff-128k-json": (["diff", old, new, *corpus, "--json"], 3),
        "compare-128k": (["compare", old, new, *corpus, "--html", work / "c.html"], None),
        "export-128k": (["export", old, "--format", "tiktoken", "--out", work / "ranks"], None),
        "show-250k": (["show", large], None),
        "show-text-250k": (["show", large, "Αυτό είναι"], None),
        "vocab-250k": (["vocab", large], None),
        "vocab-script-250k": (["vocab", large, "--script", "Greek"], None),
        "diff-250k-128k": (["diff", large, old, *corpus], None),
        "compare-250k-128k": (["compare", large, old, *corpus, "--html", work / "c.html"], None),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("cases", nargs="*", help="by default, all")
    parser.add_argument("--work", type=Path, default=ROOT / "benchmarks/work/commands")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    prepare(options.corpora / "multi.txt", options.work, options.quick)
    runs = 1 if options.quick else options.runs
    print_table(["case", "time / memory", "target"])
    for name, (words, target) in cases(options.work).items():
        if name in options.cases or not (options.cases or (options.quick and "250k" in name)):
            timing = alternate({name: [TOKBUILD, *words]}, runs)[name]
            verdict = target and f"{target} s: {'met' if timing.seconds < target else 'missed'}"
            print_row([name, timing, verdict or ""])


if __name__ == "__main__":
    main()
