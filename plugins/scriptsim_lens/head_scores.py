"""Induction and previous-token scores (Olsson et al. 2022), from random tokens said twice."""

from __future__ import annotations

import random
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

import scriptsim
from scriptsim_lens.anatomy import Anatomy, Heads
from scriptsim_lens.results import Result, draw_by_head
from scriptsim_lens.writing import document_start

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEQUENCES, LENGTH = 10, 50
MOST_LISTED = 10

_known: WeakKeyDictionary[scriptsim.OpenModel, HeadScores] = WeakKeyDictionary()


@dataclass(frozen=True)
class HeadScores(Result):
    """Mean attention, by layer and head: to the token after the last copy of this one, and to the one just before."""

    model: str
    induction: Tensor
    previous_token: Tensor

    def ranked(self, score: str = "induction") -> list[str]:
        """Every head's name, the highest score first."""
        return [f"{row['layer']}.{row['head']}" for row in self._sorted(score)]

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {
                "layer": layer,
                "head": head,
                "induction": score,
                "previous_token": float(self.previous_token[layer, head]),
            }
            for layer, scores in enumerate(self.induction.tolist())
            for head, score in enumerate(scores)
        ]

    def sheets(self) -> list[scriptsim.Sheet]:
        best = zip(self._sorted("induction"), self._sorted("previous_token"), strict=True)
        rows = [
            (
                "{layer}.{head}".format(**one),
                f"{one['induction']:.2f}",
                "{layer}.{head}".format(**other),
                f"{other['previous_token']:.2f}",
            )
            for one, other in best
        ]
        columns = ("head", "induction", "head", "previous token")
        return [scriptsim.Sheet(f"Heads of {self.model}", columns, rows[:MOST_LISTED], "The best at each.")]

    def draw(self, figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        draw_by_head(left, self.induction.tolist(), "induction")
        draw_by_head(right, self.previous_token.tolist(), "previous token")

    def _sorted(self, score: str) -> list[dict[str, Any]]:
        return sorted(self.to_json(), key=lambda row: -row[score])


def heads(model: scriptsim.OpenModel) -> HeadScores:
    if model not in _known:
        _known[model] = _measure(model)
    return _known[model]


def repeated_tokens(model: scriptsim.OpenModel, length: int) -> list[list[int]]:
    """Each sequence is the start of a document, and then some random tokens twice."""
    vocabulary, generator = model.vocabulary, random.Random(0)
    ordinary = sorted(set(range(len(vocabulary.token_bytes))) - set(vocabulary.controls.values()))
    return [[document_start(model), *generator.choices(ordinary, k=length) * 2] for _ in range(SEQUENCES)]


def _measure(model: scriptsim.OpenModel) -> HeadScores:
    anatomy, induction, previous = Anatomy(model), list[Tensor](), list[Tensor]()
    length = min(LENGTH, (anatomy.context - 1) // 2)

    def watch(layer: Heads) -> None:
        weights = layer.attention(torch.arange(2 * length + 1)).mean(0)
        induction.append(weights.diagonal(1 - length, 1, 2)[:, -length:].mean(1))
        previous.append(weights.diagonal(-1, 1, 2).mean(1))

    layers = scriptsim.track(range(anatomy.layers), "Scoring heads", "layers")
    anatomy.run(anatomy.embed(repeated_tokens(model, length)), layers, watch=watch)
    return HeadScores(model.name, torch.stack(induction), torch.stack(previous))
