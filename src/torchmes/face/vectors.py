"""A vector of 16 floats for Numba kernels, which LLVM turns into the processor's widest instructions.

Numba vectorises long loops by itself, but not the short runs of channels that the face models are made of.
Arrays are contiguous float32, places count their elements, and no place is checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

LANES = 16
"""Floats in a vector."""
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FLOAT_BYTES = 4


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_vector = _VectorType()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where an element lies. The first two arguments are its array and its place."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@intrinsic
def load(typing: Any, array: Any, place: Any) -> Any:
    """The vector that starts at `place` in `array`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=_FLOAT_BYTES)

    return _vector(array, types.intp), emit


@intrinsic
def repeated(typing: Any, array: Any, place: Any) -> Any:
    """A vector that holds the one element at `place` of `array` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = builder.load(_address(context, builder, signature, arguments))
        in_first_lane = builder.insert_element(_VECTOR(None), element, ir.IntType(32)(0))
        all_from_first = ir.VectorType(ir.IntType(32), LANES)(None)
        return builder.shuffle_vector(in_first_lane, in_first_lane, all_from_first)

    return _vector(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, place: Any, values: Any) -> Any:
    """Write the vector `values` into `array`, from `place` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _VECTOR.as_pointer()), align=_FLOAT_BYTES)

    return types.void(array, types.intp, _vector), emit


@intrinsic
def add(typing: Any, a: Any, b: Any) -> Any:
    """`a + b`, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments)

    return _vector(_vector, _vector), emit


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, total: Any) -> Any:
    """`a * b + total`, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        function = get_or_insert_function(builder.module, function_type, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(function, arguments)

    return _vector(_vector, _vector, _vector), emit


@intrinsic
def larger(typing: Any, a: Any, b: Any) -> Any:
    """The larger of `a` and `b`, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _vector(_vector, _vector), emit


@intrinsic
def prelu(typing: Any, values: Any, slopes: Any) -> Any:
    """`values`, with the negative ones multiplied by their `slopes`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_positive = builder.fcmp_ordered(">", arguments[0], _VECTOR(None))
        return builder.select(is_positive, arguments[0], builder.fmul(*arguments))

    return _vector(_vector, _vector), emit
