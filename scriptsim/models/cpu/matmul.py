"""A linear layer, with its bias and whatever follows it. One task is a block of rows against one panel."""

import math

from scriptsim.models.cpu.compiling import kernel
from scriptsim.models.cpu.records import ADD, GELU, LOGITS, SWIGLU, Record
from scriptsim.models.cpu.target import BLOCK, FLOAT, LANES, PANEL, ROWS
from scriptsim.models.cpu.tile import LINE, add_product
from scriptsim.models.cpu.vectors import exp, load, pieces, spread, store, store_until

GATES = PANEL // 2  # a SWIGLU panel holds this many gates, then what they multiply
GELU_SLOPE = 2 * math.sqrt(2 / math.pi)
AHEAD = 4096  # bytes


@kernel
def count_products(step: Record, rows: int) -> int:
    return pieces(rows, BLOCK) * pieces(step.columns, GATES if step.ending == SWIGLU else PANEL)


@kernel
def multiply(step: Record, batch: Record, rows: int, task: int, scratch: int) -> None:
    width = GATES if step.ending == SWIGLU else PANEL
    block, panel = divmod(task, pieces(step.columns, width))
    blocks = pieces(rows, BLOCK)
    first = rows * block // blocks
    count = rows * (block + 1) // blocks - first

    for i in range(0, PANEL, LANES):
        bias = load(step.bias, panel * PANEL + i) if step.bias else spread(0.0)
        for row in range(count):
            store(scratch, row * PANEL + i, bias)
    weights = step.weights + panel * step.depth * LINE
    ahead = weights + (AHEAD if count <= ROWS else step.depth * LINE)
    source = step.source + first * step.source_stride
    add_product(step.kind, count, source, step.source_stride, weights, step.depth, scratch, PANEL * FLOAT, ahead)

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
