"""A stored run, fetched a turn at a time as it comes into view, and kept up with as it grows."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

from textual.cache import LRUCache

from scriptsim.script.log import FORMAT, HUMAN, MODEL, SCENARIO
from scriptsim.script.tokens import Token, Window
from scriptsim.script.turns import Turn
from scriptsim.store import browsing
from scriptsim.store.reading import Reading
from scriptsim.store.run import Run
from scriptsim.tui.passage import Passage, Stop, clean_stops, raw_stops

KEPT = 256  # passages: a few screens of them


class Document:
    """Has a passage for each turn, and a last one for what follows them. With `raw`, they show that reading."""

    def __init__(self, run: Run) -> None:
        self._version = browsing.data_version(run.store)
        self.run = run.store.run(run.id)
        self.scenario = self.run.scenario
        cast: Mapping[str, Any] = self.scenario.get("cast", {})
        self.labels = {name: str(member.get("label", name)) for name, member in cast.items()}
        self.authors = [MODEL, HUMAN, SCENARIO, *self.scenario.get("authors", ())]
        self._numbers = {name: number for number, name in enumerate(cast)}
        self._raw: int | None = None
        self._events = browsing.EventIndex(self.run)
        self._events.catch_up()
        self._passages: LRUCache[int, Passage] = LRUCache(KEPT)
        self._tokens: LRUCache[tuple[int, int], tuple[int, list[Token]]] = LRUCache(KEPT)
        self._starts: LRUCache[tuple[int, int], int] = LRUCache(KEPT)

    def __len__(self) -> int:
        return self.run.turn_count + 1

    def __getitem__(self, index: int) -> Passage:
        if (passage := self._passages.get(index)) is None:
            with self.run.store.snapshot():
                passage = self._passages[index] = self._load(index)
        return passage

    @property
    def raw(self) -> Reading | None:
        return next((reading for reading in self.run.readings if reading.id == self._raw), None)

    @raw.setter
    def raw(self, reading: Reading | None) -> None:
        self._raw = reading.id if reading else None
        self._passages.clear()

    def number_of(self, speaker: str | None) -> int:
        return self._numbers.get(speaker or "", 0)

    def catch_up(self) -> bool:
        """Take in what has been written since, and say whether there was anything."""
        old, version = self.run, browsing.data_version(self.run.store)
        if version == self._version and old.status != "running":
            return False
        new = old.store.run(old.id)
        if version == self._version and new.status == old.status:
            return False
        self.run, self._version = new, version
        self._events.catch_up()
        same_readings = [reading.id for reading in old.readings] == [reading.id for reading in new.readings]
        settled = old.turn_count - 2 if same_readings else 0
        for index in [index for index in self._passages.keys() if index >= settled]:  # noqa: SIM118
            self._passages.discard(index)
        for key in [key for key in self._tokens.keys() if key[1] >= settled]:  # noqa: SIM118
            self._tokens.discard(key)
        return True

    def home(self, turn: Turn) -> Reading | None:
        """The reading that a turn was written from or, for a turn that no model wrote, one that heard it."""
        heard = [reading for reading in self.run.readings if turn.is_heard_by(reading.view[0])]
        return self.run.home(turn) or min(heard, key=lambda reading: turn.speaker not in reading.view, default=None)

    def tokens(self, reading: Reading, index: int) -> tuple[int, list[Token]]:
        """A turn's tokens, after any header or aside that comes just before it; and the position of the first."""
        if (found := self._tokens.get((reading.id, index))) is None:
            start = self._start(reading, index)
            stop = self._start(reading, index + 1) if index < self.run.turn_count else len(reading)
            found = self._tokens[reading.id, index] = start, reading.slice(start, stop, alternatives=False)
        return found

    def drawn(self, passage: Passage, stop: Stop) -> Token | None:
        """The token that a decoder picked for this text. It may be in another model's reading, or another view's."""
        turn = passage.turn
        if stop.token and stop.token.decoder:
            return stop.token
        if turn is None or not turn.draws or stop.offset < 0:
            return None
        readings = (reading for reading in self.run.readings if turn.viewer in reading.view)
        drawn = (token for reading in readings for token in self.tokens(reading, turn.index)[1] if token.decoder)
        return next((token for token in drawn if (token.start, token.stop) == (stop.start, stop.stop)), None)

    def window_at(self, position: int) -> Window | None:
        """What the raw view's model had before it at this position."""
        windows = raw.windows if (raw := self.raw) else []
        return windows[bisect_right(windows, position, key=lambda window: window.start) - 1] if windows else None

    def _start(self, reading: Reading, index: int) -> int:
        if index == 0:
            return 0
        if index >= self.run.turn_count:  # it moves on as the last turn grows
            return reading.position_of(index)
        if (start := self._starts.get((reading.id, index))) is None:
            start = self._starts[reading.id, index] = reading.position_of(index)
        return start

    def _load(self, index: int) -> Passage:
        turn = self.run.turns_between(index, index + 1)[0] if index < self.run.turn_count else None
        reading = self.raw or (self.home(turn) if turn else None)
        first, tokens = self.tokens(reading, index) if reading else (0, [])
        if self.raw:
            stops = raw_stops(turn, first, tokens)
        else:
            stops = clean_stops(turn, self.labels.get(turn.speaker or ""), first, tokens) if turn else []
        self.authors += sorted({stop.author for stop in stops} - {*self.authors, FORMAT})
        return Passage(index, turn, reading, stops, *self._events.around(index))
