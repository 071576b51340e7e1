"""A token of a run, with all that its model had in view when it predicted it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import scriptsim


@dataclass(frozen=True)
class Sight:
    """`tokens` are by position in the reading. The last is the one predicted, and `viewer` is whose view it is."""

    model: scriptsim.OpenModel
    tokens: Mapping[int, scriptsim.Token]
    viewer: str
    scenario: Mapping[str, Any]

    @classmethod
    def of(cls, run: scriptsim.Run, reading: scriptsim.Reading, position: int) -> Sight:
        tokens = reading.in_view(position)
        speaker = tokens[position].speaker
        viewer = speaker if speaker in reading.view else reading.view[0]
        return cls(scriptsim.open_model(reading), tokens, viewer, run.scenario)

    @property
    def position(self) -> int:
        return max(self.tokens)

    @property
    def target(self) -> scriptsim.Token:
        return self.tokens[self.position]

    @property
    def seen(self) -> list[int]:
        """The positions of the tokens before the target."""
        return list(self.tokens)[:-1]

    @property
    def ids(self) -> list[int]:
        return [self.tokens[position].id for position in self.seen]

    def __str__(self) -> str:
        lead_in = "".join(self.tokens[position].text for position in self.seen[-4:])
        return f"“{scriptsim.visible(self.target.text)}” after “{scriptsim.visible(lead_in)}”"


def at(
    run: scriptsim.Run,
    turn: int | None = None,
    token: int | None = None,
    *,
    position: int | None = None,
    view: str | None = None,
    reader: str | None = None,
) -> Sight:
    """A line's token, counted from 0 or back from -1, or a position in the reading. Default: the last that was said.

    The reading is the turn's home, unless a `view` or a `reader` is named.
    """
    if position is not None and token is not None:
        raise scriptsim.ScriptsimError("give a token of a turn or a position in a reading, not both.")
    said = _turn(run, turn)
    reading = reading_of(run, said, view, reader)
    if position is None:
        tokens = enumerate(reading.tokens_of(said.index, alternatives=False), reading.position_of(said.index))
        line = [place for place, one in tokens if one.part == "line"]
        if not line:
            raise scriptsim.StoreError(f"turn {said.index} has no tokens in the view of {', '.join(reading.view)}.")
        if not -len(line) <= (token := -1 if token is None else token) < len(line):
            raise scriptsim.StoreError(
                f"turn {said.index} has {len(line)} tokens, counted from 0, so no token {token}."
            )
        position = line[token]
    return Sight.of(run, reading, position)


def model_of(run: scriptsim.Run, view: str | None = None, reader: str | None = None) -> scriptsim.OpenModel:
    """The model of a run's first reading or, given a view, the one that last wrote for that speaker."""
    spoken = (turn for turn in reversed(run.turns) if view and (turn.speaker or "").casefold() == view.casefold())
    return scriptsim.open_model(reading_of(run, next(spoken, None), view, reader))


def reading_of(
    run: scriptsim.Run, turn: scriptsim.Turn | None, view: str | None, reader: str | None
) -> scriptsim.Reading:
    return min(
        readings_of(run, view, reader),
        key=lambda one: (not one.is_home_of(turn), turn.viewer not in one.view) if turn else (),
    )


def readings_of(run: scriptsim.Run, view: str | None, reader: str | None) -> list[scriptsim.Reading]:
    if not (found := run.readings):
        raise scriptsim.StoreError(f"no model has read run {run.id}. `scriptsim score` adds a reading.")
    if view is not None:
        views = [name for one in found for name in one.view]
        if not (found := [one for one in found if view.casefold() in map(str.casefold, one.view)]):
            raise scriptsim.StoreError(scriptsim.unknown("speaker", view, views))
    if reader is not None:
        readers = [one.reader for one in found]
        if not (found := [one for one in found if reader in (one.reader, one.model)]):
            raise scriptsim.StoreError(scriptsim.unknown("reader", reader, readers))
    return found


def _turn(run: scriptsim.Run, index: int | None) -> scriptsim.Turn:
    if not run.turns:
        raise scriptsim.StoreError(f"run {run.id} has no turns.")
    if index is None:
        return next((turn for turn in reversed(run.turns) if turn.text), run.turns[-1])
    if not -len(run.turns) <= index < len(run.turns):
        raise scriptsim.StoreError(f"run {run.id} has {len(run.turns)} turns, counted from 0, so no turn {index}.")
    return run.turns[index]
