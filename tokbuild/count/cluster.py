"""Counting on a Dask cluster: runs of parts are tasks, and their tallies are summed in a tree."""

import ast
import importlib.metadata
import json
import logging
import os
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from tokbuild import progress
from tokbuild.corpus.files import File
from tokbuild.corpus.parts import Part
from tokbuild.count.counter import Tally, add_tallies, count_parts
from tokbuild.count.pipeline.compile import CompiledPipeline
from tokbuild.diagnostics import Location, TokbuildError, library_errors
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.disk_cache import code_digest
from tokbuild.system.extras import require_extra

CONNECT_SECONDS = 3
WAIT_FOR_WORKERS_SECONDS = 60

_TASK_BYTES = 1 << 30  # each task ends by splitting its distinct words, so few large ones are best
_TASKS_A_THREAD = 4
_SUMMED_AT_ONCE = 4
_SAME_RELEASE = ("tokbuild", "tokenizers", "huggingface_hub", "pyarrow")
_INSTALL_HELP = "install the same tokbuild and Dask for the scheduler and every worker"


@contextmanager
def connect(address: str, threads: int) -> Iterator["Cluster"]:
    """`address` is a scheduler's, or "local" to start `threads` workers."""
    require_extra("cluster", "counting on a cluster")
    if address == "local":
        _require_main_guard()
    import distributed

    with ExitStack() as stack:
        help = "start one with `dask scheduler` and give the address that it prints, or `local`"
        with library_errors(f"cannot reach a Dask scheduler at `{address}`", help):
            target = address
            if address == "local":
                target = stack.enter_context(
                    distributed.LocalCluster(
                        n_workers=threads,
                        threads_per_worker=1,
                        memory_limit=None,  # Dask would pause a full worker for ever
                        host="127.0.0.1",
                        dashboard_address="127.0.0.1:0",
                        scheduler_kwargs={"dashboard": False},
                        local_directory=stack.enter_context(tempfile.TemporaryDirectory()),
                        silence_logs=logging.CRITICAL,
                    )
                )
            client = distributed.Client(target, timeout=CONNECT_SECONDS, set_as_default=False)
        stack.callback(client.close)
        yield Cluster(client)


def _require_main_guard() -> None:
    """A local worker imports the user's script, which must not start the build all over again."""
    frames = [
        frame for frame, _ in traceback.walk_stack(None) if frame.f_code.co_name == "<module>"
    ]
    for frame in frames:
        path = frame.f_globals.get("__file__")
        if frame.f_globals.get("__name__") != "__main__" or not path or not os.path.isfile(path):
            continue
        if os.path.basename(path) == "__main__.py":  # which multiprocessing does not import
            continue
        script = ast.parse(Path(path).read_bytes())
        if not any(
            node.lineno <= frame.f_lineno <= (node.end_lineno or 0)
            and "__name__" in ast.dump(node.test)
            for node in ast.walk(script)
            if isinstance(node, ast.If)
        ):
            raise TokbuildError.of(
                '`cluster="local"` starts processes that would each run this script again',
                'put the call under `if __name__ == "__main__":`',
                location=Location(path, frame.f_lineno),
            )


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def check_files(self, files: Sequence[File]) -> None:
        """Refuse, before any counting, workers that would read or split other text than here."""
        with self._failures():
            self._threads()
            for package in _SAME_RELEASE:
                ours = importlib.metadata.version(package)
                theirs = self._client.run(importlib.metadata.version, package, on_error="return")
                for worker, release in theirs.items():
                    if release != ours and not isinstance(release, OSError):  # just died
                        has = release if isinstance(release, str) else "none"
                        message = f"the worker {worker} needs {package} {ours}, and has {has}"
                        raise TokbuildError.of(message, _INSTALL_HELP)
            for worker, digest in self._client.run(code_digest, on_error="return").items():
                if digest != code_digest() and not isinstance(digest, OSError):
                    message = f"the worker {worker} has other code under tokbuild's version number"
                    raise TokbuildError.of(message, _INSTALL_HELP)
            for worker, fault in self._client.run(_first_unseen, files, on_error="ignore").items():
                if fault:
                    help = (
                        "keep the corpus on a file system that all workers mount at the same path"
                    )
                    raise TokbuildError.of(f"the worker {worker} {fault}", help)

    def count(
        self, parts: Sequence[Part], pipeline: TokenizerFile, advance: progress.Advance
    ) -> Tally:
        """Count as many of the parts as make a few tasks for each thread."""
        CompiledPipeline.of(pipeline)  # a slow step is announced here, and not on the workers
        with self._failures():
            submit = self._client.submit
            runs, steps = _runs(parts, self._threads()), json.dumps(pipeline.pipeline())
            level = [submit(_count_run, run, steps, pure=False) for run in runs]
            for task, run in zip(level, runs, strict=True):
                size = sum(part.size for part in run)
                task.add_done_callback(lambda _, size=size: advance(size))
            del task  # a result is kept for as long as its future is
            while len(level) > 1:
                starts = range(0, len(level), _SUMMED_AT_ONCE)
                level = [submit(add_tallies, *level[at : at + _SUMMED_AT_ONCE]) for at in starts]
            while True:
                try:
                    tally: Tally = level[0].result(timeout=1)
                    return tally
                except TimeoutError:
                    self._threads()

    def _threads(self) -> int:
        """The workers' threads, once there are any."""
        if not (threads := self._client.nthreads()):
            progress.say("Waiting for the cluster's workers")
            deadline = time.monotonic() + WAIT_FOR_WORKERS_SECONDS
            while not (threads := self._client.nthreads()):
                if time.monotonic() > deadline:
                    help = "start some with `dask worker ADDRESS`"
                    raise TokbuildError.of("the cluster has no workers", help)
                time.sleep(0.2)
        return int(sum(threads.values()))

    @contextmanager
    def _failures(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except UnicodeError:
            raise  # the source finds the line
        except KilledWorker as error:
            help = "if they ran out of memory, give them more, or set `max_bytes` on the source"
            raise TokbuildError.of("several workers died on the same task", help) from error
        except Exception:
            with library_errors("the cluster failed", f"check that it is running; {_INSTALL_HELP}"):
                raise


def _count_run(parts: Sequence[Part], steps: str) -> Tally:
    return count_parts(parts, _pipeline(steps))


@lru_cache(maxsize=1)
def _pipeline(steps: str) -> TokenizerFile:
    """One object for all of a worker's tasks, which then share its automata."""
    return TokenizerFile.model_validate_json(steps)


def _runs(parts: Sequence[Part], threads: int) -> list[Sequence[Part]]:
    """The first parts in even runs. A part of unknown size is a run by itself."""
    most = _TASKS_A_THREAD * threads
    sizes = [part.size or _TASK_BYTES for part in parts]
    parts = parts[: most * max(1, _TASK_BYTES // max(sizes))]
    worthwhile = sum(sizes[: len(parts)]) * _TASKS_A_THREAD // _TASK_BYTES
    tasks = min(len(parts), most, max(threads, worthwhile))
    cuts = [len(parts) * index // tasks for index in range(tasks + 1)]
    return [parts[start:end] for start, end in pairwise(cuts)]


def _first_unseen(files: Sequence[File]) -> str | None:
    for file in files:
        if not os.access(file.path, os.R_OK):
            return f"cannot see `{file.path}`"
        status = os.stat(file.path)
        if (status.st_size, status.st_mtime_ns // 10**9) != (file.size, file.stamp[0] // 10**9):
            return f"sees another file at `{file.path}`: its size or date differs"
    return None
