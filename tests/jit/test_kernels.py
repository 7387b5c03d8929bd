"""Calling kernels, and their cache as fresh processes see it."""

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokbuild
from tests.projects import BYTE_LEVEL
from tokbuild.jit import bound, tight_kernel
from tokbuild.jit.calling import KernelError

HELPER = """
from tokbuild.jit import helper

@helper
def step(number):
    return number + {}
"""
MAIN = """
import sys
from part import step
from tokbuild import progress
from tokbuild.jit import tight_kernel

@tight_kernel
def twice(number):
    return step(step(number))

listener = progress.Listener()
listener.say = lambda message: print(message.split()[0])
with progress.listening(listener):
    print(twice(0), *{"numba"} & set(sys.modules))
"""


def test_a_kernel_is_compiled_again_only_when_it_must_be(tmp_path):
    def run():
        command = [sys.executable, "-B", tmp_path / "main.py"]
        environment = os.environ | {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "user")}
        return subprocess.check_output(command, text=True, env=environment).split()

    (tmp_path / "main.py").write_text(MAIN)
    (tmp_path / "part.py").write_text(HELPER.format(1))
    (tmp_path / "__pycache__").touch()  # nothing can be written beside the source
    assert run() == ["Compiling", "2", "numba"]
    assert run() == ["2"]
    (tmp_path / "part.py").write_text(HELPER.format(2))
    assert run() == ["Compiling", "4", "numba"]
    for stored in (tmp_path / "user").rglob("*.kernel"):
        stored.write_bytes(stored.read_bytes()[:-1])
    assert run() == ["Compiling", "4", "numba"]


class Grid(NamedTuple):
    cells: np.ndarray
    scale: float


@tight_kernel
def look_up(grid, row, is_negated, column):
    cell = grid.cells[row, column]
    return -cell if is_negated else cell, cell * grid.scale, cell > 4


@given(st.sampled_from(["i1", "i4", "i8"]), st.integers(0, 2), st.booleans(), st.integers(-4, 3))
def test_a_kernel_gives_what_python_gives(dtype, row, is_negated, column):
    arguments = Grid(np.arange(12, dtype=dtype).reshape(3, 4), 0.5), row, is_negated
    expected = look_up.__wrapped__(*arguments, column)
    assert look_up(*arguments, column) == bound(look_up, *arguments)(column) == expected


def test_numpy_numbers_are_taken_like_python_s():
    grid = Grid(np.arange(12).reshape(3, 4), np.float64(0.5))
    assert look_up(grid, np.int32(1), np.True_, np.uint8(2)) == (-6, 3.0, True)


def test_the_tests_do_check_bounds():
    grid = Grid(np.zeros((3, 4), np.int64), 1.0)
    with pytest.raises(KernelError, match="`look_up` failed"):
        look_up(grid, 3, False, 0)
    with pytest.raises(KernelError, match="`look_up` failed"):
        bound(look_up, grid, 0, False)(4)


def test_an_array_with_gaps_is_refused_and_not_misread():
    with pytest.raises(TypeError, match="contiguous"):
        look_up(Grid(np.zeros((3, 4), np.int64)[:, ::2], 1.0), 0, False, 0)


def test_kernels_that_run_as_python_learn_the_same_tokenizers(project):
    base = project.build(BYTE_LEVEL + "trainer: {vocab_size: 270}").path
    metaspace = "normalizer: NFKC\npre_tokenizer: Metaspace\nspecial_tokens: {unk: <unk>}\n"
    recipes = []
    for body in (
        BYTE_LEVEL,
        metaspace + "model: Unigram",
        f"base: {base}\nextend: {{new_tokens: 9}}",
    ):
        recipes.append(project.write(body).rename(project.folder / f"{len(recipes)}.yaml"))
    program = """
import sys, tokbuild
print([tokbuild.train(recipe).to_str() for recipe in sys.argv[1:]])
assert not sys.modules["tokbuild.jit.machine_code"]._entries
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "TOKBUILD_CACHE_SIZE": "0"}
    command = [sys.executable, "-X", "utf8", "-c", program, *recipes]
    interpreted = subprocess.check_output(command, env=environment, encoding="utf-8")
    assert interpreted == f"{[tokbuild.train(recipe).to_str() for recipe in recipes]}\n"
