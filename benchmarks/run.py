"""Time tokbuild beside other trainers, as whole processes, and print Markdown tables."""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median_high

from cases import CASES
from timing import Command, Timing, alternate, print_row, print_table, time_process

HERE = Path(__file__).resolve().parent
PEERS = [
    "gigabpe==0.1.0",
    "gigatoken==0.10.0",
    "rustbpe==0.1.0",
    "sentencepiece==0.2.3",
    "tokenizers==0.23.3",
]
TRAIN = "import sys, tokbuild; tokbuild.train(sys.argv[1])"
EXTRAS = ["threads", "start-up"]


def parse_arguments(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", help=f"of {', '.join([*CASES, *EXTRAS])}; default: all")
    add("--corpora", type=Path, nargs="+", default=[], help="folders with NAME.txt; first wins")
    add("--runs", type=int, default=3, help="the median of this many is shown")
    peers = sorted({peer for case in CASES.values() for peer in case.peers})
    add("--peers", nargs="*", choices=peers, help="only these; with no name, none")
    add("--quick", action="store_true", help="repeat no run of over 10 s; stop any at 120 s")
    add("--python", type=Path, default=Path(sys.executable), help="the one that has tokbuild")
    add("--work", type=Path, default=HERE / "work", help="for peers, corpora and outputs")
    arguments = parser.parse_args(words)
    if unknown := set(arguments.cases) - {*CASES, *EXTRAS}:
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    if missing := [folder for folder in arguments.corpora if not folder.is_dir()]:
        parser.error(f"{missing[0]} is no folder; name cases before --corpora")
    return arguments


class Bench:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.work = arguments.work.resolve()
        self.work.mkdir(parents=True, exist_ok=True)
        self.python = arguments.python
        self.close_runs = 3 * arguments.runs  # the ratio of two of our own short times is noisy
        self.build = [self.python.with_name("tokbuild"), "build", "--force", "--out", self.work]
        os.environ["TOKBUILD_CACHE"] = str(self.work / "counts")

    def empty_cache(self) -> None:
        shutil.rmtree(self.work / "counts", ignore_errors=True)

    def corpus(self, name: str) -> Path:
        for folder in [*self.arguments.corpora, self.work]:
            if (path := folder.resolve() / f"{name}.txt").exists():
                return path
        if name != "all":
            subprocess.run([sys.executable, HERE / "corpora.py", self.work, name], check=True)
            return path
        with path.with_suffix(".partial").open("wb") as whole:
            for part in ("english", "code", "multi"):
                with self.corpus(part).open("rb") as file:
                    shutil.copyfileobj(file, whole)
        return path.with_suffix(".partial").replace(path)

    def recipe(self, name: str) -> Path:
        case, path = CASES[name], self.work / f"{name}.yaml"
        corpus: object = str(self.corpus(case.corpus))
        if case.corpus == "python":  # the peers read it joined
            corpus = {"files": f"{corpus[:-4]}/*.py", "sample_by": "document"}
        path.write_text(json.dumps(case.recipe(corpus)))
        return path

    def peer(self, name: str, corpus: str | Path, size: int, pattern: str | None = None) -> Command:
        python, installed = self.work / "peers/bin/python", self.work / "peers/installed.txt"
        if not installed.exists() or installed.read_text().split() != PEERS:
            subprocess.run([sys.executable, "-m", "venv", installed.parent], check=True)
            subprocess.run([python, "-m", "pip", "-q", "install", *PEERS], check=True)
            installed.write_text("\n".join(PEERS))
        return [python, HERE / "peers.py", name, corpus, str(size), *filter(None, [pattern])]

    def alternate(self, commands: dict[str, Command]) -> dict[str, Timing]:
        once_above, limit = (10, 120) if self.arguments.quick else (math.inf, None)
        return alternate(commands, self.arguments.runs, once_above, self.empty_cache, limit)

    def time_case(self, name: str) -> list[str]:
        """Print the case's row of the first table, and return its row of the second."""
        case, recipe, chosen = CASES[name], self.recipe(name), self.arguments.peers
        self.empty_cache()
        stages = [self.python, HERE / "stages.py", recipe]
        time_process(stages)  # compiles, and brings the corpus into the page cache
        peers = {
            peer: self.peer(peer, self.corpus(case.corpus), case.size, case.pattern)
            for peer in case.peers
            if chosen is None or peer in chosen
        }
        ours = {"train": [self.python, "-c", TRAIN, recipe], "build": [*self.build, recipe]}
        timings = self.alternate(ours | peers)
        train, build = timings.pop("train"), timings.pop("build")
        results = []
        if timings:
            fastest = min(timings.values())
            ratio = fastest.seconds / train.seconds
            results.append(f"{'over ' * fastest.stopped}{ratio:.2f}x")
            if case.target and (ratio >= case.target or not fastest.stopped):
                results[-1] += verdict(f"{case.target}x", ratio >= case.target)
            ratio = fastest.seconds / build.seconds
            results.append(f"the build {ratio:.2f}x")
            if case.build_target:
                results[-1] += verdict(f"{case.build_target}x", ratio >= case.build_target)
        if "gigabpe" in timings:
            more = train.megabytes - timings["gigabpe"].megabytes
            results.append(f"memory {more:+.0f} MB" + verdict("+150", more <= 150))
        if case.baseline:
            pair = {
                key: [self.python, "-c", TRAIN, self.recipe(key)] for key in (name, case.baseline)
            }
            close = alternate(pair, self.close_runs, before=self.empty_cache)
            ratio = close[name].seconds / close[case.baseline].seconds
            results.append(
                f"{ratio:.2f} of byte-level time" + verdict(f"{case.slack}", ratio <= case.slack)
            )
        megabytes = self.corpus(case.corpus).stat().st_size / 1e6
        title = f"{case.title}, {case.corpus} ({megabytes:.0f} MB), {case.size:,}"
        others = "; ".join(f"{peer.split('_')[0]} {self.show(t)}" for peer, t in timings.items())
        print_row([title, self.show(train), others, "; ".join(results)])

        self.empty_cache()
        staged = time_process(stages)
        seconds = json.loads(staged.output)
        seconds["the rest"] = staged.seconds - sum(seconds.values())
        more = build.seconds - train.seconds
        return [
            title,
            ", ".join(f"{stage} {value:.2f}" for stage, value in seconds.items()),
            self.show(build),
            f"{more:+.1f} s, {build.seconds / train.seconds:.2f} times in all",
        ]

    def time_threads(self) -> None:
        for name in ("english", "code", "multi", "all"):
            stages = [self.python, HERE / "stages.py", self.recipe(name)]
            commands = {threads: [*stages, threads] for threads in "12"}
            rounds = [
                alternate(commands, 1, before=self.empty_cache) for _ in range(self.close_runs)
            ]
            one, two = (
                median_high(json.loads(each[threads].output)["counting"] for each in rounds)
                for threads in commands
            )
            result = f"{one / two:.2f}x" + verdict("1.7x", one / two >= 1.7)
            print_row([f"Counting {name}, 1 and 2 threads", f"{one:.2f} s, {two:.2f} s", result])

    def time_start_up(self) -> None:
        # A copy, because a build writes its lock beside the recipe.
        recipes = shutil.copytree(
            HERE.parent / "recipes", self.work / "recipes", dirs_exist_ok=True
        )
        command = [*self.build, recipes / "greek_bpe.yaml"]
        shutil.rmtree(kernels := self.work / "kernels", ignore_errors=True)
        self.empty_cache()
        first = time_process(command, NUMBA_CACHE_DIR=str(kernels))
        later = self.alternate({"": ["env", f"NUMBA_CACHE_DIR={kernels}", *command]})[""]
        for title, timing, target in ("first run", first, 15), ("compiled", later, 3):
            result = verdict(f"{target} s", timing.seconds < target)
            print_row([f"Building greek_bpe.yaml, {title}", timing, result.strip(" ()")])

    def show(self, timing: Timing) -> str:
        return (
            f"{timing}{' (one run)' * (timing.runs < self.arguments.runs and not timing.stopped)}"
        )


def verdict(target: str, is_met: bool) -> str:
    return f" (target {target})" if is_met else f" (**misses** {target})"


def main() -> None:
    arguments = parse_arguments()
    bench, names = Bench(arguments), arguments.cases or [*CASES, *EXTRAS]
    # Bytecode, as an installation has it.
    time_process([bench.python, "-m", "compileall", "-q", HERE.parent / "tokbuild"])
    probe = "import importlib.util as u; print('with' if u.find_spec('torch') else 'without')"
    torch = time_process([bench.python, "-c", probe]).output.strip()
    print(f"Median of {arguments.runs}, on {os.cpu_count()} cores, {torch} torch installed.\n")
    failures = 0
    if cases := [name for name in names if name in CASES]:
        print_table(["Case", "tokbuild", "Peers", "Against the fastest"])
        details = []
        for name in cases:
            try:
                details.append(bench.time_case(name))
            except RuntimeError as error:  # one failure should not cost the other cases
                print(error, file=sys.stderr)
                details.append([name, "**failed**", "", ""])
                failures += 1
        print()
        header = ["Case", "Stages of one run, in seconds", "`tokbuild build`", "Over training"]
        print_table(header, details)
        print()
    if set(EXTRAS) & set(names):
        print_table(["Case", "tokbuild", "Result"])
    if "threads" in names:
        bench.time_threads()
    if "start-up" in names:
        bench.time_start_up()
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
