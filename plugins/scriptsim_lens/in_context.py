"""The in-context learning score (Olsson et al. 2022), from stored numbers alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any

import scriptsim
from scriptsim_lens.results import BLUE, GREY, ORANGE, Result
from scriptsim_lens.sights import readings_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EARLY, LATE = 50, 500


@dataclass(frozen=True)
class InContext(Result):
    """`losses` has each text's surprises by how many tokens were in view. Every text covers both ranges."""

    reader: str
    losses: Sequence[Mapping[int, float]]
    early: range
    late: range

    @property
    def score(self) -> float:
        return self._mean(self.late) - self._mean(self.early)

    @property
    def error(self) -> float | None:
        """The standard error over texts."""
        scores = [fmean(text[n] for n in self.late) - fmean(text[n] for n in self.early) for text in self.losses]
        return stdev(scores) / len(scores) ** 0.5 if len(scores) > 1 else None

    def to_json(self) -> dict[str, Any]:
        ranges = {"early": self.early, "late": self.late}
        return {"reader": self.reader, "score": self.score, "error": self.error, "texts": len(self.losses)} | {
            name: {"from": span[0], "to": span[-1], "loss": self._mean(span)} for name, span in ranges.items()
        }

    def sheets(self) -> list[scriptsim.Sheet]:
        rows = [(f"{span[0]} to {span[-1]}", f"{self._mean(span):.2f}") for span in (self.early, self.late)]
        rows.append(("score", f"{self.score:+.2f}" + ("" if self.error is None else f" ± {self.error:.2f}")))
        note = "From one text, this says more about the text than the model. --sweep takes more."
        note = f"Over {len(self.losses)} texts, with the standard error." if len(self.losses) > 1 else note
        return [scriptsim.Sheet(f"In-context learning of {self.reader}", ("tokens", "loss, nats"), rows, note)]

    def draw(self, figure: Figure) -> None:
        axes, width = figure.subplots(), len(self.early)
        bins = [range(start, start + width) for start in range(1, min(map(len, self.losses)) - width + 2, width)]
        axes.plot([fmean(span) for span in bins], [self._mean(span) for span in bins], "o-", color=GREY)
        for name, span, colour in (("early", self.early, BLUE), ("late", self.late, ORANGE)):
            axes.hlines(self._mean(span), span[0], span[-1] + 1, colour, linewidth=4, label=name, zorder=3)
        axes.set(xlabel="tokens in view", ylabel="loss, nats")
        axes.legend(frameon=False, title=f"score {self.score:+.2f}")

    def _mean(self, span: range) -> float:
        return fmean(text[n] for text in self.losses for n in span)


def icl(
    runs: scriptsim.Run | Sequence[scriptsim.Run],
    *,
    early: int | None = None,
    late: int | None = None,
    width: int = 20,
    view: str | None = None,
    reader: str | None = None,
) -> InContext:
    """The mean loss of `width` tokens up to the `late`th, less that up to the `early`th, over one reading of each run.

    The defaults are 500 and 50 or, if no text is so long, the end of the shortest and a tenth of the way there.
    """
    listed = [runs] if isinstance(runs, scriptsim.Run) else runs
    by_reader = defaultdict[str, list[dict[int, float]]](list)
    for run in listed:
        reading = readings_of(run, view, reader)[0]
        by_reader[reading.reader].append(dict(_losses(reading)))
    if len(by_reader) != 1:
        raise scriptsim.StoreError(f"these runs have several readers. Name one of: {', '.join(by_reader)}.")
    [(name, losses)] = by_reader.items()
    lengths = [len(text) for text in losses]
    late = late or (LATE if max(lengths) >= LATE else min(lengths))
    width = max(min(width, early or late, late // 3), 1)
    early = early or max(late * EARLY // LATE, width)
    if late > max(lengths) or early + width > late:
        raise scriptsim.StoreError(
            f"cannot compare the {width} tokens up to {late} with those up to {early}: "
            f"they must not overlap, and the longest text has {max(lengths)} predictions in one window."
        )
    kept = [text for text in losses if len(text) >= late]
    return InContext(name, kept, range(early - width + 1, early + 1), range(late - width + 1, late + 1))


def _losses(reading: scriptsim.Reading) -> Iterator[tuple[int, float]]:
    """Once the window has slid, a token's position no longer tells how much the model saw."""
    stop = next((window.start for window in reading.windows[1:]), len(reading))
    for n, token in enumerate(reading.slice(1, stop, alternatives=False), 1):
        if token.logprob is None:
            raise scriptsim.StoreError(f"{reading.reader} gave no probability for token {n}. Choose another reader.")
        yield n, -token.logprob
