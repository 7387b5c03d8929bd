"""Operations that Python has no syntax for, written in portable LLVM IR.

Each runs only while a kernel is compiled, and so imports numba only then.
"""

from typing import Any

import numpy as np

from tokbuild.jit.decorators import intrinsic

WINDOW = 64  # bytes that are compared at once, one for each bit of a mask


def _between_in_python(data: Any, index: int, low: int, high: int) -> Any:
    window = data.values[index:][:WINDOW]
    return np.packbits((low <= window) & (window <= high), bitorder="little").view("<u8")[0]


@intrinsic(lambda array, index: None)
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)` starts loading that item into the cache. Any index is harmless."""
    from llvmlite import ir
    from numba.core import cgutils, types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        item = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
        int32, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep_close, is_data = int32(0), int32(3), int32(1)
        builder.call(function, [builder.bitcast(item, pointer), read, keep_close, is_data])

    return types.void(array, index), generate


@intrinsic(lambda data, index: data.values[index:][:8].view("<u8")[0])
def load(_: Any, data: Any, index: Any) -> Any:
    """`load(data, index)`: eight bytes as a number, the first of them lowest."""
    from llvmlite import ir
    from numba.core import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments, ir.IntType(64))
        return builder.load(pointer, align=1)

    return types.uint64(data, types.intp), generate


@intrinsic(lambda data, index, value: data.values[index:][:8].view("<u8").put(0, value))
def store(_: Any, data: Any, index: Any, value: Any) -> Any:
    """`store(data, index, value)`: the reverse of `load`."""
    from llvmlite import ir
    from numba.core import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments, ir.IntType(64))
        builder.store(arguments[2], pointer, align=1)

    return types.void(data, types.intp, types.uint64), generate


@intrinsic(_between_in_python)
def between(_: Any, data: Any, index: Any, low: Any, high: Any) -> Any:
    """`between(data, index, low, high)`: bit i is set if low <= data[index + i] <= high."""
    from llvmlite import ir
    from numba.core import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), WINDOW)
        window = builder.load(_pointer(context, builder, signature, arguments, vector), align=1)
        first, lanes = ir.IntType(32)(0), ir.VectorType(ir.IntType(32), WINDOW)(None)
        low, high = (
            builder.shuffle_vector(builder.insert_element(window, bound, first), window, lanes)
            for bound in arguments[2:]
        )
        inside = builder.icmp_unsigned("<=", builder.sub(window, low), builder.sub(high, low))
        return builder.bitcast(inside, ir.IntType(WINDOW))

    return types.uint64(data, types.intp, types.uint8, types.uint8), generate


@intrinsic(lambda mask: (int(mask) & -int(mask)).bit_length() - 1)
def lowest_bit(_: Any, mask: Any) -> Any:
    """`lowest_bit(0b1100)` is 2."""
    from numba.core import cgutils, types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


@intrinsic(lambda condition, first, second: int(first if condition else second))
def pick(_: Any, condition: Any, first: Any, second: Any) -> Any:
    """`pick(condition, first, second)` is `first if condition else second`, without a branch."""
    from numba.core import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.int64(types.boolean, types.int64, types.int64), generate


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    """The address of a value of this kind at `data[index]`, the first two arguments."""
    from numba.core import cgutils

    data = context.make_array(signature.args[0])(context, builder, arguments[0])
    if context.enable_boundscheck:
        last = builder.add(arguments[1], arguments[1].type(context.get_abi_sizeof(kind) - 1))
        for index in (arguments[1], last):
            cgutils.do_boundscheck(context, builder, index, data.nitems)
    return builder.bitcast(builder.gep(data.data, [arguments[1]]), kind.as_pointer())
