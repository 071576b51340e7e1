"""The inner loop of all matrix work: a few rows times one panel, with the sums held in registers.

A panel is `[depth, PANEL]` words, read in order. A word is one float32 or float16 weight, or the bfloat16 weights for
two consecutive inputs. Each sum takes its terms in order, so no row's result depends on the rows beside it.
"""

# mypy: disable-error-code="import-untyped, no-untyped-call"

from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from scriptsim.models.cpu.compiling import Builder, instruction, kernel
from scriptsim.models.cpu.target import CACHE_LINE, HAS_BFLOAT16_DOT, HAS_FLOAT16, LANES, PANEL, ROWS
from scriptsim.models.cpu.vectors import (
    F32,
    FLOATS,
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
LINE = 4 * PANEL  # the bytes of PANEL floats
VECTORS = PANEL // LANES


class _BFloat(ir.Type):  # type: ignore[misc]
    def _to_string(self) -> str:
        return "bfloat"


PAIRS = ir.VectorType(_BFloat(), 2 * LANES)


@kernel
def line_bytes(kind: int) -> int:
    return LINE // 2 if kind == FLOAT16 else LINE


@kernel
def input_bytes(kind: int) -> int:
    """What a row of inputs takes for each line of a panel."""
    return 8 if kind == BFLOAT16 else 4


def _load_weights(b: Builder, kind: int, line: Any, v: int, half: int) -> Any:
    if kind == FLOAT16:
        return b.fpext(b.load(pointer(b, line, ir.VectorType(ir.HalfType(), LANES), I64(v)), align=2), FLOATS)
    words = b.load(pointer(b, line, WORDS, I64(v)), align=4)
    if kind == BFLOAT16:
        words = b.and_(words, WORDS(-0x10000)) if half else b.shl(words, WORDS(16))
    return b.bitcast(words, FLOATS)


def _accumulate(b: Builder, kind: int, x: Any, weights: Any, sums: Any) -> Any:
    if kind != BFLOAT16_DOT:
        return multiply_add(b, x, weights, sums)
    return call(b, "llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, sums, b.bitcast(weights, PAIRS), b.bitcast(x, PAIRS))


def _emit_sums(b: Builder, kind: int, inputs: list[Any], panel: Any, depth: Any, ahead: Any, pace: Any) -> Any:
    halves = 2 if kind == BFLOAT16 else 1
    sums = [[cgutils.alloca_once_value(b, FLOATS(0.0)) for _ in range(VECTORS)] for _ in inputs]
    with cgutils.for_range(b, depth) as loop:
        fetched = b.add(ahead, b.mul(loop.index, pace))
        for offset in range(0, line_bytes(kind), CACHE_LINE):
            wanted = pointer(b, b.add(fetched, I64(offset)), ir.IntType(8))
            call(b, "llvm.prefetch.p0", ir.VoidType(), wanted, I32(0), I32(2), I32(1))
        line = b.add(panel, b.mul(loop.index, I64(line_bytes(kind))))
        for half in range(halves):
            weights = [_load_weights(b, kind, line, v, half) for v in range(VECTORS)]
            at = b.add(b.mul(loop.index, I64(halves)), I64(half))
            for row, slots in zip(inputs, sums, strict=True):
                x = broadcast(b, b.load(pointer(b, row, F32, at)))
                for weight, slot in zip(weights, slots, strict=True):
                    b.store(_accumulate(b, kind, x, weight, b.load(slot)), slot)
            b.fence("seq_cst", "singlethread")  # only for the compiler: keeping the words would spill the sums
    return sums


def _emit_stores(b: Builder, sums: Any, out: Any, stride: Any, add: Any) -> None:
    places = [
        (slot, pointer(b, b.add(out, b.mul(I64(row), stride)), FLOATS, I64(v)))
        for row, slots in enumerate(sums)
        for v, slot in enumerate(slots)
    ]
    with b.if_then(add):
        for slot, target in places:
            b.store(b.fadd(b.load(target, align=4), b.load(slot)), slot)
    for slot, target in places:
        b.store(b.load(slot), target, align=4)


@instruction
def _tile(
    b: Builder,
    kind: int,
    rows: int,
    x: int,
    x_stride: int,
    panel: int,
    depth: int,
    out: int,
    out_stride: int,
    add: bool,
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
        _emit_stores(b, _emit_sums(b, case_kind, inputs, panel, depth, ahead, pace), out, out_stride, add)
        b.branch(done)
    b.position_at_end(done)


@kernel
def times_panel(
    kind: int,
    rows: int,
    x: int,
    x_stride: int,
    panel: int,
    depth: int,
    out: int,
    out_stride: int,
    add: bool,
    ahead: int,
    ahead_depth: int,
) -> None:
    """Put x @ panel in `out[rows, PANEL]`, or add it to what is there.

    Meanwhile fetch the next panel, `ahead`, at an even pace, so that reading overlaps arithmetic.
    """
    tiles = pieces(rows, ROWS)
    pace = pieces(min(ahead_depth, depth) * line_bytes(kind), tiles * depth)
    for tile in range(tiles):
        count = pieces(rows, tiles - tile)
        _tile(kind, count, x, x_stride, panel, depth, out, out_stride, add, ahead, pace)
        rows -= count
        x += count * x_stride
        out += count * out_stride
        ahead += depth * pace
