"""The engine's own thread and event loop, so that callers need neither and a notebook's loop is left alone."""

import asyncio
import os
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future, wait
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_starting = threading.Lock()


@cache
def _start() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="scriptsim-engine", daemon=True).start()
    return loop


if hasattr(os, "register_at_fork"):  # a forked process has none of its parent's threads
    os.register_at_fork(after_in_child=_start.cache_clear)


class Job(Future[T]):
    """A coroutine on the engine's loop. Unlike asyncio's own bridge, it is done only once it has cleaned up."""

    def __init__(self, coroutine: Coroutine[Any, Any, T]) -> None:
        super().__init__()
        with _starting:
            self._loop = _start()
        self._loop.call_soon_threadsafe(self._begin, coroutine)

    def _begin(self, coroutine: Coroutine[Any, Any, T]) -> None:
        self._task = self._loop.create_task(coroutine)
        self._task.add_done_callback(self._finish)

    def _finish(self, task: asyncio.Task[T]) -> None:
        if error := KeyboardInterrupt() if task.cancelled() else task.exception():
            self.set_exception(error)
        else:
            self.set_result(task.result())

    def _cancel(self) -> None:
        self._task.cancel()

    @staticmethod
    def interrupt_all(jobs: Sequence["Job[Any]"]) -> None:
        for job in jobs:
            job._loop.call_soon_threadsafe(job._cancel)
        wait(jobs)


def call(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run it and wait. Ctrl-C interrupts it."""
    job = Job(coroutine)
    try:
        return job.result()
    finally:
        if not job.done():
            Job.interrupt_all([job])
