"""Play runs to their end."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from scriptsim.api import plans
from scriptsim.api.batching import Asker, Listener, play_all
from scriptsim.api.cluster import Cluster, driver
from scriptsim.engine.questions import Question
from scriptsim.engine.restoring import ForkPoint
from scriptsim.errors import ScenarioError
from scriptsim.scenario.loading import ScenarioLike, load
from scriptsim.store.database import DatabasePath
from scriptsim.store.run import Run
from scriptsim.store.store import Store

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
    cluster: Cluster | None = None,
) -> list[Run]:
    """Play every run of a scenario's sweep, or its one run if it has none: here, or on a `cluster`."""
    loaded, store = load(scenario, seed=seed, set=set), Store(db)
    ids = driver.play(cluster, loaded, store, on) if cluster else play_all(plans.new_runs(loaded), store, on, ask)
    return [store.run(id) for id in ids]


def resume(
    run: RunLike = "last",
    *,
    db: DatabasePath = None,
    on: Listener | None = None,
    ask: Asker = ask_on_stdin,
    cluster: Cluster | None = None,
) -> list[Run]:
    """Finish a run, or its whole sweep, and give all of those runs."""
    stored = find(run, db)
    if cluster:
        driver.play_missing(cluster, stored, on)
    play_all(plans.unfinished_runs(stored), stored.store, on, ask)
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
    forks = plans.forks_of(parent, ForkPoint(turn, token, text), seed, set or {})
    [id] = play_all([plans.only(forks, "Play it with scriptsim.sweep_from.")], parent.store, on, ask)
    return parent.store.run(id)


def sweep_from(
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
) -> list[Run]:
    """Like `fork`, with many continuations from the one point, as by `set={"sweep.repeats": 20}`."""
    parent = find(run, db)
    forks = plans.forks_of(parent, ForkPoint(turn, token, text), seed, set or {})
    return [parent.store.run(id) for id in play_all(forks, parent.store, on, ask)]


def find(run: RunLike, db: DatabasePath) -> Run:
    return run.store.run(run.id) if isinstance(run, Run) else Store(db).run(run)
