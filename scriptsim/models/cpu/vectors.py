"""Vectors of float32 for kernels. Spelling them out fixes the order of every sum, whatever the optimiser thinks.

Addresses are plain integers, in bytes. An `index` counts elements from an address.
"""

# mypy: disable-error-code="import-untyped, no-untyped-call, no-any-return"

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import models, register_model

from scriptsim.models.cpu.compiling import NUMBA_TYPES, Builder, instruction, kernel, lower
from scriptsim.models.cpu.target import HAS_FLOAT16, LANES

I16, I32, I64, F32 = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
FLOATS, WORDS = ir.VectorType(F32, LANES), ir.VectorType(I32, LANES)
LOWEST_EXPONENT = -80.0  # exp gives 0 below this, well clear of the denormals that slow some processors


class Vector:
    """LANES floats in a register. It exists only in compiled code."""

    if TYPE_CHECKING:

        def __add__(self, other: "Vector") -> "Vector": ...
        def __sub__(self, other: "Vector") -> "Vector": ...
        def __mul__(self, other: "Vector") -> "Vector": ...
        def __truediv__(self, other: "Vector") -> "Vector": ...


class VectorType(numba.types.Type):
    pass


NUMBA_TYPES[Vector] = VectorType("Vector")
register_model(VectorType)(lambda manager, type_: models.PrimitiveModel(manager, type_, FLOATS))
lower(operator.add, Vector, [Vector, Vector], ir.IRBuilder.fadd)
lower(operator.sub, Vector, [Vector, Vector], ir.IRBuilder.fsub)
lower(operator.mul, Vector, [Vector, Vector], ir.IRBuilder.fmul)
lower(operator.truediv, Vector, [Vector, Vector], ir.IRBuilder.fdiv)


def call(b: Builder, name: str, result: Any, *arguments: Any) -> Any:
    type_ = ir.FunctionType(result, [argument.type for argument in arguments])
    return b.call(cgutils.get_or_insert_function(b.module, type_, name), arguments)


def pointer(b: Builder, address: Any, type_: Any, index: Any = None) -> Any:
    start = b.inttoptr(address, type_.as_pointer())
    return start if index is None else b.gep(start, [index])


