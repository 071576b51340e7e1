"""What every plugin can do, whether it sees the whole scene or one speaker's line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from scriptsim.engine.questions import Question
from scriptsim.engine.state import ENGINE_EVENTS, State
from scriptsim.script.log import PROBE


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

    def model_of(self, author: str) -> str | None:
        """The author's model, if it has one."""
        return self._state.scenario.model_of(author)

    def note(self, kind: str, /, **data: Any) -> None:
        """Store an event, with any data that JSON can hold."""
        if kind in ENGINE_EVENTS or kind == PROBE:
            raise ValueError(f"{kind!r} is one of the engine's own kinds of event")
        self._record(kind, data)

    def set(self, changes: Mapping[str, Any]) -> None:
        """Change settings by dotted keys, from now on."""
        self._state.set(changes, self._by, self._index)

    def ask(self, prompt: str = "") -> str | None:
        """Ask the person at the keyboard for text. None means that they have gone.

        Until there is an answer this leaves the plugin's method, which is then called again. So ask before you act.
        """
        return self._state.answers.take(Question(self._asker(), prompt))

    def choose(self, prompt: str, choices: Sequence[str]) -> int | None:
        """Like `ask`, but for the index of one of the choices. The person gives its number or its text."""
        by_answer = {choice.strip().casefold(): index for index, choice in enumerate(choices)}
        by_answer |= {str(index + 1): index for index in range(len(choices))}
        question = Question(self._asker(), prompt, tuple(choices))
        while (answer := self._state.answers.take(question)) is not None:
            if answer.strip().casefold() in by_answer:
                return by_answer[answer.strip().casefold()]
            question = Question(self._asker(), f"Give a number from 1 to {len(choices)}. {prompt}", tuple(choices))
        return None

    def end_scene(self, reason: str) -> None:
        self._state.ending = reason

    def _record(self, kind: str, data: Mapping[str, Any]) -> None:
        self._state.record(kind, self._by, data, self._index)

    def _asker(self) -> str:
        return ""
