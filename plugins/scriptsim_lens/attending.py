"""Where each head looks as the model predicts a token."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

import scriptsim
from scriptsim_lens.anatomy import Anatomy, Heads
from scriptsim_lens.glances import glance
from scriptsim_lens.results import Result, draw_bars, draw_by_head
from scriptsim_lens.sights import Sight
from scriptsim_lens.sources import CUES, FIRST, Source, sources

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROWS_TOGETHER = 64
MOST_LISTED = 10
MOST_MAPS = 4


@dataclass(frozen=True)
class Attention(Result):
    """`weights` is `[layer, head, token]`, over the sight's `seen` tokens. Sums are of the `chosen` heads' mean."""

    sight: Sight
    weights: Tensor
    chosen: list[tuple[int, int]]

    @cached_property
    def sources(self) -> list[Source]:
        return sources(self.sight)

    @cached_property
    def mean(self) -> Tensor:
        return torch.stack([self.weights[place] for place in self.chosen]).mean(0)

    @cached_property
    def shares(self) -> dict[Source, Tensor]:
        """Each source's share by layer and head, the largest source first."""
        masks = {one: torch.tensor([one == other for other in self.sources]) for one in dict.fromkeys(self.sources)}
        ordered = sorted(masks, key=lambda source: -float(self.mean[masks[source]].sum()))
        return {source: self.weights[..., masks[source]].sum(-1) for source in ordered}

    def share(self, source: Source) -> float:
        return sum(float(self.shares[source][place]) for place in self.chosen) / len(self.chosen)

    def by_focus(self) -> list[tuple[int, int, int]]:
        """Each layer and head with the token that it looks at most, sharpest first. The first token is passed over."""
        best, places = self.weights[..., min(1, len(self.sources) - 1) :].max(-1)
        ordered = sorted(self.chosen, key=lambda place: -float(best[place]))
        return [(*place, int(places[place]) + (len(self.sources) > 1)) for place in ordered]

    def text(self, index: int) -> str:
        return scriptsim.visible(self.sight.tokens[self.sight.seen[index]].text)

    def to_json(self) -> dict[str, Any]:
        tokens, seen = self.sight.tokens, self.sight.seen
        return {
            "position": self.sight.position,
            "sources": [
                {"source": one.kind, "speaker": one.speaker or None, "share": self.share(one)} for one in self.shares
            ],
            "tokens": [
                {"position": position, "text": tokens[position].text, "source": str(source), "weight": weight}
                for position, source, weight in zip(seen, self.sources, self.mean.tolist(), strict=True)
            ],
            "heads": [
                {"layer": layer, "head": head, "position": seen[most], "weight": float(self.weights[layer, head, most])}
                | {"shares": [float(shares[layer, head]) for shares in self.shares.values()]}
                for layer, head, most in sorted(self.by_focus())
            ],
        }

    def sheets(self) -> list[scriptsim.Sheet]:
        by_source = [(str(one), str(self.sources.count(one)), f"{self.share(one):.1%}") for one in self.shares]
        by_head = [
            (
                f"{layer}.{head}",
                f"{self.weights[layer, head, most]:.0%}",
                self.text(most),
                str(self.sight.seen[most]),
                str(self.sources[most]),
            )
            for layer, head, most in self.by_focus()[:MOST_LISTED]
        ]
        note = f"The mean of {len(self.chosen)} heads." if len(self.chosen) > 1 else ""
        return [
            scriptsim.Sheet(f"Attention for {self.sight}", ("source", "tokens", "share"), by_source, note),
            scriptsim.Sheet("The sharpest heads", ("head", "share", "looks at", "position", "source"), by_head),
        ]

    def draw(self, figure: Figure) -> None:
        figure.set_size_inches(10, 6.5)
        above, below = figure.subfigures(2, squeeze=False).flat
        bars, along = above.subplots(1, 2, width_ratios=(1, 2.5))
        draw_bars(bars, [str(one) for one in self.shares], [self.share(one) for one in self.shares], "share")
        mapped = [source for source in self.shares if source not in (FIRST, CUES)][:MOST_MAPS] or [FIRST]
        for source in (source for source in self.shares if source != FIRST):
            places = [n for n, one in enumerate(self.sources) if one == source]
            along.bar([self.sight.seen[n] for n in places], self.mean[places].tolist(), 1, label=f" {source}")
        for index in (self.mean[1:].argsort(descending=True)[:3] + 1).tolist():
            place = (self.sight.seen[index], float(self.mean[index]))
            along.annotate(self.text(index)[:14], place, rotation=90, ha="center", va="bottom", fontsize=8)
        along.margins(y=0.25)
        along.set(xlabel="position, without the first token", ylabel="share")
        if len(self.shares) > 1:
            along.legend(frameon=False, loc="upper left", ncols=2)
        for axes, source in zip(below.subplots(1, len(mapped), squeeze=False).flat, mapped, strict=True):
            draw_by_head(axes, self.shares[source].tolist(), str(source)[:30])


def attention(sight: Sight, heads: Sequence[str] = (), *, last: int = 1) -> Attention:
    """`heads` are named like `5.1`; none means all. With `last`, it is the mean for so many tokens up to the target."""
    anatomy, layers = Anatomy(sight.model), list[Tensor]()
    every = [(layer, head) for layer in range(anatomy.layers) for head in range(anatomy.heads)]
    chosen = sorted(set(map(anatomy.check_head, heads))) or every
    rows = torch.arange(len(sight.seen))[-last:]

    def watch(layer: Heads) -> None:
        sums = (layer.attention(some)[0].sum(1) for some in rows.split(ROWS_TOGETHER))
        layers.append(sum(sums, torch.zeros(())) / len(rows))

    glance(anatomy, sight.ids, watch, len(rows))
    return Attention(sight, torch.stack(layers), chosen)
