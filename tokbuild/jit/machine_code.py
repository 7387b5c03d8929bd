"""Machine code from the disk into this process. The cache is never stale, and never fails a run."""

import ctypes
import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from struct import Struct
from typing import Any, NamedTuple

import llvmlite
import xxhash
from llvmlite import binding

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError
from tokbuild.jit.decorators import source_digest, source_file
from tokbuild.system.atomic_files import file_digest, write_file

_CHECKSUM = 16
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)


class EntryPoint(NamedTuple):
    run: Callable[[Any, Any], int]  # from the arguments' frame to the results'; not 0 on a fault
    arguments: Struct
    results: Struct


_entries: dict[tuple[Callable[..., Any], Any], EntryPoint] = {}
_loading = threading.Lock()


def entry_of(function: Callable[..., Any], kinds: Any) -> EntryPoint:
    if entry := _entries.get((function, kinds)):
        return entry
    with _loading:
        if (function, kinds) not in _entries:
            _entries[function, kinds] = _load(function, kinds)
    return _entries[function, kinds]


def _load(function: Callable[..., Any], kinds: Any) -> EntryPoint:
    facts = repr((source_digest(function), _described(kinds), _setting()))
    name = f"{function.__name__}_{xxhash.xxh3_128_hexdigest(facts.encode())}"
    if not (content := next(filter(None, map(_read, _places(function, name))), None)):
        _announce()
        from tokbuild.jit.compiling import compile_kernel

        content = b"\n".join(compile_kernel(function, kinds, name, _machine()))
        for path in _places(function, name):
            with suppress(TokbuildError):  # a full disk, or a read-only folder
                write_file(path, xxhash.xxh3_128_digest(content) + content)
                break
    *formats, code = content.split(b"\n", 2)
    _engine().add_object_file(binding.ObjectFileRef.from_data(code))
    _engine().finalize_object()
    return EntryPoint(_SIGNATURE(_engine().get_function_address(name)), *map(Struct, formats))


def _places(function: Callable[..., Any], name: str) -> Iterator[Path]:
    """Beside the source, as Python keeps bytecode, or else in the user's own cache.

    Never under TOKBUILD_CACHE, which may be shared with people whose code must not run here.
    """
    beside = source_file(function).with_name("__pycache__")
    yield Path(os.environ.get("NUMBA_CACHE_DIR") or beside, f"{name}.kernel")
    import platformdirs

    yield platformdirs.user_cache_path("tokbuild") / "kernels" / f"{name}.kernel"


def _read(path: Path) -> bytes | None:
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:_CHECKSUM] == xxhash.xxh3_128_digest(stored[_CHECKSUM:]):
            return stored[_CHECKSUM:]
    return None


def _described(kind: Any) -> Any:
    """A kind as plain data, with the names that a kernel can use."""
    if isinstance(kind, tuple):
        return list(map(_described, kind))
    return getattr(kind, "_fields", None) or getattr(kind, "descr", kind)


@functools.cache
def _setting() -> object:
    """All else that shapes the code. It calls nothing of numba's, whose release may change."""
    sources = sorted(map(file_digest, Path(__file__).parent.glob("*.py")))
    checks = os.environ.get("NUMBA_BOUNDSCHECK")
    return sources, llvmlite.__version__, binding.get_process_triple(), _processor(), checks


@functools.cache
def _processor() -> tuple[str, str]:
    """Its name and its features. NUMBA_CPU_NAME=generic gives code that runs on any."""
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, os.environ.get("NUMBA_CPU_FEATURES", "")
    with suppress(RuntimeError):  # LLVM cannot list them on every system
        return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    return "generic", ""


def _machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(*_processor(), opt=3, jit=True)


@functools.cache
def _engine() -> Any:
    return binding.create_mcjit_compiler(binding.parse_assembly(""), _machine())


@functools.cache
def _announce() -> None:
    progress.say("Compiling the trainers for this machine. It takes some seconds, this once.")
