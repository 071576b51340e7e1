"""Everything that a playing scene knows. It is a fold over the log, live and on resume alike."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from scriptsim.engine import views
from scriptsim.engine.drafts import DraftCounts
from scriptsim.engine.models import Models
from scriptsim.engine.questions import Answers
from scriptsim.engine.reading import ASIDE, CUE, FORGET, LiveReading
from scriptsim.scenario.changes import as_validated, changed_live, hidden_changes
from scriptsim.scenario.loading import located_in
from scriptsim.scenario.schema import Scenario
from scriptsim.scenario.source import Source
from scriptsim.script.log import Entry, Event, Piece, TurnStarted
from scriptsim.script.script import Script
from scriptsim.script.tape import Tape
from scriptsim.store.rows import to_json

SET, ENTER, EXIT, HAND_OVER, NOTICE = "set", "enter", "exit", "hand_over", "notice"
READING, ENGINE = "reading", "engine"
ENGINE_EVENTS = {READING, SET, ENTER, EXIT, HAND_OVER, ASIDE, FORGET, CUE}


class State:
    """`scenario` holds the settings as they now stand."""

    def __init__(self, scenario: Scenario, models: Models, seconds: float = 0.0) -> None:
        self.scenario = self.first_scenario = Scenario.parse(scenario.to_json())  # with plugin instances of its own
        self.models = models
        self.seed = scenario.seed or 0
        self.script = Script()
        self.answers = Answers()
        self.drafts = DraftCounts()
        self.authors: Mapping[str, str] = {name: member.author for name, member in scenario.cast.items()}
        self.ending: str | None = None
        self.off_stage = _starting_off_stage(scenario)
        self._clock = time.monotonic() - seconds
        self.headers = views.headers(scenario)
        self._verbatim = not views.has_own_views(scenario)
        self.readings: list[LiveReading] = []
        for view in views.first_views(scenario, self.headers):
            writers = filter(None, (scenario.model_of(scenario.cast[name].author) for name in view))
            for model in dict.fromkeys([*(list(writers) or [scenario.model]), *scenario.readers]):
                self.readings.append(self.fold(view, model, ()))

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._clock

    def reading(self, speaker: str, model: str | None = None) -> LiveReading:
        """The speaker's view by this model, made now if the model is new to it. Default: by the speaker's own."""
        found = self._find(speaker, model or self.scenario.model_of(self.scenario.cast[speaker].author))
        if found is None and model is not None:
            self.models.writer(model)
            self.record(READING, ENGINE, {"speaker": speaker, "model": model})
            return self.readings[-1]
        return found or next(reading for reading in self.readings if speaker in reading.view)

    def _find(self, speaker: str, model: str | None) -> LiveReading | None:
        return next((one for one in self.readings if speaker in one.view and one.source.name == model), None)

    def _add_reading(self, speaker: str, model: str) -> None:
        if speaker in self.scenario.cast and not self._find(speaker, model):
            self.readings.append(self.fold(self.reading(speaker).view, model, self.script.log))

    def fold(self, view: tuple[str, ...], model: str, log: Iterable[Entry]) -> LiveReading:
        scheduler, grammar = self.models.reader(model)
        context = min(scheduler.model.network.context, self.scenario.limits.context or 2**62)
        labels = {name: member.label for name, member in self.scenario.cast.items()}
        tape = Tape(model, scheduler.model.vocabulary, grammar, labels, view[0], context)
        tape.write_header(self.headers[view[0]])
        reading = LiveReading(scheduler, view, tape, verbatim=self._verbatim and self.models.has_format(model))
        for entry in log:
            reading.follow(entry, None if isinstance(entry, Event) else self.script.turns[entry.turn])
        return reading

    def apply(self, entry: Entry, *, drawn_by: LiveReading | None = None) -> None:
        """Add an entry to the log. The reading that it was `drawn_by` has it already."""
        script = self.script
        if isinstance(entry, TurnStarted):
            self._split(entry.heard_by)
            hearers = self.scenario.cast if entry.heard_by is None else entry.heard_by
            viewer = entry.speaker or next(iter(hearers), None)
            script.start(entry, viewer, self.reading(viewer).source.name if viewer else None)
        else:
            if isinstance(entry, Piece) and entry.drawn and not drawn_by and (viewer := script.turns[-1].viewer):
                self._add_reading(viewer, entry.drawn.model)  # a fork may have given the speaker another author
            if isinstance(entry, Event):
                self._obey(entry)
            script.add(entry)
        turn = None if isinstance(entry, Event) else script.turns[entry.turn]
        for reading in self.readings:
            if reading is not drawn_by:
                reading.follow(entry, turn)

    def record(self, kind: str, by: str, data: Mapping[str, Any], turn: int | None = None) -> None:
        """Add an event, with its data as it will be read back."""
        line = self.script.open_turn
        index = self.script.turn_index if turn is None else turn
        event = Event(index, line.length if line else None, kind, by, json.loads(to_json(data)))
        # A step that was set aside for a question makes its notes again.
        if kind in ENGINE_EVENTS - {CUE} or event not in self.script.events_at.get(index, ()):
            self.apply(event)

    def set(self, changes: Mapping[str, Any], by: str, turn: int | None = None, **more: Any) -> None:
        with located_in(Source("cannot set")):
            scenario = changed_live(self.scenario, changes)
        self.models.check(scenario.model_copy(update={"events": []}))
        self.record(SET, by, {"changes": as_validated(scenario, changes), **more}, turn)
        for notice in hidden_changes(scenario, changes):
            self.record(NOTICE, by, {"text": notice}, turn)

    def available(self) -> list[str]:
        return [name for name, member in self.scenario.cast.items() if not member.muted and name not in self.off_stage]

    def hearers(self, speaker: str | None, to: Collection[str] | None) -> tuple[str, ...] | None:
        """Who hears a turn that starts now: its speaker, and those on stage whom it is meant for."""
        cast = self.scenario.cast
        heard = [
            name for name in cast if name == speaker or (name not in self.off_stage and (to is None or name in to))
        ]
        return None if len(heard) == len(cast) else tuple(heard)

    def behind(self) -> list[LiveReading]:
        return [reading for reading in self.readings if reading.scored < len(reading.tape.ids)]

    async def settle(self) -> None:
        if behind := self.behind():
            await asyncio.gather(*(reading.settle() for reading in behind))

    def _obey(self, event: Event) -> None:
        if event.kind == SET:
            with located_in(Source(f"cannot repeat the change made at turn {event.turn}")):
                self.scenario = changed_live(self.scenario, event.data["changes"])
        elif event.kind == ENTER:
            self.off_stage -= set(event.data["speakers"])
        elif event.kind == EXIT:
            self.off_stage |= set(event.data["speakers"])
        elif event.kind in (READING, CUE):
            self._add_reading(event.data["speaker"], event.data["model"])
        elif event.kind in (ASIDE, FORGET):
            self._split((event.data["speaker"],))

    def _split(self, circle: tuple[str, ...] | None) -> None:
        """Part each view that has speakers both in and out of the circle, copying its readings."""
        for reading in list(self.readings) if circle is not None else ():
            same_side = [(name in (circle or ())) == (reading.view[0] in (circle or ())) for name in reading.view]
            if not all(same_side):
                leaving = tuple(name for name, stays in zip(reading.view, same_side, strict=True) if not stays)
                reading.view = tuple(name for name in reading.view if name not in leaving)
                self.readings.append(reading.copy(leaving))


def given_piece(reading: LiveReading | None, turn: int, author: str, text: str) -> Piece:
    """Text as a piece, with its length in the tokens of the line's reading."""
    length = len(reading.tape.vocabulary.encode(reading.tape.lead + text)) if reading and text else 0
    return Piece(turn, author, text, length)


def _starting_off_stage(scenario: Scenario) -> set[str]:
    first_moves: dict[str, str] = {}
    for event in sorted(scenario.events, key=lambda event: event.turn):
        for move, names in ((EXIT, event.exit), (ENTER, event.enter)):
            for name in names or ():
                first_moves.setdefault(name, move)
    return {name for name, move in first_moves.items() if move == ENTER}
