import os
import signal
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

_SEEDED = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=100, **_SEEDED)
settings.register_profile("thorough", max_examples=5000, **_SEEDED)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

collect_ignore = [] if find_spec("torch") else ["transplant"]


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["TOKBUILD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def cli(monkeypatch):
    """Run `main` in this process: `cli("check", path)` has exit_code, stdout, stderr and output."""
    from typer.testing import CliRunner

    from tokbuild.cli.app import main

    def run(*words):
        monkeypatch.setattr("sys.argv", ["tokbuild", *map(str, words)])
        on_termination = signal.getsignal(signal.SIGTERM)
        with CliRunner().isolation() as streams:
            with pytest.raises(SystemExit) as ended:
                main()
            sys.stdout.flush(), sys.stderr.flush()
            stdout, stderr, output = (stream.getvalue().decode() for stream in streams)
        signal.signal(signal.SIGTERM, on_termination)
        assert "a fault in tokbuild" not in stderr or run.expects_a_bug, stderr
        return SimpleNamespace(
            exit_code=ended.value.code, stdout=stdout, stderr=stderr, output=output
        )

    run.expects_a_bug = False
    return run


@pytest.fixture
def project(tmp_path):
    from tests.projects import Project

    return Project(tmp_path)
