"""A real scheduler and two worker processes, on loopback."""

import logging
import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.projects import BYTE_LEVEL
from tests.words import count_corpus
from tokbuild.corpus.source_section import Source
from tokbuild.corpus.sources import LocalSource, open_corpus
from tokbuild.count import cluster
from tokbuild.diagnostics import TokbuildError
from tokbuild.schema.tokenizer_file import TokenizerFile

distributed = pytest.importorskip("distributed")

PIPELINE = TokenizerFile.model_validate(
    {"pre_tokenizer": {"type": "WhitespaceSplit"}, "model": {"type": "BPE"}}
)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path_factory.mktemp("dask")),
        silence_logs=logging.CRITICAL,
    ) as started:
        yield started


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKBUILD_CACHE_SIZE", "0")
    monkeypatch.setattr(LocalSource, "parts", lambda source: source._cut(2000))
    (tmp_path / "a.txt").write_text("".join(f"w{n % 91} x{n}\n" for n in range(5000)))
    return open_corpus([Source(files=["a.txt"])], tmp_path)


def count(corpus, address=None):
    counted = count_corpus(corpus, PIPELINE, threads=1, cluster=address)
    return counted.words.to_dict(), counted.sources


def test_a_file_that_workers_cannot_see(running, corpus, tmp_path):
    os.utime(tmp_path / "a.txt", (0, 0))
    with pytest.raises(TokbuildError, match=r"worker tcp.* sees another file"):
        count(corpus, running.scheduler_address)
    (tmp_path / "a.txt").unlink()
    with pytest.raises(TokbuildError, match=r"worker tcp.* cannot see .*a.txt"):
        count(corpus, running.scheduler_address)


def test_a_workers_failure_names_the_line(running, corpus, tmp_path):
    (tmp_path / "b.txt").write_bytes(b"fine\ncaf\xe9")
    with pytest.raises(TokbuildError, match=r"b.txt:2\n"):
        count(open_corpus([Source(files=["b.txt"])], tmp_path), running.scheduler_address)


def test_the_same_counts_also_when_a_worker_dies_midway(running, corpus, tmp_path, monkeypatch):
    @dataclass
    class Fatal:
        """Ends the first process that reads it."""

        part: object
        mark: Path
        size: int

        def blocks(self):
            if not self.mark.exists():
                self.mark.touch()
                os._exit(1)
            return self.part.blocks()

    expected = count(corpus)
    assert count(corpus, running.scheduler_address) == expected
    parts = corpus[0].parts()
    parts[15] = Fatal(parts[15], tmp_path / "died", parts[15].size)
    monkeypatch.setattr(corpus[0], "parts", lambda: parts)
    monkeypatch.setattr(cluster, "_TASK_BYTES", 4000)
    assert count(corpus, running.scheduler_address) == expected
    assert (tmp_path / "died").exists()


def test_an_unreachable_scheduler(corpus, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(TokbuildError, match="cannot reach a Dask scheduler"):
            count(corpus, f"127.0.0.1:{closed.getsockname()[1]}")


def test_a_worker_with_other_code_under_the_same_version_is_refused(running, corpus, monkeypatch):
    monkeypatch.setattr(cluster, "code_digest", os.getpid)
    with pytest.raises(TokbuildError, match=r"worker tcp.* has other code"):
        count(corpus, running.scheduler_address)


@pytest.mark.parametrize("guard", ["if True:", 'if __name__ == "__main__":'])
def test_a_local_cluster_needs_a_main_guard_and_says_so_once(project, guard):
    call = f"tokbuild.train({str(project.write(BYTE_LEVEL))!r}, threads=1, cluster='local')"
    (script := project.folder / "script.py").write_text(f"import tokbuild\n{guard}\n    {call}\n")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    is_guarded = "__name__" in guard
    assert done.returncode == (not is_guarded)
    assert done.stderr.count('under `if __name__ == "__main__":`') == (not is_guarded)
    assert done.stderr.count("Traceback") == (not is_guarded)
