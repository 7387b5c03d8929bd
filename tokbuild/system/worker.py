"""A second process, which imports transformers while this one trains and then tests beside it.

It only saves time: whenever it is not there, or fails, the same call runs in this process.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")


class _Helper:
    has_run = False  # a program that builds again is better off importing transformers, once

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        is_python = Path(sys.executable or "").name.startswith("python")  # and no host program
        if _Helper.has_run or "transformers" in sys.modules or not is_python:
            return
        _Helper.has_run = True
        with suppress(OSError):
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            )

    def stop(self) -> None:
        if process := self.process:
            self.process = None
            with suppress(OSError), process:
                process.kill()


_helper: ContextVar[_Helper | None] = ContextVar("helper", default=None)


@contextmanager
def allowed() -> Iterator[None]:
    """Within this, `start` has an effect. The process ends with the outermost such block."""
    if _helper.get():
        yield
        return
    token = _helper.set(helper := _Helper())
    try:
        yield
    finally:
        helper.stop()
        _helper.reset(token)


def start() -> None:
    if helper := _helper.get():
        helper.start()


@contextmanager
def calling(function: Callable[..., Result], *arguments: Any) -> Iterator[Callable[[], Result]]:
    """Begin a call, and yield what waits for its result. It does not outlive the block."""
    call, helper = partial(function, *arguments), _helper.get()
    if not (helper and (process := helper.process) and process.stdin and (pipe := process.stdout)):
        yield call
        return
    results: list[Result] = []

    def result() -> Result:
        try:
            results.append(pickle.load(pipe))
        except (OSError, EOFError, pickle.UnpicklingError):
            helper.stop()
        return results[0] if results else call()

    try:
        with suppress(OSError):
            pickle.dump(call, process.stdin)
            process.stdin.flush()
        yield result
    finally:
        if not results:
            helper.stop()


def _serve() -> None:
    """Work on another thread, so that this one sees at once when the parent is gone."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not mix with them
    threading.excepthook = lambda failure: os._exit(1)
    sys.modules["torch"] = None  # type: ignore[assignment]  # seconds to import, and not needed
    gc.disable()

    def prepare() -> None:
        from transformers import AutoTokenizer  # noqa: F401

    def answer(call: Callable[[], Any], earlier: threading.Thread) -> None:
        earlier.join()
        pickle.dump(call(), answers)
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
