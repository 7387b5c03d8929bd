"""How Python functions become machine code: numba's decorators, its disk cache, and intrinsics.

Compiled code checks no bounds. Tests set NUMBA_BOUNDSCHECK=1, which has a cache of its own.
"""

import functools
import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy
from llvmlite import ir
from numba.core import caching, cgutils, types

from tokbuild import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# Conversions for kernels. An unsigned index spares numba's test for a negative one, but
# arithmetic that mixes the two kinds may give a float.
signed = cast(Callable[[Any], int], numpy.int64)
unsigned = cast(Callable[[Any], int], numpy.uint64)

_CONSTANT = (int, float, numpy.number, numpy.ndarray, numpy.dtype)
_NAMES_USED: dict[str, set[str]] = {}  # by the compiled functions of each module


def tight_kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk.

    It may allocate nothing and return only numbers, which spares it numba's reference counting.
    """
    dispatcher = _compile(function)
    if not numba.config.DISABLE_JIT:
        vars(dispatcher)["_cache"] = _LazyCache(function)
    return dispatcher


def helper(function: Function) -> Function:
    """A part of a kernel, inlined into it. It allocates nothing and returns only numbers."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """An operation written in LLVM's own terms, which are not tied to one processor."""
    _NAMES_USED.setdefault(typer.__module__, set())
    return cast(Callable[..., Any], numba.extending.intrinsic(typer))


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)` starts loading that item into the cache. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        item = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
        int32, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep_close, is_data = int32(0), int32(3), int32(1)
        builder.call(function, [builder.bitcast(item, pointer), read, keep_close, is_data])

    return types.void(array, index), generate


def _compile(function: Function, **options: bool) -> Function:
    _NAMES_USED.setdefault(function.__module__, set()).update(function.__code__.co_names)
    jit = numba.njit(nogil=True, _nrt=False, error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Function, jit(function))


class _LazyCache:
    """Numba's disk cache, but quicker to load, never stale, and never a reason to fail.

    Numba keeps it beside the source, or in the user's cache folder if that is read-only.
    """

    cache_path = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @functools.cached_property
    def _disk(self) -> Any:
        disk = caching.FunctionCache(self._function)
        stamp = _source_digest(self._function.__module__)
        # Numba writes its index before the code, so under one name a new index could find old code.
        name = f"{disk._impl.filename_base}.{stamp[:12]}" + ".checked" * bool(
            numba.config.BOUNDSCHECK
        )
        disk._cache_file = caching.IndexDataCacheFile(disk.cache_path, name, stamp)
        return disk

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The public method first sets up numba's whole compiler and allocator, which takes 0.2 s.
        with suppress(Exception):  # no writable folder, or a damaged file: compile afresh
            if compiled := self._disk._load_overload(signature, context):
                return compiled
        _announce()
        context.refresh()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, RuntimeError):  # a full disk, or no writable folder
            try:
                self._disk.save_overload(signature, compiled)
            except Exception:  # a damaged index
                self._disk.flush()
                self._disk.save_overload(signature, compiled)


@functools.cache
def _source_digest(module: str) -> str:
    """A digest of all that a module's kernels are made of, imported helpers and constants too."""
    names = vars(sys.modules[module])
    digest = hashlib.sha256(Path(names["__file__"]).read_bytes())
    for name, value in sorted(names.items()):
        origin = getattr(getattr(value, "_defn", value), "__module__", None)
        if name in _NAMES_USED[module] and isinstance(value, _CONSTANT):
            digest.update(repr((name, numpy.asarray(value).tolist())).encode())
        elif origin != module and origin in _NAMES_USED:
            digest.update(_source_digest(origin).encode())
        elif isinstance(value, type):
            digest.update(repr(getattr(value, "_fields", ())).encode())
    return digest.hexdigest()


@functools.cache
def _announce() -> None:
    progress.say("Compiling the trainers for this machine. It takes some seconds, this once.")
