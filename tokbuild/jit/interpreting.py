"""Running kernels as Python, for a debugger or a coverage tool: NUMBA_DISABLE_JIT=1.

Compiled code widens what it reads from an array to 64 bits, and wraps what it writes. numpy would
compute in the array's own narrow type, so arrays are wrapped to behave as they do when compiled.
"""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

IS_INTERPRETED = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")


class _Widening:
    """An array or a record."""

    def __init__(self, values: Any) -> None:
        self.values, self.shape = values, values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return _widened(self.values[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self.values[index] = np.asarray(getattr(value, "values", value)).astype(
            self.values[index].dtype
        )


def _widened(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.void):
        return _Widening(value)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_widened, value))
    return int(value) if isinstance(value, np.integer) and value.dtype != np.uint64 else value


def interpret(function: Callable[..., Any], *arguments: Any) -> Any:
    with np.errstate(all="ignore"):
        return function(*_widened(arguments))
