"""The cache of compiled kernels, seen from fresh processes."""

import os
import subprocess
import sys

HELPER = """
from tokbuild.kernels import helper

@helper
def step(number):
    return number + {}
"""
MAIN = """
from part import step
from tokbuild import progress
from tokbuild.kernels import tight_kernel

@tight_kernel
def twice(number):
    return step(step(number))

listener = progress.Listener()
listener.say = lambda message: print(message.split()[0])
with progress.listening(listener):
    print(twice(0))
"""


def test_a_kernel_is_compiled_again_only_when_it_must_be(tmp_path):
    def run():
        command = [sys.executable, "-B", tmp_path / "main.py"]
        environment = os.environ | {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "user")}
        return subprocess.check_output(command, text=True, env=environment).split()

    (tmp_path / "main.py").write_text(MAIN)
    (tmp_path / "part.py").write_text(HELPER.format(1))
    (tmp_path / "__pycache__").touch()  # nothing can be written beside the source
    assert run() == ["Compiling", "2"]
    assert run() == ["2"]
    (tmp_path / "part.py").write_text(HELPER.format(2))
    assert run() == ["Compiling", "4"]
