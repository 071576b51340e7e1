"""Causal attention over paged caches. One task is a span of rows against one key-value head.

In a page, each head of each layer has its keys, `[head size, PAGE]`, then its values, `[panels, PAGE, PANEL]`.
Both are panels, so scoring and mixing are the same inner loop as a linear layer.
"""

import math

from scriptsim.models.cpu.compiling import kernel
from scriptsim.models.cpu.norm import normalise
from scriptsim.models.cpu.records import Record
from scriptsim.models.cpu.target import FLOAT, LANES, PAGE, PANEL
from scriptsim.models.cpu.tile import FLOAT16, LINE, line_bytes, times_panel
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
    write_half,
)


@kernel
def head_bytes(kind: int, head_size: int) -> int:
    """What one head of one layer takes in a page."""
    return (head_size + pieces(head_size, PANEL) * PAGE) * line_bytes(kind)


def scratch_bytes(queries: int, head_size: int, score_stride: int) -> int:
    return queries * (pieces(head_size, PANEL) * LINE + score_stride + FLOAT)


@kernel
def keys_of(step: Record, span: Record, head: int, page: int) -> int:
    return int(read_integer(span.pages, page) + step.offset + head * head_bytes(step.kind, step.head_size))


@kernel
def _values_of(step: Record, span: Record, head: int, page: int, part: int) -> int:
    return int(keys_of(step, span, head, page) + (step.head_size + part * PAGE) * line_bytes(step.kind))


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
def _scatter(kind: int, source: int, count: int, target: int, start: int, stride: int) -> None:
    for i in range(count):
        if kind == FLOAT16:
            write_half(target, start + i * stride, read_float(source, i))
        else:
            write_float(target, start + i * stride, read_float(source, i))


@kernel
def remember(step: Record, batch: Record, span: Record, head: int, scratch: int) -> None:
    """Put the span's keys and values in its cache."""
    size = step.head_size
    for token in range(span.count):
        row = span.row + token
        page, slot = divmod(span.position + token, PAGE)
        keys = keys_of(step, span, head, page)
        _prepare(step, batch, row, step.heads + head, scratch)
        _scatter(step.kind, scratch, size, keys, slot, PAGE)
        value = step.source + row * step.source_stride + (step.heads + step.kv_heads + head) * size * FLOAT
        for i in range(0, size, PANEL):
            values = _values_of(step, span, head, page, i // PANEL)
            _scatter(step.kind, value + i * FLOAT, min(PANEL, size - i), values, slot * PANEL, 1)


@kernel
def _exponentiate(scores: int, seen: int, end: int, scale: float) -> float:
    """Turn the first `seen` scores into softmax's numerators and the rest into zeros, and give the denominator."""
    for i in range(seen // LANES * LANES, end, LANES):
        store(scores, i, load_until(scores, i, seen, -math.inf))
    peaks = spread(-math.inf)
    for i in range(0, seen, LANES):
        peaks = maximum(load(scores, i), peaks)
    peak, sums = spread(largest(peaks)), spread(0.0)
    for i in range(0, end, LANES):
        weights = exp((load(scores, i) - peak) * spread(scale))
        store(scores, i, weights)
        sums = sums + weights
    return total(sums)


@kernel
def attend(step: Record, batch: Record, span: Record, head: int, scratch: int, following: int) -> None:
    size, group = step.head_size, step.heads // step.kv_heads
    queries, end = span.count * group, span.position + span.count
    pages, panels = pieces(end, PAGE), pieces(size, PANEL)
    # The scratch holds the queries, which the results later replace, then the scores, then their denominators.
    stride, score_stride = panels * LINE, batch.score_stride
    scores = scratch + queries * stride
    denominators = scores + queries * score_stride

    for query in range(queries):
        _prepare(step, batch, span.row + query // group, head * group + query % group, scratch + query * stride)
    for page in range(pages):
        keys = keys_of(step, span, head, page)
        ahead = keys_of(step, span, head, page + 1) if page + 1 < pages else _values_of(step, span, head, 0, 0)
        out = scores + page * LINE
        times_panel(step.kind, queries, scratch, stride, keys, size, out, score_stride, False, ahead, size)

    for query in range(queries):
        seen = span.position + query // group + 1
        write_float(denominators, query, _exponentiate(scores + query * score_stride, seen, end, 1 / math.sqrt(size)))
    for index in range(pages * panels):
        page, part = divmod(index, panels)
        weights, depth, out = scores + page * LINE, min(PAGE, end - page * PAGE), scratch + part * LINE
        values, ahead, filled = _values_of(step, span, head, page, part), following, PAGE
        if index + 1 < pages * panels:
            next_page, next_part = divmod(index + 1, panels)
            ahead, filled = _values_of(step, span, head, next_page, next_part), end - next_page * PAGE
        times_panel(step.kind, queries, weights, score_stride, values, depth, out, stride, page > 0, ahead, filled)

    for query in range(queries):
        target = step.target + (span.row + query // group) * step.target_stride
        start, denominator = (head * group + query % group) * size, spread(read_float(denominators, query))
        for i in range(0, size, LANES):
            mixed = load(scratch + query * stride, i) / denominator
            store_until(target, start + i, start + size, mixed, step.rounded != 0)
