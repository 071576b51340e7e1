"""The ways to colour tokens. Each has a legend, and puts a token in one of its classes."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from rich.style import Style

from scriptsim.script.tokens import Token
from scriptsim.tui.document import Document
from scriptsim.tui.palette import PLAIN, Palette
from scriptsim.tui.passage import Passage, Stop

SURPRISING = 6.0  # nats: about one in 400


class Colouring(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def meaning(self) -> str: ...

    def legend(self, document: Document, palette: Palette) -> Sequence[tuple[str, Style]]: ...

    def style(self, stop: Stop, passage: Passage, document: Document, palette: Palette) -> Style: ...


@dataclass(frozen=True)
class Scale:
    """Five classes of some number that a token has, parted at four `edges`."""

    name: str
    meaning: str
    value: Callable[[Token], float | None]
    edges: tuple[float, ...]
    labels: tuple[str, ...]
    of_decoder: bool = False

    def legend(self, document: Document, palette: Palette) -> Sequence[tuple[str, Style]]:
        return list(zip(self.labels, self._styles(palette), strict=True))

    def style(self, stop: Stop, passage: Passage, document: Document, palette: Palette) -> Style:
        token = document.drawn(passage, stop) if self.of_decoder else stop.token
        value = self.value(token) if token else None
        return palette.muted if value is None else self._styles(palette)[bisect_right(self.edges, value)]

    def _styles(self, palette: Palette) -> tuple[Style, ...]:
        return palette.sway if self.of_decoder else palette.heat


class ByAuthor:
    name, meaning = "author", "who really wrote it"

    def legend(self, document: Document, palette: Palette) -> Sequence[tuple[str, Style]]:
        return [(author, self._style(author, document, palette)) for author in document.authors]

    def style(self, stop: Stop, passage: Passage, document: Document, palette: Palette) -> Style:
        return self._style(stop.author, document, palette) if stop.author in document.authors else palette.muted

    def _style(self, author: str, document: Document, palette: Palette) -> Style:
        return palette.authors[document.authors.index(author) % len(palette.authors)]


class ByEcho:
    name, meaning = "echo", "phrases that the speaker has said before"

    def legend(self, document: Document, palette: Palette) -> Sequence[tuple[str, Style]]:
        return [("fresh", PLAIN), ("echoed", palette.heat[2]), ("in a loop", palette.heat[4])]

    def style(self, stop: Stop, passage: Passage, document: Document, palette: Palette) -> Style:
        marks = passage.turn.marks if passage.turn else {}
        if stop.overlaps(marks.get("loop", ())):
            return palette.heat[4]
        return palette.heat[2] if stop.overlaps(marks.get("echo", ())) else PLAIN


def surprise(token: Token) -> float | None:
    return None if token.logprob is None else -token.logprob


def _influence(token: Token) -> float | None:
    return None if token.decoder is None or token.logprob is None else token.decoder.logprob - token.logprob


PROBABILITY = Scale(
    "probability",
    "the model's chance for the token",
    surprise,
    tuple(-math.log(edge) for edge in (0.5, 0.2, 0.05, 0.005)),
    (">50%", ">20%", ">5%", ">0.5%", "less"),
)
COLOURINGS: tuple[Colouring, ...] = (
    PROBABILITY,
    Scale("surprise", "−log probability, in nats", surprise, (2, 4, SURPRISING, 9), ("<2", "<4", "<6", "<9", "more")),
    Scale(
        "rank",
        "its place among the model's choices",
        lambda token: token.rank,
        (2, 4, 11, 101),
        ("1", "2–3", "4–10", "≤100", "more"),
    ),
    Scale(
        "entropy",
        "how unsure the model was, in nats",
        lambda token: token.entropy,
        (1, 2.5, 4, 5.5),
        ("<1", "<2.5", "<4", "<5.5", "more"),
    ),
    ByAuthor(),
    ByEcho(),
    Scale(
        "decoder",
        "its chance ÷ the model's; grey is given",
        _influence,
        tuple(map(math.log, (1 / 3, 0.8, 1.25, 3))),
        ("<⅓", "<0.8", "same", ">1.25", ">3"),
        of_decoder=True,
    ),
)
