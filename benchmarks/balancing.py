"""`balance` against tokenizers' ParityBpeTrainer, and a sweep of six sizes against one training.

    python benchmarks/balancing.py --corpora DIR [--only sixteen twelve six sweep large]

DIR holds english.txt and greek.txt, and for `large`, which runs only if named, code.txt and
multi.txt; `corpora.py` builds them. The parallel text is built into the work folder on the first
run. The peer is slow, so it is run once and its figures are kept there: delete peer-*.json to
measure it again.
"""

import argparse
import json
import os
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

import parallel_corpus
from timing import Timing, alternate, print_row, print_table, time_process

EXTRA_BYTES = 6_000_000
SIZES = [8_000, 16_000, 24_000, 32_000, 48_000, 64_000]
PIPELINE = {
    "pre_tokenizer": [{"type": "Split", "pattern": {"Preset": "multilingual"}}, "ByteLevel"],
    "model": "BPE",
}


class Mix(NamedTuple):
    languages: list[str]
    vocab_size: int
    extra: dict[str, str]  # a language, and the corpus whose start is added to its text


MIXES = {
    "sixteen": Mix(parallel_corpus.LANGUAGES, 32_000, {"en": "english.txt"}),
    "twelve": Mix("en de es tr fi vi ru el he hi th ja".split(), 24_000, {"el": "greek.txt"}),  # noqa: SIM905
    "six": Mix(["tr", "ru", "ar", "ta", "ko", "zh-cn"], 12_000, {}),
}

# Each program reads the text, learns, and saves a tokenizer.json.
OURS = "import sys, tokbuild; tokbuild.train(sys.argv[1]).save(sys.argv[2])"
LOGGED = """
import hashlib, sys, tokbuild
from tokbuild import progress
class Log(progress.Listener):
    say = staticmethod(print)
    def stage(self, name, total, unit):
        print(name)
        return super().stage(name, total, unit)
with progress.listening(Log()):
    tokenizer = tokbuild.train(sys.argv[1], threads=int(sys.argv[2]))
print(hashlib.sha256(tokenizer.to_str().encode()).hexdigest()[:12])
"""
PEER = """
import json, sys
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
recipe, tokenizer = json.load(open(sys.argv[1])), Tokenizer.from_file(sys.argv[2])
tokenizer.model, alphabet = models.BPE(), pre_tokenizers.ByteLevel.alphabet()
def lines(*paths):
    return (line.rstrip("\\n") for path in paths for line in open(path, encoding="utf-8"))
merges = recipe["trainer"]["vocab_size"] - len(alphabet)
trainer = trainers.ParityBpeTrainer(merges, initial_alphabet=alphabet, show_progress=False)
trainer.train_from_iterator(
    tokenizer,
    train_iterators=[lines(*source["files"]) for source in recipe["corpus"]],
    dev_iterators=[lines(source["parallel"]) for source in recipe["corpus"]],
)
tokenizer.save(sys.argv[3])
"""


def write_recipe(path: Path, **sections: object) -> Path:
    path.write_text(json.dumps(PIPELINE | sections))  # JSON is YAML
    return path


def start_of(corpus: Path, work: Path) -> str:
    with corpus.open("rb") as file:
        (work / corpus.name).write_bytes(b"".join(file.readlines(EXTRA_BYTES)))
    return str(work / corpus.name)


def scores(tokenizer_file: Path, mix: Mix, work: Path) -> list[str]:
    """The size, and the tokens, cost ratio and Gini coefficient on the test part."""
    from tokenizers import Tokenizer

    from tokbuild.corpus.parity import Parity

    tokenizer, tokens = Tokenizer.from_file(str(tokenizer_file)), {}
    for language in mix.languages:
        lines = (work / f"{language}.test.txt").read_text("utf-8").splitlines()
        tokens[language] = sum(map(len, tokenizer.encode_batch_fast(lines)))
    parity, size = Parity.of(tokens), tokenizer.get_vocab_size()
    return [
        f"{size:,}",
        f"{sum(tokens.values()):,}",
        f"{parity.cost_ratio:.4f}",
        f"{parity.gini:.4f}",
    ]


def corpus_of(mix: Mix, corpora: Path, work: Path) -> list[dict[str, object]]:
    extra = {language: [start_of(corpora / file, work)] for language, file in mix.extra.items()}
    return [
        {
            "files": [str(work / f"{language}.train.txt"), *extra.get(language, [])],
            "parallel": str(work / f"{language}.dev.txt"),
        }
        for language in mix.languages
    ]


