"""Turn policies that pay no heed to what was said."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import NonNegativeFloat

import scriptsim


class RoundRobin(scriptsim.Turns):
    """The cast's order, carrying on from whoever spoke last."""

    def next_speaker(self, scene: scriptsim.Scene, candidates: Sequence[str]) -> str:
        return next_in_cast(scene, candidates)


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
