"""A kernel to an object file, by numba. Only a machine's first runs import this."""

import functools
from collections.abc import Callable, Iterator
from itertools import count
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types

from tokbuild.jit.decorators import ROLES, globals_of, is_part

_NUMBERS = {"q": types.int64, "Q": types.uint64, "d": types.float64, "?": types.boolean}
_FORMATS: dict[Any, str] = {
    types.uint64: "Q",
    types.float64: "d",
    types.boolean: "?7x",
    types.none: "",
}
_FIELD = ir.IntType(64)


def compile_kernel(
    function: Callable[..., Any], kinds: Any, name: str, machine: Any
) -> tuple[bytes, bytes, bytes]:
    """The two frames' formats for `struct`, and code in which `name` takes those frames."""
    dispatcher, arguments = _jit(function), tuple(_numba_type(kinds))
    dispatcher.compile(arguments)
    compiled = dispatcher.overloads[arguments]
    entry = _entry(compiled, name)
    module = binding.parse_assembly(dispatcher.inspect_llvm(arguments))
    module.link_in(binding.parse_assembly(str(entry)))
    for each in module.functions:
        if each.is_declaration and not each.name.startswith("llvm."):
            raise TypeError(f"{function.__name__} needs `{each.name}`, which only numba can load")
        if not each.is_declaration and each.name != name:
            each.linkage = "internal"  # kernels share helpers, whose names must not clash
    takes, gives = _format(types.Tuple(arguments)), _format(compiled.signature.return_type)
    return takes.encode(), gives.encode(), machine.emit_object(module)


@functools.cache
def _jit(function: Callable[..., Any]) -> Any:
    """A compiled copy of a function, which calls compiled copies of its helpers."""
    if ROLES.get(function) == "intrinsic":
        return numba.extending.intrinsic(function)
    parts = {name: _jit(value) for name, value in globals_of(function).items() if is_part(value)}
    names = function.__globals__ | parts
    copy = FunctionType(function.__code__, names, argdefs=function.__defaults__)
    bare = {"_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
    return numba.njit(copy, error_model="numpy", forceinline=function in ROLES, **bare)


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, str):
        return _NUMBERS[kind]
    if isinstance(kind[0], np.dtype):
        return types.Array(numba.from_dtype(kind[0]), kind[1], "C")
    return types.BaseTuple.from_types(list(map(_numba_type, kind[1:])), kind[0])


def _format(kind: Any) -> str:
    if isinstance(kind, types.BaseTuple):
        return "".join(map(_format, kind))
    if isinstance(kind, types.Array):
        return "P" + "q" * int(kind.ndim)
    return _FORMATS.get(kind, "q")


def _entry(compiled: Any, name: str) -> ir.Module:
    """`int name(int64* arguments, int64* results)`, which calls the kernel."""
    context, signature = compiled.target_context, compiled.signature
    module, frame = context.create_module(name), _FIELD.as_pointer()
    function = ir.Function(module, ir.FunctionType(ir.IntType(32), [frame, frame]), name)
    builder = ir.IRBuilder(function.append_basic_block())
    inputs, outputs = (_addresses(builder, start) for start in function.args)

    def read(kind: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            return context.make_tuple(builder, kind, list(map(read, kind)))
        field = builder.load(next(inputs))
        if kind == types.boolean:
            return builder.trunc(field, ir.IntType(1))
        if not isinstance(kind, types.Array):
            return builder.bitcast(field, context.get_value_type(kind))
        array = context.make_array(kind)(context, builder)
        shape = [builder.load(next(inputs)) for _ in range(kind.ndim)]
        strides = [_FIELD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
        for size in reversed(shape[1:]):
            strides.insert(0, builder.mul(strides[0], size))
        data = builder.inttoptr(field, array.data.type)
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return array._getvalue()

    def write(kind: Any, value: Any) -> None:
        if isinstance(kind, types.BaseTuple):
            for index, part in enumerate(kind):
                write(part, builder.extract_value(value, index))
        elif kind != types.none:
            wide = kind if kind == types.float64 else types.int64
            value = context.cast(builder, value, kind, wide)
            builder.store(builder.bitcast(value, _FIELD), next(outputs))

    arguments = list(map(read, signature.args))
    call = context.call_internal_no_propagate
    status, result = call(builder, compiled.fndesc, signature, arguments)
    write(signature.return_type, result)
    builder.ret(builder.zext(status.is_error, ir.IntType(32)))
    return module


def _addresses(builder: Any, frame: Any) -> Iterator[Any]:
    return (builder.gep(frame, [_FIELD(index)]) for index in count())
