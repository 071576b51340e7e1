"""Skip trigrams: what each earlier token adds to a prediction through each head, by the direct path to the output."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

import scriptsim
from scriptsim_lens.anatomy import Anatomy, Heads
from scriptsim_lens.glances import glance
from scriptsim_lens.results import Result, draw_bars
from scriptsim_lens.sights import Sight

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Trigram(NamedTuple):
    """`logit` is how much the head raised the target's logit above the mean, by looking at the token at `position`."""

    layer: int
    head: int
    position: int
    earlier: str
    logit: float
    attention: float


@dataclass(frozen=True)
class Trigrams(Result):
    """`logits` is `[layer, head, token]`, over the sight's `seen` tokens."""

    sight: Sight
    logits: Tensor
    best: list[Trigram]

    @property
    def _ending(self) -> tuple[str, str]:
        return self.sight.tokens[self.sight.seen[-1]].text, self.sight.target.text

    def to_json(self) -> list[dict[str, Any]]:
        return [one._asdict() | dict(zip(("last", "next"), self._ending, strict=True)) for one in self.best]

    def sheets(self) -> list[scriptsim.Sheet]:
        rows = [
            (
                f"{one.layer}.{one.head}",
                f"{one.logit:+.2f}",
                self._spelled(one),
                f"{one.attention:.0%}",
                str(one.position),
            )
            for one in self.best
        ]
        columns = ("head", "logit", "trigram", "attention", "position")
        return [scriptsim.Sheet(f"Skip trigrams for {self.sight}", columns, rows)]

    def draw(self, figure: Figure) -> None:
        labels = [f"{self._spelled(one)}   head {one.layer}.{one.head}" for one in self.best]
        draw_bars(figure.subplots(), labels, [one.logit for one in self.best], "added to the token's logit")

    def _spelled(self, trigram: Trigram) -> str:
        return "{} … {} → {}".format(*map(scriptsim.visible, (trigram.earlier, *self._ending)))


def trigrams(sight: Sight, top: int = 10) -> Trigrams:
    anatomy, seen = Anatomy(sight.model), sight.seen
    direction = anatomy.logit_direction(sight.target.id)
    weights, worths = list[Tensor](), list[Tensor]()

    def watch(heads: Heads) -> None:
        by_head = (anatomy.output_matrix("attention", len(weights)) @ direction).view(anatomy.heads, -1, 1)
        worths.append((heads.values[0] @ by_head)[..., 0])
        weights.append(heads.attention(torch.tensor([len(seen) - 1]))[0, :, 0])

    final = glance(anatomy, sight.ids, watch)
    logits = torch.stack(weights) * torch.stack(worths) / anatomy.norm_scale(final[-1])
    earlier = logits[..., :-1]
    places = torch.unravel_index(earlier.flatten().topk(min(top, earlier.numel())).indices, earlier.shape)
    best = [
        Trigram(
            layer,
            head,
            seen[n],
            sight.tokens[seen[n]].text,
            float(logits[layer, head, n]),
            float(weights[layer][head, n]),
        )
        for layer, head, n in torch.stack(places, 1).tolist()
    ]
    return Trigrams(sight, logits, best)
