"""Get a run ready to play: new, resumed or forked. Models load here, in the caller's thread, so Ctrl-C stops that."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from scriptsim.engine import restoring
from scriptsim.engine.interventions import write
from scriptsim.engine.loop import Loop
from scriptsim.engine.models import Models, Pinned
from scriptsim.engine.performance import Pace, Performance, RunStarted
from scriptsim.engine.restoring import ForkPoint
from scriptsim.engine.state import State
from scriptsim.errors import ScenarioError, StoreError
from scriptsim.models.checkpoints import locate
from scriptsim.plugin.options import Fault
from scriptsim.scenario.changes import as_validated, is_live
from scriptsim.scenario.loading import load
from scriptsim.scenario.schema import Scenario
from scriptsim.scenario.sweep import Sweep
from scriptsim.script.log import HUMAN, Entry
from scriptsim.store.run import Run
from scriptsim.store.writer import Origin, Writer


class Destination:
    """A database that is opened for writing, or made, only once there is something to write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._writer: Writer | None = None

    @property
    def writer(self) -> Writer:
        self._writer = self._writer or Writer(self.path)
        return self._writer

    def close(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None


@dataclass
class SweepRecord:
    """A sweep's row, written with its first run."""

    scenario: Scenario
    size: int
    id: int | None = None


@dataclass(frozen=True)
class Plan:
    """A new run, or the stored `run` carried on; with a `point`, a fork of it that keeps the entries `kept`."""

    scenario: Scenario
    run: Run | None = None
    point: ForkPoint | None = None
    kept: list[Entry] = field(default_factory=list)
    origin: Origin = field(default_factory=Origin)
    sweep: SweepRecord | None = None
    pinned: Pinned | None = None

    def load_models(self) -> Models:
        return Models(self.scenario, restoring.pinned_by(self.run, self.scenario) if self.run else self.pinned)

    async def begin(self, models: Models, destination: Destination, pace: Pace) -> tuple[Performance, RunStarted]:
        origin: Origin | int = self.origin
        if self.run is None:
            state = State(self.scenario, models)
            if sweep := self.sweep:
                sweep.id = sweep.id or destination.writer.add_sweep(sweep.scenario.to_json(), sweep.size)
                origin = replace(self.origin, sweep=sweep.id)
        elif self.point is None:
            state, origin = restoring.resumed(self.run, self.scenario, models), self.run.id
        else:
            state = await self._forked(self.run, self.point, models)
        performance = Performance(state, destination.writer, origin, pace)
        place = ((self.origin.sweep_index or 0) + 1, self.sweep.size) if self.sweep else (1, 1)
        scenario = self.scenario
        return performance, RunStarted(
            performance.id, scenario.name, state.seed, tuple(scenario.cast), self.origin.condition, *place
        )

    async def _forked(self, parent: Run, point: ForkPoint, models: Models) -> State:
        state = restoring.forked(parent, self.kept, self.scenario, models)
        # The scenario has the changes already. As an event they also outlast any earlier `set` of the same key.
        if live := {key: value for key, value in self.origin.condition.items() if is_live(key)}:
            state.set(live, HUMAN)
        if point.text is not None:
            await write(Loop(state), point.text)
        return state


def new_runs(scenario: Scenario) -> Iterator[Plan]:
    if scenario.seed is None:
        scenario = scenario.model_copy(update={"seed": secrets.randbelow(1_000_000)})
    if not scenario.sweep:
        return iter([Plan(scenario)])
    sweep = Sweep(scenario)
    for name in sweep.models():
        locate(name)
    return _sweep_plans(sweep, SweepRecord(scenario, len(sweep)), [])


def unfinished_runs(run: Run) -> Iterator[Plan]:
    if run.sweep is None:
        return iter([] if run.status == "finished" else [resumption(run)])
    scenario = _stored_scenario(run, run.store.sweep_scenario(run.sweep))
    sweep = Sweep(scenario)
    return _sweep_plans(sweep, SweepRecord(scenario, len(sweep), run.sweep), run.store.runs(sweep=run.sweep))


def resumption(run: Run) -> Plan:
    if run.status in ("running", "finished"):
        state = "is being written by another process" if run.status == "running" else "has finished"
        raise StoreError(f"run {run.id} {state}. To play on from any point of it, fork it.")
    origin = Origin(sweep_index=run.sweep_index, condition=run.condition)
    return Plan(_stored_scenario(run, run.scenario), run, origin=origin)


def fork_of(parent: Run, point: ForkPoint, seed: int | None, changes: Mapping[str, Any]) -> Plan:
    scenario = load(_stored_scenario(parent, parent.scenario), seed=seed, set=changes)
    if scenario.sweep:
        raise ScenarioError("a fork is one run, so it cannot have a sweep.")
    origin = Origin(parent.id, point.turn, point.token, condition=as_validated(scenario, changes))
    return Plan(scenario, parent, point, restoring.kept_by(parent, point), origin)


def _sweep_plans(sweep: Sweep, record: SweepRecord, stored: list[Run]) -> Iterator[Plan]:
    by_index = {run.sweep_index: run for run in stored}
    pinned = Pinned(
        {reading.model: reading.revision for run in stored[: sweep.combinations] for reading in run.readings}
    )
    for index in range(len(sweep)):
        if (run := by_index.get(index)) is None:
            origin = Origin(sweep_index=index, condition=sweep.condition(index))
            yield Plan(sweep.scenario(index), origin=origin, sweep=record, pinned=pinned)
        elif run.status != "finished":
            yield replace(resumption(run), sweep=record)


def _stored_scenario(run: Run, data: Mapping[str, Any]) -> Scenario:
    try:
        return Scenario.parse(data)
    except Fault as fault:
        files = "".join(f" --plugin {name}" for name in run.versions if name.endswith(".py"))
        advice = f" It was played with{files}." if files else ""
        raise ScenarioError(f"run {run.id} cannot be played on: {fault}{advice}") from None
