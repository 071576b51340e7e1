"""RMS norm and layer norm."""

import math

from scriptsim.models.cpu.compiling import kernel
from scriptsim.models.cpu.records import Record
from scriptsim.models.cpu.target import LANES, ROWS
from scriptsim.models.cpu.vectors import load_until, read_integer, spread, store_until, total


@kernel
def normalise(step: Record, source: int, target: int, size: int, rounded: bool) -> None:
    mean = 0.0
    if step.centred:
        sums = spread(0.0)
        for i in range(0, size, LANES):
            sums = sums + load_until(source, i, size, 0.0)
        mean = total(sums) / size
    squares = spread(0.0)
    for i in range(0, size, LANES):
        deviation = load_until(source, i, size, mean) - spread(mean)
        squares = squares + deviation * deviation
    scale = spread(1 / math.sqrt(total(squares) / size + step.epsilon))
    for i in range(0, size, LANES):
        value = (load_until(source, i, size, 0.0) - spread(mean)) * scale * load_until(step.weights, i, size, 0.0)
        if step.bias:
            value = value + load_until(step.bias, i, size, 0.0)
        store_until(target, i, size, value, rounded)


@kernel
def normalise_rows(step: Record, batch: Record, rows: int, task: int) -> None:
    """The final norm also gathers the wanted rows, so that the head sees no others."""
    for row in range(task * ROWS, min(task * ROWS + ROWS, rows)):
        source = step.source + (read_integer(batch.wanted_rows, row) if step.final else row) * step.source_stride
        normalise(step, source, step.target + row * step.target_stride, step.columns, step.rounded != 0)
