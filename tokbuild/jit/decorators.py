"""Decorators for the functions that kernels call. They only mark them, and import no numba."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import xxhash

from tokbuild.jit.interpreting import IS_INTERPRETED
from tokbuild.system.atomic_files import file_digest

Function = TypeVar("Function", bound=Callable[..., Any])

ROLES: dict[Callable[..., Any], Literal["helper", "intrinsic"]] = {}

_CONSTANT = (int, float, np.number, np.ndarray, np.dtype)


def helper(function: Function) -> Function:
    """A part of a kernel, inlined into it. It allocates nothing and returns only numbers."""
    ROLES[function] = "helper"
    return function


def intrinsic(plain: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """An operation in LLVM IR, as `numba.extending.intrinsic` takes it, and in `plain` Python."""

    def mark(typer: Callable[..., Any]) -> Callable[..., Any]:
        ROLES[typer] = "intrinsic"
        return plain if IS_INTERPRETED else typer

    return mark


def globals_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The names of its module that a function uses."""
    known = function.__globals__
    return {name: known[name] for name in function.__code__.co_names if name in known}


def source_file(function: Callable[..., Any]) -> Path:
    return Path(function.__globals__["__file__"])


def is_part(value: object) -> bool:
    return callable(value) and value in ROLES


@functools.cache
def source_digest(function: Callable[..., Any]) -> str:
    """A digest of all that a function is made of, imported helpers and constants too."""
    facts: list[object] = [function.__qualname__, file_digest(source_file(function))]
    for value in globals_of(function).values():
        if is_part(value):
            facts.append(source_digest(value))
        elif isinstance(value, _CONSTANT):
            facts.append((type(value), np.asarray(value).tolist()))
    return xxhash.xxh3_128_hexdigest(repr(facts).encode())
