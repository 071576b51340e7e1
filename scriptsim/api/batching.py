"""Play many runs at once within a memory budget, and report them as if they had been played one after another."""

from __future__ import annotations

import asyncio
import gc
import os
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

import psutil
from pydantic import ByteSize, TypeAdapter, ValidationError

from scriptsim.api.background import Job
from scriptsim.api.plans import Destination, Plan
from scriptsim.engine.models import Models
from scriptsim.engine.performance import Happening, Progress, RunStarted
from scriptsim.engine.questions import Question
from scriptsim.errors import ScriptsimError, StoreError, SweepError
from scriptsim.models.loading import KEPT_LOADED, LoadedModel
from scriptsim.script.display import describe_changes
from scriptsim.store.store import Store

Listener = Callable[[Happening], object]
Asker = Callable[[Question], str | None]

MOST_PLAYING = 32  # more would make no pass of the model cheaper for each token
MOST_UNREPORTED = 4 * MOST_PLAYING
MOST_FAILURES = 100  # with none that worked, the rest of the sweep is not tried
PROGRESS_SECONDS = 0.5


@dataclass
class Tally:
    """The runs that began, how many are `over`, and why any of those failed."""

    ids: list[int] = field(default_factory=list)
    over: int = 0
    failures: list[str] = field(default_factory=list)

    @property
    def is_hopeless(self) -> bool:
        return self.over == len(self.failures) >= MOST_FAILURES

    def checked(self) -> list[int]:
        if failures := self.failures:
            count = f"{len(failures):,} of the {'first ' * self.is_hopeless}{self.over:,} runs failed"
            raise SweepError("\n  ".join([f"{count}:", *failures[:5], *["…"] * (len(failures) > 5)]))
        return self.ids


class _Playing:
    """A run on the engine's thread. What happens in it is held until its turn to be reported."""

    def __init__(self, plan: Plan, wake: SimpleQueue[None]) -> None:
        self.plan, self._wake = plan, wake
        self.news: deque[Happening] = deque()
        self.is_heard = False
        self.share_played = 0.0
        self.job: Job[None] | None = None
        self.answers: SimpleQueue[str | None] = SimpleQueue()
        self.loaded, self.memory = set[LoadedModel](), 0
        self._models: Models | ScriptsimError
        try:
            self._models = plan.load_models()
            self.loaded, self.memory = self._models.loaded, self._models.most_cache_bytes()
        except ScriptsimError as error:
            self._models = error

    def start(self, destination: Destination) -> None:
        self.job = Job(self._perform(destination))
        self.job.add_done_callback(lambda _: self._wake.put(None))

    @property
    def is_over(self) -> bool:
        return self.job is not None and self.job.done()

    def failure(self) -> str | None:
        """Once it is over: why it failed, if that need not stop its sweep. Any other failure is raised."""
        assert self.job
        try:
            return self.job.result()
        except ScriptsimError as error:
            if self.plan.sweep is None or isinstance(error, StoreError):
                raise
            return (
                f"{describe_changes(self.plan.origin.condition.items()) or f'seed {self.plan.scenario.seed}'}: {error}"
            )

    def _tell(self, happenings: Iterable[Happening]) -> None:
        self.news.extend(happenings)
        if self.is_heard and self.news:
            self._wake.put(None)

    async def _perform(self, destination: Destination) -> None:
        if isinstance(self._models, ScriptsimError):
            raise self._models
        performance, started = await self.plan.begin(
            self._models, destination, "swept" if self.plan.sweep else "played"
        )
        try:
            self._tell([started])
            while performance.ended is None:
                self._tell(performance.news())
                if performance.question:
                    self._tell([performance.question])
                    while self.answers.empty():
                        await asyncio.sleep(0.02)
                    performance.answer(self.answers.get())
                await performance.step()
                self.share_played = performance.share_played
                await asyncio.sleep(0)  # a step that needs no model never waits, and could not be interrupted
        finally:
            performance.abandon("interrupted", "interrupted")
            self._tell([*performance.news(), *filter(None, [performance.ended])])


def play_all(planned: Iterable[Plan], store: Store, on: Listener | None, ask: Asker) -> list[int]:
    """Give the runs' ids."""
    return play_each(planned, store, on, ask).checked()


def play_each(planned: Iterable[Plan], store: Store, on: Listener | None, ask: Asker) -> Tally:
    """Models load, `on` listens and `ask` asks in the caller's thread."""
    destination, budget, tell = Destination(store.path), memory_budget(), on or (lambda _: None)
    wake: SimpleQueue[None] = SimpleQueue()
    upcoming = (_Playing(plan, wake) for plan in planned)
    started: deque[_Playing] = deque()
    tally = Tally()
    try:
        waiting = next(upcoming, None)
        gc.freeze()  # or each full collection would go through all of torch
        while (waiting or started) and not tally.is_hopeless:
            if waiting and _has_room(started, waiting, budget):
                waiting.start(destination)
                started.append(waiting)
                waiting = next(upcoming, None)
                continue
            head = started[0]
            head.is_heard, was_over = True, head.is_over
            while head.news:
                tell(happening := head.news.popleft())
                tally.ids += [happening.run] if isinstance(happening, RunStarted) else []
                if isinstance(happening, Question):
                    head.answers.put(ask(happening))
            if was_over:
                tally.failures += filter(None, [started.popleft().failure()])
                tally.over += 1
            else:
                with suppress(Empty):
                    wake.get(timeout=PROGRESS_SECONDS)
            if sweep := head.plan.sweep:
                unreported = sum(1 if one.is_over else one.share_played for one in started)
                tell(Progress(tally.over + unreported, sweep.left))
    finally:
        Job.interrupt_all([playing.job for playing in started if playing.job])
        destination.close()
        gc.unfreeze()
    return tally


def _has_room(started: deque[_Playing], waiting: _Playing, budget: int | None) -> bool:
    playing = [one for one in started if not one.is_over]
    if len(playing) >= MOST_PLAYING or len(started) >= MOST_UNREPORTED:
        return False
    models = {model for one in playing for model in one.loaded}
    few_models = len(models | waiting.loaded) <= max(KEPT_LOADED, len(models))
    budget = _default_budget(waiting.loaded) if budget is None else budget
    return not playing or (few_models and sum(one.memory for one in (*playing, waiting)) <= budget)


def _default_budget(models: Iterable[LoadedModel]) -> int:
    """A model on a GPU says how much room it has there."""
    in_memory = min(psutil.virtual_memory().total // 4, 2**32)
    return min((getattr(model.network, "cache_room", 0) or in_memory for model in models), default=in_memory)


def memory_budget() -> int | None:
    """The user's bytes for the attention caches of the scenes that play at once. One scene always may play."""
    given = os.environ.get("SCRIPTSIM_MEMORY")
    try:
        return TypeAdapter(ByteSize).validate_python(given) if given else None
    except ValidationError:
        raise ScriptsimError(f"SCRIPTSIM_MEMORY is {given!r}, which is not a size. Write it like 2GB.") from None
