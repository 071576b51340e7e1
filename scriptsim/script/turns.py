"""Turns and their spans."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from scriptsim.script.log import Marks, Piece


class Span(NamedTuple):
    """A stretch of a line by one author."""

    author: str
    text: str


@dataclass(frozen=True, slots=True)
class Turn:
    """One speaker's line. It is still being written while `ended_by` is None.

    Its home reading is `model`'s, over the view of `viewer`: the speaker or, for narration, the first who heard it.
    `length` counts its line tokens, and `marks` holds the UTF-8 byte ranges that measures point at.
    """

    index: int
    speaker: str | None
    heard_by: tuple[str, ...] | None = None
    viewer: str | None = None
    model: str | None = None
    text: str = ""
    spans: tuple[Span, ...] = ()
    length: int = 0
    draws: int = 0
    ended_by: str | None = None
    measures: Mapping[str, float] = field(default_factory=dict)
    marks: Marks = field(default_factory=dict)

    def is_heard_by(self, speaker: str) -> bool:
        return self.heard_by is None or speaker in self.heard_by

    def text_by(self, author: str) -> str:
        """The parts of the line that this author wrote, joined."""
        return "".join(span.text for span in self.spans if span.author == author)

    def extended(self, piece: Piece) -> Turn:
        spans = self.spans
        if piece.text and spans and spans[-1].author == piece.author:
            spans = (*spans[:-1], Span(piece.author, spans[-1].text + piece.text))
        elif piece.text:
            spans = (*spans, Span(piece.author, piece.text))
        return replace(
            self,
            text=self.text + piece.text,
            spans=spans,
            length=self.length + piece.length,
            draws=self.draws + (len(piece.drawn.ids) if piece.drawn else 0),
            model=piece.drawn.model if piece.drawn and not self.draws else self.model,
        )
