"""Colour the script by how much likelier another reader found it."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from rich.style import Style

from scriptsim.script.tokens import Token
from scriptsim.tui.document import Document
from scriptsim.tui.palette import Palette
from scriptsim.tui.passage import Passage, Stop

EDGES = (-2, -0.5, 0.5, 2)  # nats
LABELS = ("<−2", "<−0.5", "same", ">0.5", ">2")


@dataclass(frozen=True)
class Contrast:
    reader: str
    name = "contrast"

    @property
    def meaning(self) -> str:
        return f"nats likelier to {self.reader}"

    def legend(self, document: Document, palette: Palette) -> Sequence[tuple[str, Style]]:
        return list(zip(LABELS, palette.sway, strict=True))

    def style(self, stop: Stop, passage: Passage, document: Document, palette: Palette) -> Style:
        turn, own = passage.turn, passage.reading
        if turn is None or own is None or stop.part != "line":
            return palette.muted
        viewer = turn.viewer if turn.viewer in own.view else own.view[0]
        other = next((one for one in document.run.readings if one.reader == self.reader and viewer in one.view), None)
        lines = [document.tokens(reading, turn.index)[1] for reading in (own, other or own)]
        gain = gain_around(stop.start, *lines) if other else None
        return palette.muted if gain is None else palette.sway[bisect_right(EDGES, gain)]


def gain_around(offset: int, own: Sequence[Token], other: Sequence[Token]) -> float | None:
    """The other's log-probability less one's own, over the shortest stretch at this byte that both split alike."""
    sides = [[token for token in tokens if token.part == "line"] for tokens in (own, other)]
    shared = {token.stop for token in sides[0]} & {token.stop for token in sides[1]}
    start, stop = (
        max({0, *(at for at in shared if at <= offset)}),
        min((at for at in shared if at > offset), default=None),
    )
    if stop is None:
        return None
    mine, theirs = (sum(token.logprob or 0 for token in side if start <= token.start < stop) for side in sides)
    return theirs - mine
