"""What every command does in a shell that is less than ideal."""

import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.projects import BYTE_LEVEL
from tokbuild.cli import commands


def shell(line, folder):
    run = ["sh", "-c", f'exec "$0" -m tokbuild {line}', sys.executable]
    return subprocess.run(run, cwd=folder, capture_output=True, text=True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_a_message(tmp_path):
    done = shell("schema >/dev/full", tmp_path)
    assert done.returncode != 0
    assert done.stderr.startswith("error: cannot read or write")


def test_standard_error_may_be_closed(project):
    project.write(BYTE_LEVEL)
    done = shell("check mine.yaml 2>&-", project.folder)
    assert (done.returncode, done.stdout) == (0, "mine.yaml: ok (BPE)\n")


@pytest.mark.parametrize("command", ["init", "compare", "verify"])
def test_a_corpus_name_that_is_not_text_is_refused(cli, command):
    done = cli(command, "mine", "--corpus", "caf\udce9.txt")
    assert done.exit_code == 2
    assert "rename it" in done.stderr


@pytest.mark.parametrize("debug", ["", "1"])
def test_our_own_bug_is_called_one_even_around_a_library_call(cli, project, monkeypatch, debug):
    project.write(BYTE_LEVEL)
    monkeypatch.delattr("tokbuild.verify.load_test.Tokenizer")
    monkeypatch.setenv("TOKBUILD_DEBUG", debug)
    cli.expects_a_bug = True
    done = cli("build", project.recipe, "--out", project.bundle)
    assert done.exit_code == 1
    assert "a fault in tokbuild, not in your input: NameError" in done.stderr
    assert ("Traceback (most recent call last)" in done.stderr) == bool(debug)


@pytest.mark.parametrize("command", [each.name for each in pkgutil.iter_modules(commands.__path__)])
def test_help_shows_no_python_types(cli, command):
    shown = cli(command, "--help").stdout
    assert "Options:" in shown
    assert not re.search(r"(?i)<(str|int|float|path|list|tuple)\b", shown)
