"""The logit lens: the last norm and the output head, applied after each layer."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import torch

import scriptsim
from scriptsim_lens.anatomy import Anatomy
from scriptsim_lens.glances import glance
from scriptsim_lens.results import BLUE, GREY, Result
from scriptsim_lens.sights import Sight

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Layer(NamedTuple):
    """The prediction after a layer. `logprob` and `rank` are those of the token that came."""

    layer: int
    logprob: float
    rank: int
    entropy: float
    top: list[scriptsim.Alternative]


@dataclass(frozen=True)
class Lens(Result):
    sight: Sight
    layers: list[Layer]

    def to_json(self) -> list[dict[str, Any]]:
        return [
            layer._asdict() | {"top": [{"id": one.id, "text": one.text, "logprob": one.logprob} for one in layer.top]}
            for layer in self.layers
        ]

    def sheets(self) -> list[scriptsim.Sheet]:
        rows = [
            (str(layer.layer), f"{math.exp(layer.logprob):.1%}", str(layer.rank), "  ".join(map(_chance, layer.top)))
            for layer in self.layers
        ]
        return [scriptsim.Sheet(f"Logit lens for {self.sight}", ("layer", "chance", "rank", "likeliest"), rows)]

    def draw(self, figure: Figure) -> None:
        chances, ranks = figure.subplots(2, sharex=True, height_ratios=(2, 1))
        chances.plot([layer.top[0].probability for layer in self.layers], "o:", color=GREY, label="the likeliest")
        chances.plot([math.exp(layer.logprob) for layer in self.layers], "o-", color=BLUE, label="the token that came")
        for layer in self.layers:
            place, text = (layer.layer, layer.top[0].probability), scriptsim.visible(layer.top[0].text)[:14]
            chances.annotate(text, place, (0, 6), textcoords="offset points", rotation=90, ha="center", fontsize=8)
        chances.set(ylabel="chance", ylim=(-0.03, 1.45), yticks=(0, 0.5, 1))
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
        ranks.semilogy([layer.rank for layer in self.layers], "o-", color=BLUE)
        ranks.yaxis.set_major_formatter("{x:,.0f}")  # the default is mathtext, which is off so that `$` stays text
        ranks.minorticks_off()
        ranks.set_ylim(0.7, 15 + 1.5 * max(layer.rank for layer in self.layers))
        ranks.set(xlabel="after layer", ylabel="its rank", xticks=range(len(self.layers)))


def lens(sight: Sight, top: int = 5) -> Lens:
    anatomy, spellings, id = Anatomy(sight.model), sight.model.vocabulary.token_bytes, sight.target.id
    rows = anatomy.logprobs(glance(anatomy, sight.ids))
    layers = []
    for layer, row in enumerate(rows):
        ids = row.topk(min(top, len(row))).indices.tolist()
        best = [scriptsim.Alternative(other, spellings[other], float(row[other])) for other in ids]
        entropy = float(torch.special.entr(row.exp()).sum())
        layers.append(Layer(layer, float(row[id]), 1 + int((row > row[id]).sum()), entropy, best))
    return Lens(sight, layers)


def _chance(token: scriptsim.Alternative) -> str:
    return f"{scriptsim.visible(token.text)} {token.probability:.0%}"
