"""A Numba type for one SIMD register of float32, and the decorator for kernels that use it.

Numba vectorises a loop only if it can prove that no two arrays overlap, and never one that calls
`exp`. So kernels handle `WIDTH` numbers at a time themselves, and LLVM picks the instructions for
the CPU at hand. Arithmetic between lanes and a number applies the number to every lane.
"""

# Numba's extension API has no types.
# mypy: allow-subclassing-any, allow-untyped-decorators, disable-error-code="import-untyped"

from __future__ import annotations

import hashlib
import math
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from memenvs.engine.compiler import compile_named

WIDTH = 16 if "+avx512f" in (numba.config.CPU_FEATURES or codegen.get_host_cpu_features()) else 8

_INT = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(_INT, WIDTH)
_DIGEST = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and cache under a name that changes with all the code it reaches."""
    options = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
    return compile_named(function, f"{function.__qualname__}_{_DIGEST}", **options)


class Lanes(types.Type):
    """`WIDTH` float32 numbers."""


LANES = Lanes("Lanes")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _FLOATS)


def _repeat(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(0))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, arguments, **options)


def _on_lanes(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's code generator for `emit(builder, *vectors)`. Numbers fill a vector each."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [
            value
            if kind == LANES
            else _repeat(builder, context.cast(builder, value, kind, types.float32), _FLOATS)
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return generate


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: LANES if LANES in (a, b) else None)
    generate = _on_lanes(lambda b, x, y: getattr(b, instruction)(x, y, flags=["contract"]))
    for pair in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *pair)(generate)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return LANES(number), _on_lanes(lambda builder, x: x)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, x: Any) -> Any:
        name, zero = f"vector.reduce.fadd.v{WIDTH}f32", ir.FloatType()(0)
        return _call(builder, name, zero.type, zero, x, fastmath=["reassoc"])

    return types.float32(lanes), _on_lanes(emit)


@intrinsic
def nonzero(_: Any, lanes: Any) -> Any:
    """A bit for each lane that is not 0, the first lowest."""

    def emit(builder: Any, x: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_unordered("!=", x, _FLOATS(0.0)), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(lanes), _on_lanes(emit)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return types.int64(bits), lambda _, b, __, given: b.cttz(given[0], ir.IntType(1)(0))


def _if_above(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@intrinsic
def if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a > b else otherwise`, lane by lane."""
    return LANES(a, b, then, otherwise), _on_lanes(_if_above)


def _exp(builder: Any, x: Any) -> Any:
    """e^x = 2^n e^r, where n is whole and r small enough for a short series. NaN stays NaN."""

    def times_plus(a: Any, b: Any, c: Any) -> Any:
        return _call(builder, f"fmuladd.v{WIDTH}f32", _FLOATS, a, b, c)

    low, high = _FLOATS(-80.0), _FLOATS(80.0)
    x = _if_above(builder, low, x, low, _if_above(builder, x, high, high, x))
    rounder = _FLOATS(1.5 * 2**23 + 127)  # adding it leaves the exponent of 2^n in the lowest bits
    rounded = times_plus(x, _FLOATS(1 / math.log(2)), rounder)
    r = times_plus(builder.fsub(rounded, rounder), _FLOATS(-math.log(2)), x)
    series = _FLOATS(1 / math.factorial(6))
    for power in range(5, -1, -1):
        series = times_plus(series, r, _FLOATS(1 / math.factorial(power)))
    scale = builder.shl(builder.bitcast(rounded, _INTS), _INTS(23))
    return builder.fmul(series, builder.bitcast(scale, _FLOATS), flags=["contract"])


def _logistic(builder: Any, x: Any, height: float) -> Any:
    decay = _exp(builder, builder.fmul(x, _FLOATS(-height)))
    return builder.fdiv(_FLOATS(height), builder.fadd(decay, _FLOATS(1.0), flags=["contract"]))


@intrinsic
def exp(_: Any, x: Any) -> Any:
    """To a relative error of 1e-6, with x clipped to -80 and 80."""
    return LANES(x), _on_lanes(_exp)


@intrinsic
def sigmoid(_: Any, x: Any) -> Any:
    return LANES(x), _on_lanes(lambda builder, x: _logistic(builder, x, 1.0))


@intrinsic
def tanh(_: Any, x: Any) -> Any:
    return LANES(x), _on_lanes(lambda b, x: b.fsub(_logistic(b, x, 2.0), _FLOATS(1.0)))


def _is_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and (array.dtype, array.layout) == (types.float32, "C")


def _locate(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """The address of `array[index]`, whether its row has `WIDTH` more, and the lanes inside it."""
    kind, kinds = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    index = [
        context.cast(builder, value, own, types.intp)
        for value, own in zip(cgutils.unpack_tuple(builder, arguments[1]), kinds, strict=True)
    ]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index, wraparound=False)
    left = builder.sub(cgutils.unpack_tuple(builder, array.shape)[-1], index[-1])
    counts = _repeat(builder, builder.trunc(left, _INT), _INTS)
    return (
        builder.bitcast(pointer, _FLOATS.as_pointer()),
        builder.icmp_signed(">=", left, left.type(WIDTH)),
        builder.icmp_signed("<", _INTS(list(range(WIDTH))), counts),
    )


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` and the numbers after it, with zeros beyond the end of the last axis."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, whole, inside = _locate(context, builder, signature, arguments)
        result = cgutils.alloca_once(builder, _FLOATS)
        with builder.if_else(whole, likely=True) as (then, otherwise):
            with then:
                builder.store(builder.load(pointer, align=4), result)
            with otherwise:
                name = f"masked.load.v{WIDTH}f32.p0"
                part = _call(builder, name, _FLOATS, pointer, _INT(4), inside, _FLOATS(0.0))
                builder.store(part, result)
        return builder.load(result)

    return (LANES(array, index), generate) if _is_floats(array) else None


@intrinsic
def load_whole(_: Any, array: Any, index: Any) -> Any:
    """`load`, for a place that is known to have `WIDTH` numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_locate(context, builder, signature, arguments)[0], align=4)

    return (LANES(array, index), generate) if _is_floats(array) else None


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write from `array[index]` on, but not beyond the end of the last axis."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, whole, inside = _locate(context, builder, signature, arguments)
        with builder.if_else(whole, likely=True) as (then, otherwise):
            with then:
                builder.store(arguments[2], pointer, align=4)
            with otherwise:
                name = f"masked.store.v{WIDTH}f32.p0"
                _call(builder, name, ir.VoidType(), arguments[2], pointer, _INT(4), inside)

    return (types.void(array, index, LANES), generate) if _is_floats(array) else None
