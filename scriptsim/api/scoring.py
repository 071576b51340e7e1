"""Add readings to stored runs. The script never changes."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from scriptsim.api.background import call
from scriptsim.api.plans import stored_scenario
from scriptsim.api.playing import RunLike, find
from scriptsim.engine import restoring
from scriptsim.engine.models import Models
from scriptsim.engine.state import SET, State
from scriptsim.errors import ScenarioError, StoreError
from scriptsim.models.loading import load_model
from scriptsim.scenario.changes import as_validated
from scriptsim.scenario.keys import split_key
from scriptsim.scenario.loading import load
from scriptsim.scenario.schema import Scenario
from scriptsim.script.display import describe_changes, short_model
from scriptsim.script.log import Event
from scriptsim.store.database import DatabasePath
from scriptsim.store.run import Run
from scriptsim.store.whole import WholeReading, stop_borrowing
from scriptsim.store.writer import About, Writer

READ_BY = ("model", "precision", "device", "backend", "format", "setting", "personas", "alternatives")
READ_OF_MEMBER = ("persona", "secret", "examples", "voice", "label")
TOGETHER = 8  # runs, so that short ones still fill the model's passes
TOLD_EVERY = 0.5  # seconds


@dataclass(frozen=True)
class _Task:
    run: Run
    scenario: Scenario
    models: Models
    label: str
    changes: Mapping[str, Any]


def score(
    runs: RunLike | Sequence[RunLike],
    *,
    model: str | None = None,
    set: Mapping[str, Any] | None = None,
    label: str | None = None,
    db: DatabasePath = None,
    progress: Callable[[float, int], object] | None = None,
) -> list[Run]:
    """Read each view of these runs with another model, persona, format or labels. What is there already is kept.

    `model` may also be the name of one of the run's authors that has edits.
    """
    stored = [find(run, db) for run in ([runs] if isinstance(runs, Run | int | str) else runs)]
    changes = ({} if model is None else {"model": model}) | dict(set or {})
    check_changes(changes)
    for run in stored:
        if run.status != "finished":
            raise StoreError(f"run {run.id} has not finished. Resume it, or fork it with --set limits.turns=0.")
    for start in range(0, len(stored), TOGETHER):
        tasks = [task for run in stored[start : start + TOGETHER] if (task := _task(run, changes, label))]

        def tell(done: float, start: int = start) -> None:
            if progress:
                progress(start + done, len(stored))

        for task, state in zip(tasks, call(_read(tasks, tell)), strict=True):
            _store(task, state)
    return [run.store.run(run.id) for run in stored]


def forks_outside(runs: Sequence[Run]) -> list[int]:
    """The ids of the runs that descend from these and are not among them, such as an import's other branches."""
    ids, family = {run.id for run in runs}, {run.id for run in runs}
    for fork, parent in (
        runs[0].store.rows("SELECT id, parent FROM runs WHERE parent NOTNULL ORDER BY id") if runs else ()
    ):
        if parent in family:
            family.add(fork)
    return sorted(family - ids)


def check_changes(changes: Mapping[str, Any]) -> None:
    for key in changes:
        match [part.casefold() for part in split_key(key)]:
            case ["cast", _, option, *_] if option in READ_OF_MEMBER:
                pass
            case [first, *rest] if first not in READ_BY and [first, *rest] != ["limits", "context"]:
                allowed = f"{', '.join(READ_BY)}, limits.context, or a speaker's {', '.join(READ_OF_MEMBER)}"
                raise ScenarioError(f"{key} makes no difference to a reading. Set {allowed}.")


def _task(run: Run, changes: Mapping[str, Any], label: str | None) -> _Task | None:
    """None if the run has this reading already."""
    data = {key: run.scenario[key] for key in READ_BY} | {"limits": {"context": run.scenario["limits"]["context"]}}
    data["cast"] = {
        name: {key: member[key] for key in READ_OF_MEMBER if key in member}
        for name, member in run.scenario["cast"].items()
    }
    author = changes.get("model")
    if isinstance(spec := run.scenario["authors"].get(str(author)), dict) and "edits" in spec:
        data["authors"] = {author: {"edits": spec["edits"]}}
        data["cast"] = {name: member | {"author": author} for name, member in data["cast"].items()}
        changes = {**changes, "model": spec.get("model", run.scenario["model"])}
    scenario = load(stored_scenario(run, data), set=changes)
    [model] = scenario.writing_models()
    changes = as_validated(scenario, changes) | {"model": model}
    if "format" not in changes:  # like any reader, a model that lacks the run's format reads the default
        vocabulary = load_model(scenario.model, scenario.precision, scenario.backend, scenario.device).vocabulary
        scenario = scenario if scenario.format.plugin.grammar(vocabulary) else load(scenario, set={"format": None})
    if label is None:
        detail = describe_changes((key, value) for key, value in changes.items() if key != "model")
        own = any(reading.label is None and reading.model == model for reading in run.readings)
        label = f"{short_model(model)} ({detail or 'again'})" if detail or own else short_model(model)
    for reading in run.readings:
        if reading.reader == label:
            if reading.changes == changes:
                return None
            raise StoreError(f"run {run.id} has a different reading called {label!r}. Give another --label.")
    return _Task(run, scenario, Models(scenario, restoring.pinned_by(run, scenario)), label, changes)


async def _read(tasks: Sequence[_Task], tell: Callable[[float], None]) -> list[State]:
    states = []
    for task in tasks:
        log = [entry for entry in task.run.log() if not (isinstance(entry, Event) and entry.kind == SET)]
        states.append(restoring.forked(task.run, log, task.scenario, task.models))
    reading = asyncio.gather(*(state.settle() for state in states))
    try:
        while not reading.done():
            await asyncio.wait([reading], timeout=TOLD_EVERY)
            every = [one for state in states for one in state.readings]
            tell(len(tasks) * sum(one.scored for one in every) / max(sum(len(one.tape.ids) for one in every), 1))
        await reading
    finally:
        reading.cancel()
    return states


def _store(task: _Task, state: State) -> None:
    run = task.run
    with closing(Writer(run.store.path)) as writer, writer.transaction():
        labels = [row[0] for row in writer.execute("SELECT label FROM readings WHERE run = ?", (run.id,))]
        if task.label in labels:
            return
        stop_borrowing(writer, run.id, run.sources)
        for reading in (one for one in state.readings if one.source.name in task.scenario.writing_models()):
            about = About.of(reading)._replace(label=task.label, changes=task.changes, home=not labels)
            tokens = [token._replace(decoder=None) for token in reading.tape.tokens]
            WholeReading(about, tokens, reading.tape.windows.all).insert(writer, run.id)
