"""The second process, seen from fresh ones, since a test run has imported transformers."""

import json
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from tests.projects import BYTE_LEVEL

START = """
import os, sys, tokbuild
from tokbuild.system.worker import Worker
def children():
    import psutil
    return psutil.Process().children()
"""


def run(program, *arguments):
    command = [sys.executable, "-c", START + program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=200).stdout


def test_a_build_gives_the_same_bundle_without_importing_transformers_itself(project):
    here = project.build(BYTE_LEVEL).path
    program = """
tokbuild.build(sys.argv[1], sys.argv[2], threads=2)
print("transformers" in sys.modules, children())
"""
    recipe, out = next(here.parent.parent.glob("*.yaml")), here.parent / "other"
    assert run(program, recipe, out) == "False []\n"
    for path in here.iterdir():
        assert (out / here.name / path.name).read_bytes() == path.read_bytes()


def test_a_fault_that_it_finds_is_reported(project):
    config = project.build(BYTE_LEVEL).path / "tokenizer_config.json"
    config.write_text(json.dumps({"tokenizer_class": "BertTokenizer"}))
    program = """
from pathlib import Path
from tokbuild.verify.load_test import load_test
with Worker() as worker:
    checks = load_test(Path(sys.argv[1]), worker=worker)
    failed = [check.name for check in checks if not check.passed]
print(failed, "transformers" in sys.modules)
"""
    assert run(program, config.parent) == "['same ids'] False\n"


def test_a_call_runs_here_once_the_process_has_died():
    program = """
with Worker() as worker:
    for turn in range(3):
        with worker.calling(os.getpid) as result:
            print(result() == os.getpid())
        for child in children():
            child.kill()
"""
    assert run(program).split() == ["False", "True", "True"]


def test_it_does_not_outlive_a_killed_build():
    program = """
import time
with Worker() as worker:
    with worker.calling(time.sleep, 1000):
        print(children()[0].pid, flush=True)
        os._exit(0)
"""
    orphan, deadline = int(run(program)), time.monotonic() + 60
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(orphan).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
