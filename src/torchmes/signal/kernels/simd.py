"""What the kernels are written with: a vector of 32 floats that stays in the processor's registers.

Numba vectorises only long loops, and a row of ours has 6 to 26 columns. With `load` and `store`, a kernel handles such
a row as one value, which has `+`, `-`, `*` and `/`, also with numbers. LLVM picks the instructions for each processor.

Numba's cache notices only edits of a kernel's own file. So kernels get tuned constants as arguments, and after an edit
of this file you must delete the `*.nbi` files under `__pycache__`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from torch import Tensor

from torchmes.signal.dispatch import LANES

Vector = Any
"""For annotations. The type itself exists only in compiled code."""
kernel = njit(cache=True, nogil=True, error_model="numpy")
"""Compiles a function that Python calls. It lets other threads run."""
inlined = njit(forceinline=True, error_model="numpy")
"""Compiles a function that kernels call."""

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_FLOAT_BYTES = 4
_AHEAD_BYTES = 1024, 1088  # two cache lines, about ten rows on


def array(tensor: Tensor) -> np.ndarray:
    """A `tensor` as kernels take it. It shares the memory of one that is contiguous and on the CPU."""
    values = tensor.numpy(force=True)
    return values if values.flags.c_contiguous else tensor.contiguous().numpy(force=True)


def scratch(rows: int, columns: int = LANES) -> np.ndarray:
    """A table of zeros for a kernel to work in, with `columns` rounded up to whole vectors. It starts a cache line."""
    width = -(-columns // LANES) * LANES
    memory = np.zeros(rows * width + LANES, np.float32)
    skipped = -(memory.ctypes.data // _FLOAT_BYTES) % LANES
    return memory[skipped : skipped + rows * width].reshape(rows, width)


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: Any) -> None:
        super().__init__(manager, vector_type, _FLOATS)


def _in_all_lanes(builder: Any, number: Any) -> Any:
    lanes = ir.VectorType(number.type, LANES)(ir.Undefined)
    in_first = builder.insert_element(lanes, number, _INT(0))
    return builder.shuffle_vector(in_first, lanes, ir.VectorType(_INT, LANES)(None))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    return _in_all_lanes(builder, context.cast(builder, value, kind, types.float32))


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _place(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """The address of `table[row, column]`, and how many columns there are from there on."""
    if signature.args[0] != types.float32[:, ::1]:
        raise TypeError(f"expected a contiguous float32 table, got {signature.args[0]}")
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column = (context.cast(builder, arguments[at], signature.args[at], types.intp) for at in (1, 2))
    width = builder.extract_value(table.shape, 1)
    address = builder.gep(table.data, [builder.add(builder.mul(row, width), column)])
    return builder.bitcast(address, _FLOATS.as_pointer()), builder.sub(width, column)


def _masked_place(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """The address of `table[row, column]`, its alignment, and which lanes from there on lie inside that row."""
    address, room = _place(context, builder, signature, arguments)
    # Processors do not read ahead for masked access by themselves. Asking for it makes a pass three times as fast.
    for ahead in _AHEAD_BYTES:
        later = builder.gep(builder.bitcast(address, cgutils.voidptr_t), [_INT(ahead)])
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), later, _INT(0), _INT(3), _INT(1))
    lanes = ir.VectorType(_INT, LANES)(list(range(LANES)))
    return (
        address,
        _INT(_FLOAT_BYTES),
        builder.icmp_signed("<", lanes, _in_all_lanes(builder, builder.trunc(room, _INT))),
    )


@intrinsic
def load(typing: Any, table: Any, row: Any, column: Any) -> Any:
    """`table[row, column : column + LANES]` of a contiguous float32 table. Lanes past the row's end are zero."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _masked_place(context, builder, signature, arguments)
        return _call(builder, f"llvm.masked.load.v{LANES}f32.p0", _FLOATS, *place, _FLOATS(None))

    return _VECTOR(table, row, column), build


@intrinsic
def store(typing: Any, table: Any, row: Any, column: Any, vector: Any) -> Any:
    """The reverse of `load`. Lanes past the row's end are not written."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _masked_place(context, builder, signature, arguments)
        _call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), arguments[3], *place)

    return types.none(table, row, column, vector), build


@intrinsic
def read(typing: Any, table: Any, row: Any, column: Any) -> Any:
    """A quicker `load`, for a `scratch` table that has room for all lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, _ = _place(context, builder, signature, arguments)
        return builder.load(address, align=_FLOAT_BYTES)

    return _VECTOR(table, row, column), build


@intrinsic
def write(typing: Any, table: Any, row: Any, column: Any, vector: Any) -> Any:
    """A quicker `store`, for a `scratch` table that has room for all lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, _ = _place(context, builder, signature, arguments)
        builder.store(arguments[3], address, align=_FLOAT_BYTES)

    return types.none(table, row, column, vector), build


@intrinsic
def filled(typing: Any, number: Any) -> Any:
    """A vector with `number` in every lane."""
    return _VECTOR(number), lambda context, builder, _, arguments: _as_vector(context, builder, arguments[0], number)


def _lane_by_lane(operation: Callable[[Any, Any, Any], Any], returns: Any = _VECTOR) -> Any:
    """A function of two vectors, or of a vector and a number, from an `operation(builder, a, b)` on LLVM's values."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = (_as_vector(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True))
        return operation(builder, a, b)

    @intrinsic
    def function(typing: Any, a: Any, b: Any) -> Any:
        return returns(a, b), build

    return function


minimum = _lane_by_lane(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _lane_by_lane(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
above = _lane_by_lane(lambda builder, a, b: builder.bitcast(builder.fcmp_ordered(">", a, b), _INT), types.uint32)
"""An integer whose bit i says whether lane i of the first is above that of the second."""


def _define(symbols: tuple[Callable, ...], instruction: str) -> None:
    function = _lane_by_lane(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    def for_vectors(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        return (lambda a, b: function(a, b)) if _VECTOR in (a, b) else None

    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True})(for_vectors)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul, operator.imul), "fmul")
_define((operator.truediv,), "fdiv")


@inlined
def absolute(vector: Vector) -> Vector:
    """Each lane's size."""
    return maximum(vector, 0 - vector)
