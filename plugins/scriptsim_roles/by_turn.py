"""Roles that settle each speaker's author for a whole turn."""

from __future__ import annotations

from collections.abc import Mapping

from pydantic import PositiveInt

import scriptsim


class Fixed(scriptsim.Roles):
    """Each speaker keeps the author that the cast gives it."""


class Swap(scriptsim.Roles):
    """Authors trade speakers: each moves on to the next speaker in the cast."""

    every: PositiveInt | None = None
    """Turns between swaps. Default: one round, as many turns as there are speakers."""

    def assign(self, scene: scriptsim.Scene, authors: Mapping[str, str]) -> Mapping[str, str]:
        swaps, writers = scene.played // (self.every or len(authors)), list(authors.values())
        return {speaker: writers[(place - swaps) % len(writers)] for place, speaker in enumerate(authors)}


class Deal(scriptsim.Roles):
    """A seeded shuffle of the authors among the speakers."""

    every: PositiveInt | None = None
    """Turns between deals. Default: one deal for the whole scene."""

    def assign(self, scene: scriptsim.Scene, authors: Mapping[str, str]) -> Mapping[str, str]:
        writers = list(authors.values())
        scene.random(turn=scene.played // self.every if self.every else 0).shuffle(writers)
        return dict(zip(authors, writers, strict=True))
