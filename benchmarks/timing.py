"""Time whole processes: `alternate({"ours": [...], "peer": [...]})` gives each one's median."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory
    output: str  # what the process printed
    runs: int = 1
    stopped: bool = False  # at the time limit

    def __str__(self) -> str:
        if self.stopped:
            return f"stopped after {self.seconds:.0f} s"
        return f"{self.seconds:.2f} s / {self.megabytes:,.0f} MB"


def time_process(command: Command, limit: float | None = None, **environment: str) -> Timing:
    """Run a command to its end. Keep the caller small: a child's peak starts at its parent's."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, stdout=output, stderr=messages, env=os.environ | environment
        )
        timer = threading.Timer(limit or threading.TIMEOUT_MAX, child.kill)
        timer.daemon = True
        timer.start()
        _, status, usage = os.wait4(child.pid, 0)
        timer.cancel()
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        messages.seek(0)
        stopped = limit is not None and seconds >= limit
        if child.returncode and not stopped:
            raise RuntimeError(f"{command} ended with {child.returncode}:\n{messages.read()}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Timing(seconds, usage.ru_maxrss * unit / 1e6, output.read(), stopped=stopped)


def alternate(
    commands: Mapping[str, Command],
    runs: int = 3,
    once_above: float = float("inf"),
    before: Callable[[], object] = lambda: None,
    limit: float | None = None,
) -> dict[str, Timing]:
    """Run the commands in turn, so that noise hits all alike, and keep each one's median run.

    A command that takes over `once_above` seconds is not repeated. `before` precedes every run.
    """
    timings: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            if not timings[name] or timings[name][0].seconds <= once_above:
                before()
                timings[name].append(time_process(command, limit))
    return {
        name: statistics.median_high(each)._replace(runs=len(each))
        for name, each in timings.items()
    }


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]] = ()) -> None:
    """Print a Markdown table. More rows may follow from `print_row`."""
    for row in [header, ["---"] * len(header), *rows]:
        print_row(row)


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
