"""A second process for calls that need transformers, which takes a second to import.

It imports transformers while this process trains, and hides torch from it, which tokenizers never
use and which would add seconds. It only saves time: if it cannot start, or dies, a call runs here.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar

Result = TypeVar("Result")


class Worker:
    """Use it in a `with` block, whose end stops the process. It takes one call at a time."""

    def __init__(self, is_separate: bool = True) -> None:
        """Unless `is_separate`, every call runs in this process."""
        self._may_start, self._is_busy = is_separate, False
        self._process: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._stop()

    def start(self) -> None:
        """Start the process ahead of the first call, unless it would save nothing."""
        is_python = Path(sys.executable or "").name.startswith("python")  # and no host program
        if self._may_start and is_python and "transformers" not in sys.modules:
            with suppress(OSError):
                self._spawn()
        self._may_start = False

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        with self.calling(function, *arguments) as result:
            return result()

    @contextmanager
    def calling(
        self, function: Callable[..., Result], *args: Any
    ) -> Iterator[Callable[[], Result]]:
        """Begin a call, and yield what waits for its result. It does not outlive the block."""
        self.start()
        call = partial(function, *args)
        try:
            self._send(call)
            yield cache(lambda: self._receive(otherwise=call))
        finally:
            if self._is_busy:
                self._stop()

    def _spawn(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )

    def _send(self, call: Callable[[], object]) -> None:
        self._is_busy = True
        if self._process:
            with suppress(OSError):  # it has died, which `_receive` will find
                pickle.dump(call, self._process.stdin)
                self._process.stdin.flush()

    def _receive(self, otherwise: Callable[[], Result]) -> Result:
        if self._process:
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                answer: Result = pickle.load(self._process.stdout)
                self._is_busy = False
        if self._is_busy:
            self._stop()
            return otherwise()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


def isolated(function: Callable[..., Result], *arguments: Any, seconds: float) -> Result:
    """Make a call that may run away in a process of its own, and never in this one."""

    def fail() -> Result:
        raise ChildProcessError(f"it died, or did not answer within {seconds} s")

    with Worker() as worker:
        worker._spawn()
        (alarm := threading.Timer(seconds, worker._process.kill)).start()
        try:
            worker._send(partial(function, *arguments))
            return worker._receive(otherwise=fail)
        finally:
            alarm.cancel()


def _serve() -> None:
    """Calls run on another thread, so that this one sees at once when the parent is gone."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not mix with the answers
    threading.excepthook = lambda failure: os._exit(1)
    sys.modules["torch"] = None  # type: ignore[assignment]
    gc.disable()

    def prepare() -> None:
        from transformers import AutoTokenizer  # noqa: F401

    def answer(call: Callable[[], Any], earlier: threading.Thread) -> None:
        earlier.join()
        try:
            pickle.dump(call(), answers)
        except MemoryError:
            raise
        except Exception as error:
            error.add_note("".join(traceback.format_tb(error.__traceback__)))
            pickle.dump(error, answers)
        answers.flush()
        gc.collect()

    (thread := threading.Thread(target=prepare)).start()
    try:
        while True:
            call = pickle.load(sys.stdin.buffer)
            (thread := threading.Thread(target=answer, args=(call, thread))).start()
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve()
