"""Step through a scene token by token, and write into it."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from scriptsim.api import plans
from scriptsim.api.background import call
from scriptsim.api.batching import Asker
from scriptsim.api.plans import Destination, Plan
from scriptsim.api.playing import RunLike, ask_on_stdin, find
from scriptsim.engine import interventions
from scriptsim.engine.line import Line
from scriptsim.engine.performance import Happening, Performance
from scriptsim.engine.questions import Question
from scriptsim.engine.restoring import ForkPoint
from scriptsim.errors import ScenarioError
from scriptsim.scenario.loading import ScenarioLike, load
from scriptsim.scenario.schema import Scenario
from scriptsim.script.log import HUMAN, Piece
from scriptsim.script.tokens import Prediction, Token
from scriptsim.script.turns import Turn
from scriptsim.store.database import DatabasePath
from scriptsim.store.run import Run
from scriptsim.store.store import Store

T = TypeVar("T")

ONE_SCENE = "A stage holds one scene, so set sweep to {}."


class Stage:
    """A scene that moves only when told to. Each call blocks until what it did is stored, and works from any thread.

    Closing it before the scene has ended leaves an interrupted run, which can be resumed.
    """

    def __init__(self, plan: Plan, store: Store) -> None:
        self._store, self._destination = store, Destination(store.path)
        self._pieces: deque[Piece] = deque()
        self._performance: Performance = call(plan.begin(plan.load_models(), self._destination, "stepped"))[0]
        self._unseen = len(self._performance.state.script.log)

    @classmethod
    def start(
        cls,
        scenario: ScenarioLike,
        *,
        seed: int | None = None,
        set: Mapping[str, Any] | None = None,
        db: DatabasePath = None,
    ) -> Stage:
        return cls(plans.only(plans.new_runs(load(scenario, seed=seed, set=set)), ONE_SCENE), Store(db))

    @classmethod
    def resume(cls, run: RunLike = "last", *, db: DatabasePath = None) -> Stage:
        stored = find(run, db)
        return cls(plans.resumption(stored), stored.store)

    @classmethod
    def fork(
        cls,
        run: RunLike,
        turn: int,
        token: int | None = None,
        text: str | None = None,
        *,
        seed: int | None = None,
        set: Mapping[str, Any] | None = None,
        db: DatabasePath = None,
    ) -> Stage:
        parent = find(run, db)
        return cls(
            plans.only(plans.forks_of(parent, ForkPoint(turn, token, text), seed, set or {}), ONE_SCENE), parent.store
        )

    def __enter__(self) -> Stage:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Piece]:
        return iter(self.step, None)

    @property
    def run(self) -> Run:
        """The run as it is now stored."""
        return self._store.run(self._performance.id)

    @property
    def scenario(self) -> Scenario:
        """The settings as they now stand."""
        return self._performance.state.scenario

    @property
    def turns(self) -> Sequence[Turn]:
        """Every turn so far, the one being written included."""
        return tuple(self._performance.state.script.turns)

    @property
    def turn(self) -> Turn | None:
        """The turn being written, if there is one."""
        return self._performance.state.script.open_turn

    @property
    def over(self) -> bool:
        return self._performance.ended is not None

    @property
    def question(self) -> Question | None:
        """What the scene is waiting for a person to answer."""
        return self._performance.question

    def step(self, ask: Asker = ask_on_stdin) -> Piece | None:
        """Play until some author has added to a line, and give that piece; None once the scene is over."""
        while not self._pieces and not self.over:
            if self.question:
                self.answer(ask(self.question))
            self.advance()
            log = self._performance.state.script.log
            self._pieces.extend(entry for entry in log[self._unseen :] if isinstance(entry, Piece))
            self._unseen = len(log)
        return self._pieces.popleft() if self._pieces else None

    def play(self, ask: Asker = ask_on_stdin) -> Run:
        """Play to the end."""
        while self.step(ask):
            pass
        return self.run

    def advance(self) -> list[Happening]:
        """Take one step of the loop, and give all that has happened since the last. It never waits for a person."""
        performance = self._performance
        if not self.over and not self.question:
            call(performance.step())
        return [*performance.news(), *filter(None, [performance.question, performance.ended])]

    def answer(self, text: str | None) -> None:
        """Answer the waiting `question`."""
        self._performance.answer(text)

    def say(self, speaker: str | None, text: str, *, to: Sequence[str] | None = None) -> None:
        """Add a whole line, whispered if it is `to` some speakers. With no speaker it is narration."""
        self._do(lambda: interventions.say(self._performance.loop, speaker, text, to))

    def start_turn(self, speaker: str, *, to: Sequence[str] | None = None) -> None:
        """Give this speaker the floor, ending any line that is being written."""
        self._do(lambda: interventions.start_turn(self._performance.loop, speaker, to))

    def write(self, text: str, *, then: str | None = None) -> None:
        """Add text to the line being written, or begin the next with it. Its author, or `then`, carries it on."""
        self._do(lambda: interventions.write(self._performance.loop, text, then))

    def pick(self, *ids: int) -> None:
        """Add tokens by their ids, such as one of `peek().top`."""
        self._do(lambda: interventions.pick(self._performance.loop, *ids))

    def end_turn(self) -> None:
        self._do(lambda: interventions.end_turn(self._performance.loop))

    def set(self, changes: Mapping[str, Any]) -> None:
        """Change settings by dotted keys, from now on."""

        async def change() -> None:
            self._performance.state.set(changes, HUMAN)

        self._do(change)

    def peek(self, author: str | None = None) -> Prediction:
        """What the line's model, or this author's, expects next. Between turns, this begins the next one."""
        return self.with_line(lambda line: line.peek(), author)

    def score(self, text: str, author: str | None = None) -> Sequence[Token]:
        """How likely this text would be as the line's continuation. The text is not added."""
        return self.with_line(lambda line: line.branch().score(text), author)

    def with_line(self, action: Callable[[Line], Awaitable[T]], author: str | None = None) -> T:
        """Call an async function with the line being written, as a plugin would get it: to use branches, say."""
        results: list[T] = []

        async def act() -> None:
            results.append(await action(await interventions.open_line(self._performance.loop, author)))

        self._do(act)
        if not results:
            raise ScenarioError("the scene is waiting for an answer. Answer it, or start a turn.")
        return results[0]

    def stop(self, reason: str = "stopped by hand") -> None:
        """End the scene here, as a finished run."""

        async def end() -> None:
            self._performance.state.ending = reason

        if not self.over:
            self._do(end)

    def close(self) -> None:
        async def leave() -> None:
            await self._performance.leave()
            self._destination.close()

        call(leave())

    def _do(self, action: Callable[[], Awaitable[None]]) -> None:
        call(self._performance.intervene(action))
        self._pieces.clear()
        self._unseen = len(self._performance.state.script.log)
