"""Causal attention over paged caches. One task is a span of rows against one key-value head.

In a page, each head of each layer has its keys, `[head size, PAGE]`, then its values, `[panels, PAGE, PANEL]`.
Both are panels, so scoring and mixing are the same inner loop as a linear layer.
"""

import math

from scriptsim.models.cpu.compiling import kernel
from scriptsim.models.cpu.norm import normalise
from scriptsim.models.cpu.records import Record
from scriptsim.models.cpu.target import FLOAT, LANES, PAGE, PANEL
from scriptsim.models.cpu.tile import FLOAT32, LINE, add_product
from scriptsim.models.cpu.vectors import (
    exp,
    largest,
    load,
    load_until,
    maximum,
    pieces,
    read_float,
    read_integer,
    spread,
    store,
    store_until,
    total,
    write_float,
)


@kernel
def head_bytes(head_size: int) -> int:
    """What one head of one layer takes in a page."""
    return (head_size + pieces(head_size, PANEL) * PAGE) * LINE


def scratch_bytes(queries: int, head_size: int, score_stride: int) -> int:
    return queries * (pieces(head_size, PANEL) * LINE + score_stride + FLOAT)


@kernel
def _prepare(step: Record, batch: Record, row: int, head: int, target: int) -> None:
    """Copy a query or key out of its row, with the norm and the rotation that the model may have."""
    size, half = step.head_size, step.head_size // 2
    source = step.source + row * step.source_stride + head * size * FLOAT
    if step.weights:
        normalise(step, source, source, size, False)
    if not batch.rotations:
        for i in range(0, size, LANES):
            store_until(target, i, size, load_until(source, i, size, 0.0), False)
        return
    rotation = batch.rotations + row * size * FLOAT
    for i in range(0, half, LANES):
        x, y = load_until(source, i, half, 0.0), load_until(source, half + i, size, 0.0)
        cos, sin = load_until(rotation, i, half, 0.0), load_until(rotation, half + i, size, 0.0)
        store_until(target, i, half, x * cos - y * sin, False)
        store_until(target, half + i, size, y * cos + x * sin, False)


@kernel
def remember(step: Record, batch: Record, span: Record, head: int, scratch: int) -> None:
    """Put the span's keys and values in its cache."""
    size = step.head_size
    for token in range(span.count):
        row = span.row + token
        page, slot = divmod(span.position + token, PAGE)
        keys = read_integer(span.pages, page) + step.offset + head * head_bytes(size)
        _prepare(step, batch, row, step.heads + head, scratch)
        for i in range(size):
            write_float(keys, i * PAGE + slot, read_float(scratch, i))
        value = step.source + row * step.source_stride + (step.heads + step.kv_heads + head) * size * FLOAT
        for i in range(0, size, LANES):
            line = keys + (size + i // PANEL * PAGE + slot) * LINE
            store(line, i % PANEL, load_until(value, i, size, 0.0))


@kernel
def _exponentiate(scores: int, seen: int, end: int, scale: float) -> float:
    """Turn the first `seen` scores into softmax's numerators and the rest into zeros, and give the denominator."""
    peaks = spread(-math.inf)
    for i in range(0, seen, LANES):
        peaks = maximum(load_until(scores, i, seen, -math.inf), peaks)
    peak, sums = spread(largest(peaks)), spread(0.0)
    for i in range(0, end, LANES):
        weights = exp((load_until(scores, i, seen, -math.inf) - peak) * spread(scale))
        store(scores, i, weights)
        sums = sums + weights
    return total(sums)


@kernel
def attend(step: Record, batch: Record, span: Record, head: int, scratch: int) -> None:
    size, group = step.head_size, step.heads // step.kv_heads
    queries, end = span.count * group, span.position + span.count
    pages, panels = pieces(end, PAGE), pieces(size, PANEL)
    keys = step.offset + head * head_bytes(size)
    values = keys + size * LINE
    # The scratch holds the queries, which the results later replace, then the scores, then their denominators.
    stride, score_stride = panels * LINE, batch.score_stride
    scores = scratch + queries * stride
    denominators = scores + queries * score_stride

    for query in range(queries):
        _prepare(step, batch, span.row + query // group, head * group + query % group, scratch + query * stride)
        for i in range(0, pages * PAGE, LANES):
            store(scores + query * score_stride, i, spread(0.0))
    for page in range(pages):
        panel = read_integer(span.pages, page) + keys
        ahead = read_integer(span.pages, page + 1) + keys if page + 1 < pages else read_integer(span.pages, 0) + values
        add_product(FLOAT32, queries, scratch, stride, panel, size, scores + page * LINE, score_stride, ahead)

    for query in range(queries):
        seen = span.position + query // group + 1
        write_float(denominators, query, _exponentiate(scores + query * score_stride, seen, end, 1 / math.sqrt(size)))
        for i in range(0, panels * PANEL, LANES):
            store(scratch + query * stride, i, spread(0.0))
    for page in range(pages):
        weights, depth = scores + page * LINE, min(PAGE, end - page * PAGE)
        for part in range(panels):
            panel = read_integer(span.pages, page) + values + part * PAGE * LINE
            ahead = read_integer(span.pages, min(page + 1, pages - 1)) + values + part * PAGE * LINE
            add_product(FLOAT32, queries, weights, score_stride, panel, depth, scratch + part * LINE, stride, ahead)

    for query in range(queries):
        target = step.target + (span.row + query // group) * step.target_stride
        start, denominator = (head * group + query % group) * size, spread(read_float(denominators, query))
        for i in range(0, size, LANES):
            mixed = load(scratch + query * stride, i) / denominator
            store_until(target, start + i, start + size, mixed, step.rounded != 0)
