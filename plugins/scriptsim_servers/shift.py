"""How far a second model's numbers are from the first's, as when one is a quantised copy of the other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean

import scriptsim


class Shift(scriptsim.Measure):
    """Compares the first of the `readers` with the home reading, over a line that both cut into the same tokens.

    In nats, `shift` is the mean distance between their log-probabilities, `largest_shift` the greatest, and
    `added_surprise` the reader's mean surprise less the other's. `new_favourite` is the share of places where their
    likeliest tokens differ.
    """

    def check(self, scenario: scriptsim.Scenario) -> None:
        if not scenario.readers:
            raise ValueError("it compares the first of the `readers` with the home reading. Name one.")

    def names(self) -> Sequence[str]:
        return ("shift", "largest_shift", "added_surprise", "new_favourite")

    async def measure(self, scene: scriptsim.Scene, turn: scriptsim.Turn) -> Mapping[str, float]:
        home, other = scene.tokens(turn), await scene.tokens_by(turn, scene.scenario.readers[0])
        if [(token.id, token.text) for token in home] != [(token.id, token.text) for token in other]:
            return {}
        pairs = [(one.score, two.score) for one, two in zip(home, other, strict=True) if one.score and two.score]
        if not pairs:
            return {}
        added = [one.logprob - two.logprob for one, two in pairs]
        changed = [one.top[0].id != two.top[0].id for one, two in pairs if one.top and two.top]
        found = {"shift": fmean(map(abs, added)), "largest_shift": max(map(abs, added)), "added_surprise": fmean(added)}
        return found | ({"new_favourite": fmean(changed)} if changed else {})
