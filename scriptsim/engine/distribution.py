"""From rows of logits to the numbers that are stored."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scriptsim.errors import ModelError
from scriptsim.models import cpu
from scriptsim.models.loading import LoadedModel
from scriptsim.script.tokens import DECIMALS, LEAST_ALTERNATIVE, Alternative, Prediction, Score

if TYPE_CHECKING:
    from torch import Tensor

IMPOSSIBLE = -1e4  # stands for the log of zero, which JSON cannot hold


def rounded(logprob: float) -> float:
    return round(min(max(logprob, IMPOSSIBLE), 0.0), DECIMALS) + 0.0  # adding turns -0.0 into 0.0


class Distribution(NamedTuple):
    """The model's prediction at one position."""

    row: NDArray[np.float32]
    normaliser: float
    prediction: Prediction

    @property
    def logits(self) -> Tensor:
        """A copy of the row."""
        import torch

        return torch.from_numpy(self.row.copy())

    def detached(self) -> Distribution:
        return self._replace(row=self.row.copy())

    def score(self, id: int) -> Score:
        rank = 1 + int(np.count_nonzero(self.row > self.row[id]))
        return Score(rounded(float(self.row[id]) - self.normaliser), rank, *self.prediction)


def distributions(model: LoadedModel, logits: Tensor, alternatives: int) -> Sequence[Distribution]:
    if not len(logits):
        return []
    normalisers, entropies, best, best_logits = cpu.summarise(logits, alternatives)
    normaliser_list, entropy_list = normalisers.tolist(), entropies.tolist()
    if not math.isfinite(sum(normaliser_list) + sum(entropy_list)):
        raise ModelError(f"{model.name} gave logits that are not numbers. Its weights may be damaged.")
    rows, spellings = logits.numpy(), model.vocabulary.token_bytes
    logprobs = (best_logits - normalisers[:, None]).round(DECIMALS) + 0.0
    found = []
    for row, normaliser, entropy, ids, values in zip(
        rows, normaliser_list, entropy_list, best.tolist(), logprobs.tolist(), strict=True
    ):
        pairs = zip(ids, values, strict=True)
        top = tuple([Alternative(id, spellings[id], value) for id, value in pairs if value > LEAST_ALTERNATIVE])
        found.append(Distribution(row, normaliser, Prediction(round(entropy, DECIMALS) + 0.0, top)))
    return found
