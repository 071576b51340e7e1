"""Stop conditions. None looks at the opening, and one that has held once goes on holding."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

import scriptsim


class Turns(scriptsim.StopCondition):
    """After this many turns."""

    count: NonNegativeInt

    def reason(self, scene: scriptsim.Scene) -> str | None:
        return f"{self.count} turns were played" if scene.played >= self.count else None


class Time(scriptsim.StopCondition):
    """After this many seconds of playing, even in mid-line. Where it falls depends on the machine, not the seed."""

    seconds: PositiveFloat

    def reason(self, scene: scriptsim.Scene) -> str | None:
        return f"{self.seconds:g} seconds went by" if scene.seconds >= self.seconds else None


class ByTurn(scriptsim.StopCondition):
    """Looks at each ended turn once."""

    _seen: int = 0
    _reason: str | None = None

    def reason(self, scene: scriptsim.Scene) -> str | None:
        for turn in scene.turns[max(self._seen, scene.turn_index - scene.played) : scene.turn_index]:
            self._reason = self._reason or self.reason_in(turn)
        self._seen = scene.turn_index
        return self._reason

    @abstractmethod
    def reason_in(self, turn: scriptsim.Turn) -> str | None: ...


class Tokens(ByTurn):
    """After this many line tokens, even in mid-line."""

    count: PositiveInt

    _total: int = 0

    def reason_in(self, turn: scriptsim.Turn) -> None:
        self._total += turn.length

    def reason(self, scene: scriptsim.Scene) -> str | None:
        super().reason(scene)
        written = self._total + (scene.turn.length if scene.turn else 0)
        return f"{self.count} tokens were written" if written >= self.count else None


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


class Phrase(ByTurn):
    """After a line that holds one of these phrases: whole, in any letter case, however it was tokenised."""

    phrases: Annotated[list[Annotated[str, Field(pattern=r"\S")]], BeforeValidator(_as_list), Field(min_length=1)]

    def reason_in(self, turn: scriptsim.Turn) -> str | None:
        said = (phrase for phrase in self.phrases if any(scriptsim.find_phrase(phrase, turn.text)))
        return next((f"{phrase!r} was said in turn {turn.index}" for phrase in said), None)


class Threshold(ByTurn):
    """After a line whose measure passes a threshold."""

    name: str
    """The measure, such as `echo` or `surprise`."""
    above: float | None = None
    below: float | None = None
    speaker: scriptsim.SpeakerName | None = None
    """Whose lines count. Default: everyone's."""

    @model_validator(mode="after")
    def _has_threshold(self) -> Threshold:
        if self.above is None and self.below is None:
            raise ValueError("give the measure a threshold, with `above` or `below`.")
        return self

    def check(self, scenario: scriptsim.Scenario) -> None:
        scenario.require_measure(self.name)

    def reason_in(self, turn: scriptsim.Turn) -> str | None:
        value = turn.measures.get(self.name)
        if value is None or self.speaker not in (None, turn.speaker):
            return None
        passed = (self.above is not None and value > self.above) or (self.below is not None and value < self.below)
        return f"{self.name} reached {value:g} in turn {turn.index}" if passed else None


class Combination(scriptsim.StopCondition):
    conditions: scriptsim.StopUses
    """Written as under `stop`."""

    @model_validator(mode="before")
    @classmethod
    def _without_the_key(cls, data: Any) -> Any:
        return data if not isinstance(data, dict) or "conditions" in data else {"conditions": data}

    def check(self, scenario: scriptsim.Scenario) -> None:
        if not self.conditions:
            raise ValueError("list at least one condition.")
        for condition in self.conditions:
            condition.plugin.check(scenario)

    async def reasons(self, scene: scriptsim.Scene) -> Sequence[str | None]:
        return [await condition.call(condition.plugin.reason, scene) for condition in self.conditions]


class AnyOf(Combination):
    """When any of these holds."""

    async def reason(self, scene: scriptsim.Scene) -> str | None:
        return next(filter(None, await self.reasons(scene)), None)


class AllOf(Combination):
    """When all of these hold."""

    async def reason(self, scene: scriptsim.Scene) -> str | None:
        reasons = await self.reasons(scene)
        return " and ".join(filter(None, reasons)) if all(reasons) else None
