"""Get a run ready to play: new, resumed or forked. Models load here, in the caller's thread, so Ctrl-C stops that."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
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
from scriptsim.scenario.keys import split_key
from scriptsim.scenario.loading import load
from scriptsim.scenario.schema import Scenario
from scriptsim.scenario.source import Source
from scriptsim.scenario.sweep import Sweep
from scriptsim.script.log import GIVEN, HUMAN, Entry
from scriptsim.script.model_names import unedited_name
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


@dataclass(frozen=True)
class Fork:
    """Where a new run parts from its `parent`, what it keeps of that one's log, and the settings that it changes."""

    parent: Run
    point: ForkPoint
    kept: list[Entry]
    changes: Mapping[str, Any]

    @property
    def origin(self) -> Origin:
        return Origin(self.parent.id, self.point.turn, self.point.token, condition=self.changes)

    @property
    def recasts(self) -> bool:
        return any(split_key(key)[0] in ("roles", "cast", "authors") for key in self.changes)

    def to_json(self) -> dict[str, Any]:
        return {"parent": self.parent.id, "point": asdict(self.point), "changes": self.changes}


@dataclass
class SweepRecord:
    """A sweep's row, written with its first run."""

    scenario: Scenario
    size: int
    left: int
    fork: Fork | None = None
    id: int | None = None


@dataclass(frozen=True)
class Plan:
    """A new run, a `fork`, or the stored `run` carried on. One with a `fault` fails without starting."""

    scenario: Scenario
    run: Run | None = None
    fork: Fork | None = None
    origin: Origin = field(default_factory=Origin)
    sweep: SweepRecord | None = None
    pinned: Pinned | None = None
    fault: str | None = None

    def load_models(self) -> Models:
        if self.fault:
            raise ScenarioError(self.fault)
        source = self.fork.parent if self.fork else self.run
        return Models(self.scenario, restoring.pinned_by(source, self.scenario) if source else self.pinned)

    async def begin(self, models: Models, destination: Destination, pace: Pace) -> tuple[Performance, RunStarted]:
        origin: Origin | int = self.origin
        if self.run:
            state, origin = restoring.resumed(self.run, self.scenario, models), self.run.id
        else:
            state = await self._forked(self.fork, models) if self.fork else State(self.scenario, models)
            if sweep := self.sweep:
                fork = sweep.fork.to_json() if sweep.fork else None
                sweep.id = sweep.id or destination.writer.add_sweep(sweep.scenario.to_json(), sweep.size, fork)
                origin = replace(self.origin, sweep=sweep.id)
        performance = Performance(state, destination.writer, origin, pace)
        place = ((self.origin.sweep_index or 0) + 1, self.sweep.size) if self.sweep else (1, 1)
        scenario = self.scenario
        return performance, RunStarted(
            performance.id, scenario.name, state.seed, tuple(scenario.cast), self.origin.condition, *place
        )

    async def _forked(self, fork: Fork, models: Models) -> State:
        state = restoring.forked(fork.parent, fork.kept, self.scenario, models)
        # The scenario has the changes already. As an event they also outlast any earlier `set` of the same key.
        if live := {key: value for key, value in fork.changes.items() if is_live(key)}:
            state.set(live, HUMAN)
        if (turn := state.script.open_turn) and (fork.recasts or fork.parent.turns[turn.index].ended_by == GIVEN):
            await Loop(state).assign_authors(afresh=True)
        if fork.point.text is not None:
            await write(Loop(state), fork.point.text)
        return state


def seeded(scenario: Scenario) -> Scenario:
    return scenario.model_copy(update={"seed": secrets.randbelow(1_000_000)}) if scenario.seed is None else scenario


def new_runs(scenario: Scenario, fork: Fork | None = None) -> Iterator[Plan]:
    scenario = seeded(scenario)
    if not scenario.sweep:
        return iter([Plan(scenario, fork=fork, origin=fork.origin if fork else Origin())])
    sweep = Sweep(scenario)
    for name in sweep.models():
        locate(unedited_name(name))
    return _sweep_plans(sweep, SweepRecord(scenario, len(sweep), len(sweep), fork), [])


