"""A linear layer, with its bias and whatever follows it. One task is a block of rows against one panel."""

import math

from scriptsim.models.cpu.compiling import kernel
from scriptsim.models.cpu.records import ADD, GELU, LOGITS, SWIGLU, Record
from scriptsim.models.cpu.target import BLOCK, LANES, PANEL
from scriptsim.models.cpu.tile import LINE, input_bytes, line_bytes, times_panel
from scriptsim.models.cpu.vectors import exp, load, pieces, spread, store, store_until

GATES = PANEL // 2  # a SWIGLU panel holds this many gates, then what they multiply
GELU_SLOPE = 2 * math.sqrt(2 / math.pi)
SLICE = 96  # lines of a panel: they stay in the first-level cache for all the rows, and short sums round less


@kernel
def _width(step: Record) -> int:
    return GATES if step.ending == SWIGLU else PANEL


@kernel
def count_products(step: Record, rows: int) -> int:
    return pieces(rows, BLOCK) * pieces(step.columns, _width(step))


@kernel
def panel_of(step: Record, task: int) -> int:
    return int(step.weights + task % pieces(step.columns, _width(step)) * step.depth * line_bytes(step.kind))


@kernel
def multiply(step: Record, batch: Record, rows: int, task: int, scratch: int, following: int) -> None:
    width, blocks = _width(step), pieces(rows, BLOCK)
    block, panel = divmod(task, pieces(step.columns, width))
    first = rows * block // blocks
    count = rows * (block + 1) // blocks - first

    stride, weights = step.source_stride, panel_of(step, task)
    even = pieces(step.depth, pieces(step.depth, SLICE))
    for start in range(0, step.depth, even):
        x, depth = step.source + first * stride + start * input_bytes(step.kind), min(even, step.depth - start)
        ahead = weights + depth * line_bytes(step.kind) if start + depth < step.depth else following
        times_panel(step.kind, count, x, stride, weights, depth, scratch, LINE, start > 0, ahead, even)
        weights = ahead

    if step.bias:
        for row in range(count):
            for i in range(0, PANEL, LANES):
                store(scratch, row * PANEL + i, load(scratch, row * PANEL + i) + load(step.bias, panel * PANEL + i))
    for row in range(count):
        target = (batch.logits if step.ending == LOGITS else step.target) + (first + row) * step.target_stride
        for i in range(0, width, LANES):
            value, column = load(scratch, row * PANEL + i), panel * width + i
            if step.ending == ADD:
                value = value + load(target, column)
            elif step.ending == GELU:  # (1 + tanh u) / 2 is the logistic function of 2u
                exponent = spread(-GELU_SLOPE) * (value + spread(0.044715) * value * value * value)
                value = value / (spread(1.0) + exp(exponent))
            elif step.ending == SWIGLU:
                value = value / (spread(1.0) + exp(spread(0.0) - value)) * load(scratch, row * PANEL + GATES + i)
            store_until(target, column, step.columns, value, step.rounded != 0)
