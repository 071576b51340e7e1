"""Turn policies that pay no heed to what was said."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, NonNegativeFloat

import scriptsim


class RoundRobin(scriptsim.Turns):
    """The cast's order, carrying on from whoever spoke last."""

    def next_speaker(self, scene: scriptsim.Scene, candidates: Sequence[str]) -> str:
        return next_in_cast(scene, candidates)


class Order(scriptsim.Turns):
    """A fixed order that repeats. A speaker may be in it several times, or not at all."""

    speakers: Annotated[list[scriptsim.SpeakerName], Field(min_length=1)]
    """From the first turn after the opening."""

    def next_speaker(self, scene: scriptsim.Scene, candidates: Sequence[str]) -> str | None:
        last = next((event.data["place"] for event in scene.notes("order") if event.turn < scene.turn_index), -1)
        for step in range(1, len(self.speakers) + 1):
            if self.speakers[place := (last + step) % len(self.speakers)] in candidates:
                scene.note("order", place=place)
                return str(self.speakers[place])
        return None


class Manual(scriptsim.Turns):
    """A person picks each speaker."""

    def next_speaker(self, scene: scriptsim.Scene, candidates: Sequence[str]) -> str | None:
        choice = scene.choose("Who speaks next?", candidates)
        if choice is None:
            scene.end_scene("the person's input ended")
            return None
        return candidates[choice]


class Random(scriptsim.Turns):
    """A seeded draw for each turn."""

    weights: dict[scriptsim.SpeakerName, NonNegativeFloat] = {}
    """By speaker. Anyone left out has 1."""
    repeat: bool = False
    """Whether a speaker may follow itself while another could speak."""

    def next_speaker(self, scene: scriptsim.Scene, candidates: Sequence[str]) -> str | None:
        willing = [name for name in candidates if self.weights.get(name, 1) > 0]
        pool = willing if self.repeat else others_if_any(scene, willing)
        return scene.random().choices(pool, [self.weights.get(name, 1) for name in pool])[0] if pool else None


def next_in_cast(scene: scriptsim.Scene, candidates: Sequence[str]) -> str:
    places = {name: place for place, name in enumerate(scene.speakers)}
    last = places[scene.last_turn.speaker or ""] if scene.last_turn else -1
    return next((name for name in candidates if places[name] > last), candidates[0])


def others_if_any(scene: scriptsim.Scene, candidates: Sequence[str]) -> Sequence[str]:
    """The candidates without the last speaker, unless nobody else is left."""
    last = scene.last_turn.speaker if scene.last_turn else None
    return [name for name in candidates if name != last] or candidates
