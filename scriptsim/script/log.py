"""A run's log. The script, its views and every reading's ids are a fold over these entries."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from scriptsim.script.tokens import Token

# Authors that need no declaring.
SCENARIO = "scenario"
FORMAT = "format"
HUMAN = "human"
MODEL = "model"
IMPORTED = "imported"  # also how such a run ended

GIVEN = "given"  # how a turn ended that was supplied whole
PROBE = "probe"  # the kind of event that holds a probe's answers

Marks = Mapping[str, list[tuple[int, int]]]


@dataclass(frozen=True, slots=True)
class TurnStarted:
    """A speaker gets the floor. Narration has no speaker; `heard_by` is None for everyone."""

    turn: int
    speaker: str | None
    heard_by: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class Drawn:
    """How a model spelled a piece: its ids, the space after the cue if it drew that, and how it ended the line."""

    model: str
    ids: tuple[int, ...]
    lead: str = ""
    ending: str = ""
    control: bool = False


@dataclass(frozen=True, slots=True)
class Piece:
    """Whole characters that one author adds to a line, `length` tokens long.

    A drawn piece is one token, or the few that spell one character; while a scene plays, `tokens` has their numbers.
    """

    turn: int
    author: str
    text: str
    length: int
    drawn: Drawn | None = None
    tokens: tuple[Token, ...] = field(default=(), compare=False, repr=False)

    def joined(self, later: "Piece") -> "Piece":
        """This drawn piece with the next token of the same character."""
        assert self.drawn and later.drawn
        drawn = replace(later.drawn, ids=self.drawn.ids + later.drawn.ids, lead=self.drawn.lead + later.drawn.lead)
        return Piece(self.turn, self.author, self.text + later.text, self.length + later.length, drawn)


@dataclass(frozen=True, slots=True)
class TurnEnded:
    """A line is complete."""

    turn: int
    ended_by: str
    measures: Mapping[str, float] = field(default_factory=dict)
    marks: Marks = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Event:
    """Something done to the run, by the scenario, a person or a plugin. `token` is None between turns."""

    turn: int
    token: int | None
    kind: str
    by: str
    data: Mapping[str, Any] = field(default_factory=dict)


Entry = TurnStarted | Piece | TurnEnded | Event
