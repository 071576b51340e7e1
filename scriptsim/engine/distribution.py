"""From rows of logits to the numbers that are stored."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from scriptsim.errors import ModelError
from scriptsim.models.loading import LoadedModel
from scriptsim.script.tokens import DECIMALS, Alternative, Prediction, Score

if TYPE_CHECKING:
    from torch import Tensor

IMPOSSIBLE = -1e4  # stands for the log of zero, which JSON cannot hold
LEAST_ALTERNATIVE = -160.0


def rounded(logprob: float) -> float:
    return round(min(max(logprob, IMPOSSIBLE), 0.0), DECIMALS) + 0.0  # adding turns -0.0 into 0.0


@dataclass(frozen=True)
class Distribution:
    """The model's prediction at one position."""

    logits: Tensor
    normaliser: float
    prediction: Prediction

    def score(self, id: int) -> Score:
        logits = self.logits.numpy()
        rank = 1 + int((logits > logits[id]).sum())
        return Score(rounded(float(logits[id]) - self.normaliser), rank, *self.prediction)


def distributions(model: LoadedModel, logits: Tensor, alternatives: int) -> Sequence[Distribution]:
    import torch

    normalisers = logits.logsumexp(-1, keepdim=True)
    logprobs = logits - normalisers
    best = logprobs.topk(min(alternatives, logits.shape[-1]))
    entropies = torch.special.entr(logprobs.exp_()).sum(-1)
    spellings, found = model.vocabulary.token_bytes, []
    rows = zip(normalisers[:, 0].tolist(), entropies.tolist(), best.indices.tolist(), best.values.tolist(), strict=True)
    for row, (normaliser, entropy, ids, values) in enumerate(rows):
        if not math.isfinite(normaliser):
            raise ModelError(f"{model.name} gave logits that are not numbers. Its weights may be damaged.")
        top = tuple(
            Alternative(id, spellings[id], rounded(value))
            for id, value in zip(ids, values, strict=True)
            if value > LEAST_ALTERNATIVE
        )
        found.append(Distribution(logits[row], normaliser, Prediction(round(entropy, DECIMALS), top)))
    return found