def compare_on(name: str, corpora: Path, work: Path, runs: int) -> None:
    mix = MIXES[name]
    corpus = corpus_of(mix, corpora, work)
    commands, out = {}, {}
    for method, balance in (("plain BPE", False), ("`balance`", True)):
        settings = {"corpus": corpus, "trainer": {"vocab_size": mix.vocab_size}, "balance": balance}
        recipe = write_recipe(work / f"{name}-{balance}.yaml", **settings)
        out[method] = recipe.with_suffix(".json")
        commands[method] = [sys.executable, "-c", OURS, recipe, out[method]]
    timings = alternate(commands, runs)
    # Other text gives another plain BPE, and so another name for the peer's kept figures.
    peer, checksum = "`ParityBpeTrainer`", zlib.crc32(out["plain BPE"].read_bytes())
    kept, out[peer] = (work / f"peer-{name}-{checksum}-{part}.json" for part in ("time", "output"))
    if not kept.exists():
        command = [sys.executable, "-c", PEER, recipe, out["plain BPE"], out[peer]]
        kept.write_text(json.dumps(time_process(command)))
    timings[peer] = Timing(*json.loads(kept.read_text()))
    for method, timing in timings.items():
        speed = f"{timings[peer].seconds / timing.seconds:.1f}x"
        print_row([name, method, *scores(out[method], mix, work), timing, speed])


def time_sweeps(corpora: Path, work: Path, runs: int) -> None:
    mix, english = MIXES["sixteen"], corpora / "english.txt"
    tests = [str(work / f"{language}.test.txt") for language in mix.languages]
    cases = {
        "sixteen": (corpus_of(mix, corpora, work), tests),
        "sixteen, no `evaluation`": (corpus_of(mix, corpora, work), []),
        f"English, {english.stat().st_size / 1e6:.0f} MB": (
            str(english),
            str(work / "en.train.txt"),
        ),
    }
    trainer, sizes = {"vocab_size": SIZES[-1], "allow_smaller": True}, ",".join(map(str, SIZES))
    print_table(["Corpus", f"Training {SIZES[-1]:,}", "Sweep of six sizes", "Ratio"])
    for name, (corpus, evaluation) in cases.items():
        recipe = write_recipe(
            work / "sweep.yaml", corpus=corpus, evaluation=evaluation, trainer=trainer
        )
        vary = ["--vary", f"trainer.vocab_size={sizes}"]
        commands = {
            "train": [sys.executable, "-c", OURS, recipe, work / "sweep.json"],
            "sweep": [sys.executable, "-m", "tokbuild", "sweep", recipe, *vary],
        }
        train, sweep = alternate(commands, runs).values()
        print_row([name, train, sweep, f"{sweep.seconds / train.seconds:.2f}x"])


def repeat_at_scale(corpora: Path, work: Path) -> None:
    """With the large corpora added: the output's digest, and how often a source is counted."""
    corpus = corpus_of(Mix(parallel_corpus.LANGUAGES, 0, {}), corpora, work)
    corpus += [
        {"files": str(corpora / "english.txt"), "parallel": str(work / "en.dev.txt")},
        {"files": str(corpora / "code.txt"), "sample_by": "document", "share": 0.2},
        {"files": str(corpora / "multi.txt"), "share": 0.1},
    ]
    recipe = write_recipe(
        work / "large.yaml", corpus=corpus, trainer={"vocab_size": 32_000}, balance=True
    )
    print_table(["Threads", "CPU", "Rounds", "Cost ratio", "Counts a source", "Digest", "Process"])
    for threads, cpu in (("1", {}), ("4", {}), ("2", {"NUMBA_CPU_NAME": "generic"})):
        timing = time_process([sys.executable, "-c", LOGGED, recipe, threads], **cpu)
        *log, digest = timing.output.splitlines()
        ratios = [line.split()[-1] for line in log if line.startswith("Balancing")]
        counts = sum(line.startswith("Counting") for line in log) / len(corpus)
        name, best = cpu.get("NUMBA_CPU_NAME", "native"), min(ratios, key=float)
        print_row(
            [threads, name, len(ratios), f"{ratios[0]} to {best}", f"{counts:g}", digest, timing]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpora", type=Path, required=True)
    parser.add_argument(
        "--only", nargs="+", choices=[*MIXES, "sweep", "large"], default=[*MIXES, "sweep"]
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--work", type=Path, default=Path(__file__).parent / "work" / "balancing")
    options = parser.parse_args()
    corpora, work = options.corpora.resolve(), options.work.resolve()
    if not (work / "en.test.txt").exists():
        parallel_corpus.build(work)
    os.environ["TOKBUILD_CACHE_SIZE"] = "0"  # so that every run counts the corpus
    if mixes := [name for name in options.only if name in MIXES]:
        print_table(["Mix", "Method", "Size", "Tokens", "Cost ratio", "Gini", "Process", "Speed"])
        for name in mixes:
            compare_on(name, corpora, work, options.runs)
        print()
    if "sweep" in options.only:
        time_sweeps(corpora, work, options.runs)
        print()
    if "large" in options.only:
        repeat_at_scale(corpora, work)


if __name__ == "__main__":
    main()
