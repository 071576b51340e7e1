"""How far a long job has got, and how long it has left."""

import time
from datetime import timedelta

from rich import progress
from rich.console import Console

from scriptsim.cli import output

LOG_SECONDS = 15


class Bar:
    """A bar on a terminal's stderr. Anywhere else it is a line now and then."""

    def __init__(self, doing: str, unit: str = "runs") -> None:
        self._doing, self._unit = doing, unit
        self._first: tuple[float, float] | None = None
        self._told = time.monotonic()
        columns = ("{task.description}", progress.BarColumn(), "{task.fields[state]}")
        self._bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._task = self._bar.add_task(doing, state="")

    def __enter__(self) -> "Bar":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def show(self, done: float, total: int) -> None:
        now = time.monotonic()
        began, before = self._first = self._first if self._first and self._first[1] else (now, done)
        state = f"{int(done):,} of {total:,} {self._unit}"
        if done > before and now - began > 2:
            state += f", about {timedelta(seconds=round((total - done) * (now - began) / (done - before)))} left"
        if self._bar.console.is_terminal:
            self._bar.update(self._task, completed=done, total=total, state=state)
            self._bar.start()
        elif now - self._told > LOG_SECONDS:
            self._told = now
            output.tell(f"{self._doing}: {state}.")
