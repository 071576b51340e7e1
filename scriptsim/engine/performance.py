"""A run in progress: the loop's steps, each stored before anyone hears of it."""

from __future__ import annotations

import asyncio
import platform
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from typing import Any, Literal

from scriptsim.engine.loop import Loop
from scriptsim.engine.questions import Question, Unanswered
from scriptsim.engine.state import State
from scriptsim.errors import ScriptsimError, StoreError
from scriptsim.scenario.schema import Scenario
from scriptsim.script.log import Entry, TurnEnded
from scriptsim.store.writer import Origin, RunWriter, Writer

PACKAGES = ("scriptsim", "torch", "transformers", "tokenizers", "numpy", "numba")
SWEEP_PATIENCE = 0.5  # seconds that a scene of a sweep may go unsaved within a turn; nobody is told of it till then

Pace = Literal["stepped", "played", "swept"]


@dataclass(frozen=True)
class RunStarted:
    """A run has its id. The entries that it starts with, if resumed or forked, follow."""

    run: int
    name: str
    seed: int
    speakers: tuple[str, ...]
    condition: Mapping[str, Any] = field(default_factory=dict)
    number: int = 1
    of: int = 1


@dataclass(frozen=True)
class RunEnded:
    run: int
    status: str
    ended_by: str


@dataclass(frozen=True)
class Progress:
    """How far a sweep has got, in runs, counting the part played of each."""

    done: float
    of: int


Happening = RunStarted | Entry | Question | RunEnded | Progress


class Performance:
    """Steps and interventions run one at a time. After a failure or an interruption it can only be resumed."""

    def __init__(self, state: State, writer: Writer, origin: Origin | int, pace: Pace) -> None:
        """`origin` describes a new run, or is the id of a stored one to carry on."""
        self.state, self.loop = state, Loop(state, eager=pace == "stepped")
        self._patience = SWEEP_PATIENCE if pace == "swept" else 0.0
        self._saved_at = (state.seconds, state.script.turn_index)
        self.ended: RunEnded | None = None
        self.question: Question | None = None
        self._told = 0
        self._lock = asyncio.Lock()
        self._store = RunWriter(writer, state.script, state.readings)
        if isinstance(origin, Origin):
            self._store.create(state.first_scenario.to_json(), _versions(state.first_scenario), origin)
        else:
            self._store.reopen(origin)
        self._stored = len(state.script.log)

    @property
    def id(self) -> int:
        return self._store.id

    @property
    def share_played(self) -> float:
        script, scenario = self.state.script, self.state.scenario
        within = min(script.open_turn.length / scenario.limits.tokens_per_turn, 1) if script.open_turn else 0
        return min(max(script.turn_index + within - len(scenario.opening), 0) / max(scenario.limits.turns, 1), 0.99)

    async def step(self) -> None:
        """Take one step, unless it has a question for a person."""
        async with self._atomic():
            script, answers = self.state.script, self.state.answers
            turn, index = script.open_turn, script.turn_index
            answers.put_back()
            await self.loop.step()
            if script.turn_index > index:
                answers.clear()
            elif turn is not None:  # a line that was typed before its cue is kept for the step that writes it
                answers.spend()

    async def intervene(self, action: Callable[[], Awaitable[None]]) -> None:
        """Do something from outside as a step of its own. Bad input is refused without harm to the run."""
        refusal = None
        async with self._atomic():
            before = len(self.state.script.log)
            try:
                await action()
                if len(self.state.script.log) > before:
                    self.state.answers.clear()
            except ScriptsimError as error:
                if len(self.state.script.log) > before:
                    raise
                refusal = error
            await self.loop.settle()
        if refusal:
            raise refusal

    def answer(self, answer: str | None) -> None:
        if self.question is None:
            raise ScriptsimError("nothing has been asked.")
        self.state.answers.give(self.question, answer)
        self.question = None

    async def leave(self) -> None:
        """Let any step finish, then leave the run to be resumed."""
        async with self._lock:
            self.abandon("interrupted", "interrupted")

    def abandon(self, status: str, reason: str) -> None:
        if self.ended is None:
            self.ended = RunEnded(self.id, status, reason)
            with suppress(StoreError):  # left as `running`, it reads as interrupted once this process is gone
                self._store.abandon(status, reason)

    def news(self) -> list[Entry]:
        """The entries that have been stored since this was last asked."""
        entries, self._told = self.state.script.log[self._told : self._stored], self._stored
        for number, entry in enumerate(entries):
            if isinstance(entry, TurnEnded):
                turn = self.state.script.turns[entry.turn]
                entries[number] = TurnEnded(entry.turn, entry.ended_by, turn.measures, turn.marks)
        return entries

    def _save(self) -> None:
        state, (seconds, turn) = self.state, self._saved_at
        if state.ending or state.script.turn_index > turn or state.seconds - seconds >= self._patience:
            self._store.save(state.seconds, (state.drafts.proposed, state.drafts.accepted), state.ending)
            self._stored, self._saved_at = len(state.script.log), (state.seconds, state.script.turn_index)

    @asynccontextmanager
    async def _atomic(self) -> AsyncIterator[None]:
        async with self._lock:
            if self.ended:
                raise ScriptsimError(f"run {self.id} has ended ({self.ended.ended_by}). Resume or fork it.")
            state = self.state
            try:
                yield
                self._save()
            except Unanswered as unanswered:
                self.question = unanswered.question
                return
            except BaseException as error:
                if isinstance(error, Exception):
                    self.abandon("failed", str(error) or type(error).__name__)
                else:
                    self.abandon("interrupted", "interrupted")
                raise
            self.question = None
            if state.ending:
                self.ended = RunEnded(self.id, "finished", state.ending)


def _versions(scenario: Scenario) -> dict[str, str]:
    plugins = {use.registered.source: use.registered.version for _, use in scenario.uses()}
    return _package_versions() | dict(sorted(plugins.items()))


@cache
def _package_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in PACKAGES}
