"""Asking a person, without any step waiting on them: the step is set aside, and tried again with the answer."""

from dataclasses import dataclass

from scriptsim.plugin.calling import Suspended


@dataclass(frozen=True)
class Question:
    """What a plugin needs from a person. With `choices`, the answer is the number of one, from 1."""

    speaker: str
    prompt: str = ""
    choices: tuple[str, ...] = ()


class Unanswered(Suspended):
    def __init__(self, question: Question) -> None:
        self.question = question


class Answers:
    """The answers given for the current step. None means that the person has gone."""

    def __init__(self) -> None:
        self._given: list[tuple[Question, str | None]] = []
        self._used = 0

    def give(self, question: Question, answer: str | None) -> None:
        self._given.append((question, answer))

    def take(self, question: Question) -> str | None:
        if self._used < len(self._given) and self._given[self._used][0] == question:
            self._used += 1
            return self._given[self._used - 1][1]
        del self._given[self._used :]
        raise Unanswered(question)

    def rewind(self) -> None:
        self._used = 0

    def clear(self) -> None:
        self._given, self._used = [], 0
