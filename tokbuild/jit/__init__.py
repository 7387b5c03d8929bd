"""Python functions as machine code. numba compiles them once; later runs need only LLVM's loader.

Compiled code checks no bounds. Tests set NUMBA_BOUNDSCHECK=1, which has a cache of its own.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy

from tokbuild.jit.calling import bound, tight_kernel
from tokbuild.jit.decorators import helper
from tokbuild.jit.interpreting import IS_INTERPRETED

__all__ = ["bound", "helper", "signed", "tight_kernel", "unsigned"]

# Conversions for kernels. An unsigned index spares numba's test for a negative one, but
# arithmetic that mixes the two kinds may give a float.
signed = cast(Callable[[Any], int], numpy.int64)
unsigned = cast(Callable[[Any], int], numpy.uint64)
if IS_INTERPRETED:  # numpy refuses a number that compiled code would wrap
    signed = lambda number: (int(number) + 2**63) % 2**64 - 2**63  # noqa: E731
    unsigned = lambda number: cast(int, numpy.uint64(int(number) % 2**64))  # noqa: E731
