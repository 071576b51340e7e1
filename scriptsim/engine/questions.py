"""Asking a person, without any step waiting on them: the step is set aside, and tried again with the answer."""

from dataclasses import dataclass

from scriptsim.plugin.calling import Suspended


@dataclass(frozen=True)
class Question:
    """What a plugin needs from a person: a line for `speaker` or, with `choices`, the number of one, from 1."""

    speaker: str
    prompt: str = ""
    choices: tuple[str, ...] = ()


class Unanswered(Suspended):
    def __init__(self, question: Question) -> None:
        self.question = question


class Answers:
    """Answers that are yet to be spent. None means that the person has gone."""

    def __init__(self) -> None:
        self._given: list[tuple[Question, str | None]] = []
        self._taken: set[int] = set()

    def give(self, question: Question, answer: str | None) -> None:
        self._given.append((question, answer))

    def take(self, question: Question) -> str | None:
        for number, (asked, answer) in enumerate(self._given):
            if asked == question and number not in self._taken:
                self._taken.add(number)
                return answer
        raise Unanswered(question)

    def put_back(self) -> None:
        self._taken.clear()

    def spend(self) -> None:
        self._given = [given for number, given in enumerate(self._given) if number not in self._taken]
        self._taken.clear()

    def clear(self) -> None:
        self._given.clear()
        self._taken.clear()
