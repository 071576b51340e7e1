"""What every plugin can do, whether it sees the whole scene or one speaker's line."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from typing import Any

from scriptsim.engine import noise
from scriptsim.engine.questions import Question
from scriptsim.engine.state import ENGINE_EVENTS, State


class Context:
    def __init__(self, state: State, by: str, turn: int | None = None) -> None:
        self._state, self._by = state, by
        self._index = state.script.turn_index if turn is None else turn

    @property
    def seed(self) -> int:
        return self._state.seed

    @property
    def speakers(self) -> Sequence[str]:
        """The cast's names, in order."""
        return tuple(self._state.scenario.cast)

    def label(self, speaker: str) -> str:
        return self._state.scenario.cast[speaker].label

    def note(self, kind: str, /, **data: Any) -> None:
        """Store an event, with any data that JSON can hold."""
        if kind in ENGINE_EVENTS:
            raise ValueError(f"{kind!r} is one of the engine's own kinds of event")
        self._record(kind, data)

    def set(self, changes: Mapping[str, Any]) -> None:
        """Change settings by dotted keys, from now on."""
        self._state.set(changes, self._by, self._index)

    def end_scene(self, reason: str) -> None:
        self._state.ending = reason

    def _record(self, kind: str, data: Mapping[str, Any]) -> None:
        self._state.record(kind, self._by, data, self._index)

    def _random(self, turn: int, draw: int, purpose: str) -> random.Random:
        return noise.generator(self.seed, turn, draw, f"{self._by}:{purpose}")

    def _ask(self, speaker: str, prompt: str, choices: Sequence[str]) -> str | None:
        return self._state.answers.take(Question(speaker, prompt, tuple(choices)))
