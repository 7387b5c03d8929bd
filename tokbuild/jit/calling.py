"""Calling a kernel. Its arguments travel in one frame of 8-byte fields, and so do its results."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from tokbuild.jit.decorators import Function
from tokbuild.jit.interpreting import IS_INTERPRETED, interpret
from tokbuild.jit.machine_code import EntryPoint, entry_of

# As `struct` spells them. Any other number is a signed integer.
_NUMBERS = {np.uint64: "Q", float: "d", np.float64: "d", bool: "?", np.bool_: "?"}
_START = ctypes.c_char * 0


class KernelError(RuntimeError):
    """Compiled code raised an exception, such as a failed bounds check. It cannot say which."""

    def __str__(self) -> str:
        return f"the kernel `{self.args[0]}` failed; NUMBA_DISABLE_JIT=1 shows where and why"


def tight_kernel(function: Function) -> Function:
    """A function that Python calls, compiled for each set of argument types. It releases the GIL.

    It takes numbers, contiguous arrays and named tuples of them. It may allocate nothing, and
    returns only numbers.
    """

    @functools.wraps(function)
    def kernel(*arguments: Any) -> Any:
        if IS_INTERPRETED:
            return interpret(function, *arguments)
        entry, frame = _prepare(function, arguments)
        results = ctypes.create_string_buffer(entry.results.size)
        if entry.run(frame, results):
            raise KernelError(function.__name__)
        values = entry.results.unpack(results)
        return values if len(values) > 1 else values[0] if values else None

    return cast(Function, kernel)


def bound(kernel: Any, *arguments: Any) -> Callable[[int], Any]:
    """A kernel with all arguments fixed but a last integer, for one thread to call very often."""
    if IS_INTERPRETED:
        return functools.partial(kernel, *arguments)
    entry, packed = _prepare(kernel.__wrapped__, (*arguments, 0))
    frame = ctypes.create_string_buffer(packed, len(packed))
    results = ctypes.create_string_buffer(entry.results.size)
    fields, run, unpack = memoryview(frame).cast("B").cast("q"), entry.run, entry.results.unpack

    def call(last: int, _kept_alive: object = arguments) -> Any:
        fields[-1] = last
        if run(frame, results):
            raise KernelError(kernel.__name__)
        return unpack(results)

    return call


def _prepare(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[EntryPoint, bytes]:
    fields: list[Any] = []
    entry = entry_of(function, _flatten(arguments, fields))
    return entry, entry.arguments.pack(*fields)


def _flatten(values: tuple[Any, ...], fields: list[Any]) -> tuple[Any, ...]:
    """Add each value's fields: an array's are its address and its shape. Returns their types."""
    signature: list[Any] = [type(values)]
    for value in values:
        if isinstance(value, np.ndarray):
            fields.append(_address(value))
            fields += value.shape
            signature.append((value.dtype, value.ndim))
        elif isinstance(value, tuple):
            signature.append(_flatten(value, fields))
        else:
            fields.append(value)
            signature.append(_NUMBERS.get(type(value), "q"))
    return tuple(signature)


def _address(array: Any) -> Any:
    if not (flags := array.flags).c_contiguous:
        raise TypeError("a kernel takes only contiguous arrays")
    # The first way is three times as quick.
    return ctypes.addressof(_START.from_buffer(array)) if flags.writeable else array.ctypes.data
