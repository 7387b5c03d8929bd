"""What every command does in a shell that is less than ideal."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.projects import BYTE_LEVEL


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
