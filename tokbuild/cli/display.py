"""Progress on standard error: bars on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import typer

from tokbuild.diagnostics import printable
from tokbuild.progress import Advance, Listener

_SECONDS_BETWEEN_LINES = 30


def listener() -> Listener:
    return Bars() if sys.stderr.isatty() else Lines()


class _Tally:
    def __init__(self, total: int | None, unit: str) -> None:
        self.total, self.unit, self.done = total, unit, 0
        self.start = self.last_line = time.monotonic()
        self._lock = Lock()

    def add(self, amount: int) -> None:
        with self._lock:
            self.done += amount

    def __str__(self) -> str:
        from rich.filesize import decimal

        seconds = time.monotonic() - self.start
        if not self.done:
            return f"{seconds:.1f} s"
        show = decimal if self.unit == "bytes" else lambda count: f"{count:,} {self.unit}"
        return f"{show(self.done)} in {seconds:.1f} s, {show(int(self.done / (seconds or 1)))}/s"


class Lines(Listener):
    @contextmanager
    def stage(self, name: str, total: int | None, unit: str) -> Iterator[Advance]:
        tally = _Tally(total, unit)

        def advance(amount: int) -> None:
            tally.add(amount)
            if time.monotonic() - tally.last_line > _SECONDS_BETWEEN_LINES:
                tally.last_line = time.monotonic()
                self.say(
                    f"{name}: " + (f"{tally.done / total:.0%}, " if total else "") + str(tally)
                )

        yield advance
        self.say(f"{name}: {tally}")

    def say(self, message: str) -> None:
        typer.echo(printable(message), file=sys.stderr)


class Bars(Lines):
    """A bar while a stage runs, which leaves the stage's line behind."""

    @contextmanager
    def stage(self, name: str, total: int | None, unit: str) -> Iterator[Advance]:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

        tally = _Tally(total, unit)
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(24),
            TextColumn("{task.fields[tally]}"),
            TimeRemainingColumn(),
        )
        with Progress(
            *columns[: 4 if total else 3],
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(printable(name), total=total, tally=tally)

            def advance(amount: int) -> None:
                tally.add(amount)
                bar.advance(task, amount)

            yield advance
        self.say(f"{name}: {tally}")
