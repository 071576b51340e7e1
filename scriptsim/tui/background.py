"""Slow work, kept off the interface's thread. A failure becomes a message."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, NamedTuple, TypeVar

from textual.dom import DOMNode
from textual.worker import Worker

from scriptsim.errors import ScriptsimError
from scriptsim.script.display import printable
from scriptsim.store.run import Run
from scriptsim.store.store import Store

T = TypeVar("T")

FAILURE_SECONDS = 15


class Done(NamedTuple, Generic[T]):
    value: T


def tell(node: DOMNode, message: str, *, failure: bool = False) -> None:
    """Show a message, which may quote anything."""
    if failure:
        node.app.notify(printable(message), severity="error", timeout=FAILURE_SECONDS, markup=False)
    else:
        node.app.notify(printable(message), markup=False)


async def attempt(node: DOMNode, job: Callable[[], T]) -> Done[T] | None:
    """Run a job on a thread that quitting need not wait for, as it would for one of Textual's in mid-download."""
    outcome: Future[Done[T] | str] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(Done(job()))
        except Exception as error:  # noqa: BLE001 - whatever it was, the interface must outlive it
            text = str(error) if isinstance(error, ScriptsimError) else f"{type(error).__name__}: {error}"
            outcome.set_result("\n".join([text, *getattr(error, "__notes__", ())]))

    threading.Thread(target=run, name="scriptsim-tui", daemon=True).start()
    result = await asyncio.wrap_future(outcome)
    if isinstance(result, str):
        tell(node, result, failure=True)
        return None
    return result


def work(node: DOMNode, name: str, job: Callable[[], T], then: Callable[[T], object]) -> Worker[None]:
    """Attempt a job, and hand on its result unless the node has gone or has started another of the same name."""

    async def wait() -> None:
        if done := await attempt(node, job):
            then(done.value)

    return node.run_worker(wait, name, group=name, exclusive=True)


def query(node: DOMNode, name: str, run: Run, job: Callable[[Run], T], then: Callable[[T], object]) -> Worker[None]:
    """Work on a run through another connection, so that the screen's own reads never wait for it."""

    def connected() -> T:
        with Store(run.store.path) as store:
            return job(store.run(run.id))

    return work(node, name, connected, then)
