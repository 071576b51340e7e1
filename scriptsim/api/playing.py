"""Play runs to their end."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable, Iterable, Mapping
from queue import SimpleQueue
from typing import Any

from scriptsim.api import plans
from scriptsim.api.background import Job
from scriptsim.api.plans import Destination, Plan
from scriptsim.engine.models import Models
from scriptsim.engine.performance import Happening, RunStarted
from scriptsim.engine.questions import Question
from scriptsim.engine.restoring import ForkPoint
from scriptsim.errors import ScenarioError
from scriptsim.scenario.loading import ScenarioLike, load
from scriptsim.store.database import DatabasePath
from scriptsim.store.run import Run
from scriptsim.store.store import Store

Listener = Callable[[Happening], object]
Asker = Callable[[Question], str | None]
RunLike = Run | int | str


def ask_on_stdin(question: Question) -> str | None:
    """Put a question to the terminal or the notebook. The end of input means that the person has gone."""
    choices = "".join(f"\n  {number}. {choice!r}" for number, choice in enumerate(question.choices, 1))
    print(
        f"{question.prompt or question.speaker}{choices and choices + chr(10)}> ", end="", file=sys.stderr, flush=True
    )
    try:
        return input()
    except EOFError:
        return None


def run(
    scenario: ScenarioLike,
    *,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    db: DatabasePath = None,
    on: Listener | None = None,
    ask: Asker = ask_on_stdin,
) -> Run:
    """Play one scene and give its stored run. `on` hears of each thing as it is stored; `ask` stands for a person."""
    loaded = load(scenario, seed=seed, set=set)
    if loaded.sweep:
        raise ScenarioError(f"{loaded.name} is a sweep. Play it with scriptsim.sweep, or set sweep to {{}}.")
    return sweep(loaded, db=db, on=on, ask=ask)[0]


def sweep(
    scenario: ScenarioLike,
    *,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    db: DatabasePath = None,
    on: Listener | None = None,
    ask: Asker = ask_on_stdin,
) -> list[Run]:
    """Play every run of a scenario's sweep, or its one run if it has none."""
    loaded, store = load(scenario, seed=seed, set=set), Store(db)
    return [store.run(id) for id in _play(plans.new_runs(loaded), store, on, ask)]


def resume(
    run: RunLike = "last", *, db: DatabasePath = None, on: Listener | None = None, ask: Asker = ask_on_stdin
) -> list[Run]:
    """Finish a run, or its whole sweep, and give all of those runs."""
    stored = find(run, db)
    _play(plans.unfinished_runs(stored), stored.store, on, ask)
    return [find(stored, db)] if stored.sweep is None else stored.store.runs(sweep=stored.sweep)


def fork(
    run: RunLike,
    turn: int,
    token: int | None = None,
    text: str | None = None,
    *,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    db: DatabasePath = None,
    on: Listener | None = None,
    ask: Asker = ask_on_stdin,
) -> Run:
    """Keep what precedes a turn, or a line token within it; add the text; and play on as a new run."""
    parent = find(run, db)
    [id] = _play([plans.fork_of(parent, ForkPoint(turn, token, text), seed, set or {})], parent.store, on, ask)
    return parent.store.run(id)


def find(run: RunLike, db: DatabasePath) -> Run:
    return run.store.run(run.id) if isinstance(run, Run) else Store(db).run(run)


def _play(planned: Iterable[Plan], store: Store, on: Listener | None, ask: Asker) -> list[int]:
    """Play on the engine's thread, and do the listening and asking on this one."""
    destination, ids = Destination(store.path), []
    try:
        for plan in planned:
            news: SimpleQueue[Happening | None] = SimpleQueue()
            answers: SimpleQueue[str | None] = SimpleQueue()
            job = Job(_perform(plan, plan.load_models(), destination, news.put, answers))
            job.add_done_callback(lambda _, news=news: news.put(None))  # type: ignore[misc]
            try:
                while (happening := news.get()) is not None:
                    if isinstance(happening, RunStarted):
                        ids.append(happening.run)
                    if on:
                        on(happening)
                    if isinstance(happening, Question):
                        answers.put(ask(happening))
            finally:
                if not job.done():
                    job.interrupt()
                    answers.put(None)
            job.result()
    finally:
        destination.close()
    return ids


async def _perform(
    plan: Plan, models: Models, destination: Destination, tell: Listener, answers: SimpleQueue[str | None]
) -> None:
    performance, started = await plan.begin(models, destination)
    tell(started)
    try:
        while performance.ended is None:
            for entry in performance.news():
                tell(entry)
            if performance.question:
                tell(performance.question)
                performance.answer(await asyncio.to_thread(answers.get))
            await performance.step()
            await asyncio.sleep(0)  # a step that needs no model never waits, and could not be interrupted
    finally:
        performance.abandon("interrupted", "interrupted")
        for happening in (*performance.news(), performance.ended):
            assert happening is not None
            tell(happening)