def broadcast(b: Builder, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(None)
    return b.shuffle_vector(b.insert_element(empty, value, I32(0)), empty, WORDS(None))


def multiply_add(b: Builder, x: Any, y: Any, z: Any) -> Any:
    return call(b, f"llvm.fmuladd.v{LANES}f32", FLOATS, x, y, z)


def _each(b: Builder, count: Any, whole: Callable[[], Any], single: Callable[[Any], Any]) -> None:
    """Move a whole vector if `count` allows, or else that many single lanes."""
    with b.if_else(b.icmp_signed(">=", count, I64(LANES)), likely=True) as (enough, fewer):
        with enough:
            whole()
        with fewer, cgutils.for_range(b, count) as loop:
            single(loop.index)


def _store(b: Builder, address: Any, index: Any, end: Any, value: Any) -> None:
    start = pointer(b, address, value.type.element, index)
    _each(
        b,
        b.sub(end, index),
        lambda: b.store(value, b.bitcast(start, value.type.as_pointer()), align=1),
        lambda lane: b.store(b.extract_element(value, lane), b.gep(start, [lane])),
    )


def _fold(b: Builder, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for level in range(LANES.bit_length() - 1):
        value = combine(value, b.shuffle_vector(value, value, WORDS([lane ^ (1 << level) for lane in range(LANES)])))
    return b.extract_element(value, I32(0))


def _larger(b: Builder, x: Any, y: Any) -> Any:
    return b.select(b.fcmp_ordered(">", x, y), x, y)


@instruction
def read_float(b: Builder, address: int, index: int) -> float:
    return b.load(pointer(b, address, F32, index))


@instruction
def write_float(b: Builder, address: int, index: int, value: float) -> None:
    b.store(value, pointer(b, address, F32, index))


@instruction
def write_half(b: Builder, address: int, index: int, value: float) -> None:
    if HAS_FLOAT16:
        b.store(b.fptrunc(value, ir.HalfType()), pointer(b, address, ir.HalfType(), index))


@instruction
def read_integer(b: Builder, address: int, index: int) -> int:
    return b.load(pointer(b, address, I64, index))


@instruction
def spread(b: Builder, value: float) -> Vector:
    return broadcast(b, value)


@instruction
def load(b: Builder, address: int, index: int) -> Vector:
    return b.load(b.bitcast(pointer(b, address, F32, index), FLOATS.as_pointer()), align=1)


@instruction
def load_until(b: Builder, address: int, index: int, end: int, filler: float) -> Vector:
    """Read no element at or past `end`: those lanes get the filler."""
    start, result = pointer(b, address, F32, index), cgutils.alloca_once(b, FLOATS)
    b.store(broadcast(b, filler), result)
    _each(
        b,
        b.sub(end, index),
        lambda: b.store(b.load(b.bitcast(start, FLOATS.as_pointer()), align=1), result),
        lambda lane: b.store(b.insert_element(b.load(result), b.load(b.gep(start, [lane])), lane), result),
    )
    return b.load(result)


@instruction
def store(b: Builder, address: int, index: int, value: Vector) -> None:
    b.store(value, b.bitcast(pointer(b, address, F32, index), FLOATS.as_pointer()), align=1)


@instruction
def store_until(b: Builder, address: int, index: int, end: int, value: Vector, rounded: bool) -> None:
    """Write no element at or past `end`. If `rounded`, the elements are bfloat16: the nearest, ties to even."""
    with b.if_else(rounded) as (narrow, wide):
        with narrow:
            bits = b.bitcast(value, WORDS)
            nudge = b.add(b.and_(b.lshr(bits, WORDS(16)), WORDS(1)), WORDS(0x7FFF))
            _store(b, address, index, end, b.trunc(b.lshr(b.add(bits, nudge), WORDS(16)), ir.VectorType(I16, LANES)))
        with wide:
            _store(b, address, index, end, value)


@instruction
def maximum(b: Builder, x: Vector, y: Vector) -> Vector:
    return _larger(b, x, y)


@instruction
def largest(b: Builder, value: Vector) -> float:
    return _fold(b, value, lambda x, y: _larger(b, x, y))


@instruction
def total(b: Builder, value: Vector) -> float:
    return _fold(b, value, b.fadd)


@instruction
def count_above(b: Builder, value: Vector, bar: float) -> int:
    above = b.bitcast(b.fcmp_ordered(">", value, broadcast(b, bar)), ir.IntType(LANES))
    return b.ctpop(b.zext(above, I64))


@instruction
def exp(b: Builder, x: Vector) -> Vector:
    """e^x = 2^n e^r, with r small enough for a short series. It is good to about one part in ten million."""
    clipped = b.select(b.fcmp_ordered(">", x, FLOATS(-LOWEST_EXPONENT)), FLOATS(-LOWEST_EXPONENT), x)
    shift = FLOATS(1.5 * 2**23 + 127)  # adding it rounds n, and leaves the exponent field of 2^n in the lowest bits
    shifted = multiply_add(b, clipped, FLOATS(1 / math.log(2)), shift)
    n, coarse = b.fsub(shifted, shift), 355 / 512  # ln 2 comes in two parts, the first with few bits
    r = multiply_add(b, n, FLOATS(coarse - math.log(2)), multiply_add(b, n, FLOATS(-coarse), clipped))
    series = FLOATS(1 / math.factorial(7))
    for order in reversed(range(7)):
        series = multiply_add(b, series, r, FLOATS(1 / math.factorial(order)))
    power = b.bitcast(b.shl(b.bitcast(shifted, WORDS), WORDS(23)), FLOATS)
    return b.select(b.fcmp_ordered("<", x, FLOATS(LOWEST_EXPONENT)), FLOATS(0.0), b.fmul(series, power))


@kernel
def pieces(size: int, piece: int) -> int:
    """How many pieces it takes to cover the size."""
    return (size + piece - 1) // piece
