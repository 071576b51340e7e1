from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

import scriptsim


class Surprise(scriptsim.Measure):
    """From a line's tokens in its home reading: mean `surprise` and `entropy` in nats, and `monotony`.

    Monotony is the share of the tokens that were the model's first choice.
    """

    cheap = True

    def names(self) -> Sequence[str]:
        return ("surprise", "entropy", "monotony")

    def measure(self, scene: scriptsim.Scene, turn: scriptsim.Turn) -> dict[str, float]:
        scores = [score for token in scene.tokens(turn) if (score := token.score)]
        if not scores:
            return {}
        entropies = [score.entropy for score in scores if score.entropy is not None]
        return {
            "surprise": -fmean(score.logprob for score in scores),
            **({"entropy": fmean(entropies)} if len(entropies) == len(scores) else {}),  # a server may withhold it
            "monotony": fmean(score.rank == 1 for score in scores),
        }
