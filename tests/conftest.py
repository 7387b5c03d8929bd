import os
from importlib.util import find_spec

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
def cli():
    """Run a command in this process: `cli("check", path)` has exit_code, stdout and stderr."""
    from typer.testing import CliRunner

    from tokbuild.cli.app import app

    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def project(tmp_path):
    from tests.projects import Project

    return Project(tmp_path)
