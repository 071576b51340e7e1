"""The loop that every thread runs: take tasks from a step until all are done, then go on to the next step.

Threads wait for tasks, never for each other, so one that starts late or loses its core is simply left behind.
"""

# mypy: disable-error-code="import-untyped, no-any-return"

import platform

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from scriptsim.models.cpu.attention import attend, keys_of, remember
from scriptsim.models.cpu.compiling import Builder, entry_point, instruction, kernel
from scriptsim.models.cpu.matmul import count_products, multiply, panel_of
from scriptsim.models.cpu.norm import normalise_rows
from scriptsim.models.cpu.records import ATTEND, MULTIPLY, NORMALISE, REMEMBER, Record
from scriptsim.models.cpu.target import ROWS
from scriptsim.models.cpu.vectors import I32, I64, call, pieces, pointer

SPINS = 10_000
NAP_MICROSECONDS = 20


@instruction
def _add(b: Builder, counters: int, index: int, amount: int) -> int:
    """Add atomically, and give the value from before."""
    return b.atomic_rmw("add", pointer(b, counters, I64, index), amount, "acq_rel")


@instruction
def _peek(b: Builder, counters: int, index: int) -> int:
    return b.load_atomic(pointer(b, counters, I64, index), "acquire", 8)


@instruction
def _pause(b: Builder) -> None:
    if platform.machine() == "x86_64":
        call(b, "llvm.x86.sse2.pause", ir.VoidType())


@instruction
def _nap(b: Builder) -> None:
    call(b, "usleep", I32, I32(NAP_MICROSECONDS))


@kernel
def _wait(counters: int, index: int, goal: int) -> None:
    """A long wait means that a task's thread has lost its core. Sleeping offers it this one."""
    spins = 0
    while _peek(counters, index) < goal:
        spins += 1
        if spins < SPINS:
            _pause()
        else:
            _nap()


@kernel
def _rows(step: Record, batch: Record) -> int:
    return int(batch.wanted if step.final else batch.rows)


@kernel
def _count_tasks(step: Record, batch: Record, spans: Record) -> int:
    if step.operation == MULTIPLY:
        return count_products(step, _rows(step, batch))
    if step.operation == NORMALISE:
        return pieces(_rows(step, batch), ROWS)
    return int(len(spans) * step.kv_heads)


@kernel
def _first_read(step: Record, spans: Record, task: int) -> int:
    """Where a task's long read starts, so that the task before it can fetch that early. Any address is harmless."""
    if step.operation == MULTIPLY:
        return panel_of(step, task)
    if step.operation == ATTEND:
        return keys_of(step, spans[task % len(spans)], task // len(spans), 0)
    return 0


@kernel
def _perform(step: Record, batch: Record, spans: Record, task: int, scratch: int, following: int) -> None:
    if step.operation == MULTIPLY:
        multiply(step, batch, _rows(step, batch), task, scratch, following)
    elif step.operation == NORMALISE:
        normalise_rows(step, batch, _rows(step, batch), task)
    elif step.operation == REMEMBER:
        remember(step, batch, spans[task % len(spans)], task // len(spans), scratch)
    else:
        attend(step, batch, spans[task % len(spans)], task // len(spans), scratch, following)


@entry_point
def interpret(
    steps: Record, batches: Record, spans: Record, counters: NDArray[np.int64], scratch: NDArray[np.uint8], me: int
) -> None:
    """`counters[threads + 1, steps]` has the tasks taken from each thread's share, and then the tasks finished."""
    batch, threads = batches[0], len(scratch)
    finished = counters[threads].ctypes.data
    for index in range(len(steps)):
        step, done = steps[index], 0
        tasks = _count_tasks(step, batch, spans)
        later = steps[step.next_reader]
        later_task = _count_tasks(later, batch, spans) * me // threads
        # A thread starts on its own share, so that it reads memory in one long run, and then helps with the others.
        for turn in range(threads):
            owner = (me + turn) % threads
            taken = counters[owner].ctypes.data
            first, end = tasks * owner // threads, tasks * (owner + 1) // threads
            while first + _peek(taken, index) < end:
                task = first + _add(taken, index, 1)
                if task >= end:
                    break
                if task + 1 < end and owner == me:
                    following = _first_read(step, spans, task + 1)
                else:
                    following = _first_read(later, spans, later_task)
                _perform(step, batch, spans, task, scratch[me].ctypes.data, following)
                done += 1
        if done:
            _add(finished, index, done)
        _wait(finished, index, tasks)
