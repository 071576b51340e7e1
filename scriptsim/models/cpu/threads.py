"""The helper threads, which all models share. They sleep between calls."""

import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache
from queue import SimpleQueue

import torch

OMP_PAUSE_SOFT = 1

Work = Callable[[int], None]
_inboxes: list[SimpleQueue[Work]] = []
_hiring = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_inboxes.clear)


def thread_count() -> int:
    """As many as torch would use, which follows OMP_NUM_THREADS, but no more than the cores that are allowed."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(torch.get_num_threads(), allowed or 1)


def start_helpers(work: Work, threads: int) -> None:
    """Have helpers call `work(1)` and so on. The caller must then call `work(0)`, which returns when all is done."""
    with _hiring:
        while len(_inboxes) < threads - 1:
            _inboxes.append(SimpleQueue())
            threading.Thread(target=_help, args=(_inboxes[-1], len(_inboxes)), name="cpu-helper", daemon=True).start()
    # After each operation torch's OpenMP threads spin for milliseconds, on the cores that the helpers need.
    if threads > 1 and (pause := _openmp_pause()):
        pause(OMP_PAUSE_SOFT)
    for inbox in _inboxes[: threads - 1]:
        inbox.put(work)


def _help(inbox: SimpleQueue[Work], me: int) -> None:
    while True:
        inbox.get()(me)


@cache
def _openmp_pause() -> Callable[[int], int] | None:
    return getattr(ctypes.CDLL(torch._C.__file__), "omp_pause_resource_all", None)
