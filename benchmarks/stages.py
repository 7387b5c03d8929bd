"""Train once and print the seconds that each stage took, as JSON: `stages.py RECIPE [THREADS]`."""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import tokbuild
from tokbuild import progress


class Stopwatch(progress.Listener):
    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()

    @contextmanager
    def stage(self, name: str, total: int | None, unit: str) -> Iterator[progress.Advance]:
        start = time.perf_counter()
        yield lambda amount: None
        self.seconds[name.split()[0].lower()] += time.perf_counter() - start


if __name__ == "__main__":
    with progress.listening(stopwatch := Stopwatch()):
        tokbuild.train(sys.argv[1], threads=int(sys.argv[2]) if sys.argv[2:] else None)
    print(json.dumps(stopwatch.seconds))
