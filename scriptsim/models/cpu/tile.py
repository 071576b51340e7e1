"""The inner loop of all matrix work: a few rows times one panel, with the sums held in registers.

A panel is `[depth, PANEL]` 32-bit words, read once and in order. A word is one float32 weight, or the 16-bit weights
for two consecutive inputs. Each sum takes its terms in order, so no row's result depends on the rows beside it.
"""

from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from scriptsim.models.cpu.compiling import Builder, instruction, kernel
from scriptsim.models.cpu.target import CACHE_LINE, HAS_BFLOAT16_DOT, HAS_FLOAT16, LANES, PANEL, ROWS
from scriptsim.models.cpu.vectors import (
    F32,
    FLOATS,
    I16,
    I32,
    I64,
    WORDS,
    broadcast,
    call,
    multiply_add,
    pieces,
    pointer,
)

# What a panel holds. With BFLOAT16_DOT the inputs are bfloat16 too; otherwise they are float32.
FLOAT32, BFLOAT16, FLOAT16, BFLOAT16_DOT = range(4)
KINDS = [FLOAT32, BFLOAT16] + [FLOAT16] * HAS_FLOAT16 + [BFLOAT16_DOT] * HAS_BFLOAT16_DOT
LINE = 4 * PANEL  # the bytes of a panel at one depth
VECTORS = PANEL // LANES


class _BFloat(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"


PAIRS = ir.VectorType(_BFloat(), 2 * LANES)


def _widen(b: Builder, kind: int, words: Any, half: int) -> Any:
    if kind == BFLOAT16:
        return b.bitcast(b.and_(words, WORDS(-0x10000)) if half else b.shl(words, WORDS(16)), FLOATS)
    if kind == FLOAT16:
        bits = b.trunc(b.lshr(words, WORDS(16 * half)), ir.VectorType(I16, LANES))
        return b.fpext(b.bitcast(bits, ir.VectorType(ir.HalfType(), LANES)), FLOATS)
    return b.bitcast(words, FLOATS)


def _accumulate(b: Builder, kind: int, x: Any, weights: Any, sums: Any) -> Any:
    if kind != BFLOAT16_DOT:
        return multiply_add(b, x, weights, sums)
    return call(b, "llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, sums, b.bitcast(weights, PAIRS), b.bitcast(x, PAIRS))


def _emit_sums(b: Builder, kind: int, inputs: list[Any], panel: Any, depth: Any, ahead: Any, pace: Any) -> Any:
    halves = 2 if kind in (BFLOAT16, FLOAT16) else 1
    sums = [[cgutils.alloca_once_value(b, FLOATS(0.0)) for _ in range(VECTORS)] for _ in inputs]
    with cgutils.for_range(b, depth) as loop:
        fetched = b.add(ahead, b.mul(loop.index, pace))
        for offset in range(0, LINE, CACHE_LINE):
            wanted = pointer(b, b.add(fetched, I64(offset)), ir.IntType(8))
            call(b, "llvm.prefetch.p0", ir.VoidType(), wanted, I32(0), I32(2), I32(1))
        line = b.add(panel, b.mul(loop.index, I64(LINE)))
        for half in range(halves):
            words = [b.load(pointer(b, line, WORDS, I64(v)), align=4) for v in range(VECTORS)]
            weights = [_widen(b, kind, word, half) for word in words]
            at = b.add(b.mul(loop.index, I64(halves)), I64(half))
            for row, slots in zip(inputs, sums, strict=True):
                x = broadcast(b, b.load(pointer(b, row, F32, at)))
                for weight, slot in zip(weights, slots, strict=True):
                    b.store(_accumulate(b, kind, x, weight, b.load(slot)), slot)
            b.fence("seq_cst", "singlethread")  # only for the compiler: keeping the words would spill the sums
    return sums


@instruction
def _add_tile(
    b: Builder,
    kind: int,
    rows: int,
    x: int,
    x_stride: int,
    panel: int,
    depth: int,
    out: int,
    out_stride: int,
    ahead: int,
    pace: int,
) -> None:
    """Emit a loop for every kind and number of rows, and a jump to the right one."""
    done = b.append_basic_block()
    switch = b.switch(b.add(b.mul(kind, I64(ROWS)), rows), done)
    for case_kind, case_rows in product(KINDS, range(1, ROWS + 1)):
        b.position_at_end(b.append_basic_block())
        switch.add_case(I64(case_kind * ROWS + case_rows), b.block)
        inputs = [b.add(x, b.mul(I64(row), x_stride)) for row in range(case_rows)]
        for row, slots in enumerate(_emit_sums(b, case_kind, inputs, panel, depth, ahead, pace)):
            for v, slot in enumerate(slots):
                target = pointer(b, b.add(out, b.mul(I64(row), out_stride)), FLOATS, I64(v))
                b.store(b.fadd(b.load(target, align=4), b.load(slot)), target, align=4)
        b.branch(done)
    b.position_at_end(done)


@kernel
def add_product(
    kind: int, rows: int, x: int, x_stride: int, panel: int, depth: int, out: int, out_stride: int, ahead: int
) -> None:
    """out[rows, PANEL] += x @ panel, with strides in bytes.

    Meanwhile it fetches a panel's worth of memory from `ahead`, at an even pace, so that reading overlaps arithmetic.
    """
    tiles = pieces(rows, ROWS)
    pace = pieces(LINE, tiles)
    for tile in range(tiles):
        count = pieces(rows, tiles - tile)
        _add_tile(kind, count, x, x_stride, panel, depth, out, out_stride, ahead, pace)
        rows -= count
        x += count * x_stride
        out += count * out_stride
        ahead += depth * pace