def unfinished_runs(run: Run) -> Iterator[Plan]:
    if run.sweep is None or not run.store.sweep_scenario(run.sweep)["sweep"]:  # an imported one has no grid
        runs = [run] if run.sweep is None else run.store.runs(sweep=run.sweep)
        return (resumption(one) for one in runs if one.status != "finished")
    scenario, fork = stored_scenario(run, run.store.sweep_scenario(run.sweep)), None
    if forked := run.store.sweep_fork(run.sweep):
        parent, point = run.store.run(forked["parent"]), ForkPoint(**forked["point"])
        fork = Fork(parent, point, restoring.kept_by(parent, point), forked["changes"])
    sweep, stored = Sweep(scenario), run.store.runs(sweep=run.sweep)
    left = len(sweep) - sum(one.status == "finished" for one in stored)
    return _sweep_plans(sweep, SweepRecord(scenario, len(sweep), left, fork, run.sweep), stored)


def resumption(run: Run) -> Plan:
    if run.status in ("running", "finished"):
        state = "is being written by another process" if run.status == "running" else "has finished"
        raise StoreError(f"run {run.id} {state}. To play on from any point of it, fork it.")
    origin = Origin(sweep_index=run.sweep_index, condition=run.condition)
    return Plan(stored_scenario(run, run.scenario), run, origin=origin)


def forks_of(parent: Run, point: ForkPoint, seed: int | None, changes: Mapping[str, Any]) -> Iterator[Plan]:
    """One fork or, if the changes hold a sweep, all of its."""
    kept = restoring.kept_by(parent, point)
    data: dict[str, Any] = parent.scenario | {"sweep": {}}
    if parent.imported:
        data["opening"] = restoring.as_opening(parent, kept)
    scenario = load(stored_scenario(parent, data), seed=seed, set=changes)
    own = {key: value for key, value in changes.items() if split_key(key)[0].casefold() != "sweep"}
    return new_runs(scenario, Fork(parent, point, kept, as_validated(scenario, own)))


def only(plans: Iterator[Plan], advice: str) -> Plan:
    if (plan := next(plans)).sweep:
        raise ScenarioError(f"{plan.scenario.name} is a sweep. {advice}")
    return plan


def _sweep_plans(sweep: Sweep, record: SweepRecord, stored: list[Run]) -> Iterator[Plan]:
    by_index, pinned = {run.sweep_index: run for run in stored}, pinned_in(sweep, stored)
    for index in range(len(sweep)):
        if (run := by_index.get(index)) is None:
            yield sweep_plan(sweep, record, index, pinned)
        elif run.status != "finished":
            yield replace(resumption(run), sweep=record)


def pinned_in(sweep: Sweep, stored: list[Run]) -> Pinned:
    return Pinned.by(reading for run in stored[: sweep.combinations] for reading in run.readings)


def sweep_plan(sweep: Sweep, record: SweepRecord, index: int, pinned: Pinned) -> Plan:
    condition, fork = sweep.condition(index), record.fork
    origin = replace(
        fork.origin if fork else Origin(), sweep_index=index, trial=sweep.trial(index), condition=condition
    )
    plan = Plan(record.scenario, origin=origin, sweep=record, pinned=pinned)
    try:
        fork = fork and replace(fork, changes={**fork.changes, **sweep.changes(condition)})
        return replace(plan, scenario=sweep.scenario(index), fork=fork)
    except Fault as fault:
        return replace(plan, fault=str(Source("sweep").explain(fault)))


def stored_scenario(run: Run, data: Mapping[str, Any]) -> Scenario:
    try:
        return Scenario.parse(data)
    except Fault as fault:
        files = "".join(f" --plugin {name}" for name in run.versions if name.endswith(".py"))
        advice = f" It was played with{files}." if files else ""
        raise ScenarioError(f"run {run.id} cannot be played on: {fault}{advice}") from None
