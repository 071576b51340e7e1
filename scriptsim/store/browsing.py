"""Queries for looking through runs that are too long, or too many, to load whole."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from scriptsim.script.log import Event
from scriptsim.store import rows
from scriptsim.store.reading import Reading
from scriptsim.store.run import Run
from scriptsim.store.store import Store

TURNS_PER_PAGE = 500


class Place(NamedTuple):
    """A UTF-8 byte of a turn's text."""

    turn: int
    offset: int = 0


class Point(NamedTuple):
    """One turn's value of a measure."""

    turn: int
    speaker: str | None
    value: float | None


def data_version(store: Store) -> int | None:
    """A number that changes whenever another connection has written."""
    return next((int(row[0]) for row in store.rows("PRAGMA data_version")), None)


class EventIndex:
    """Finds a turn's events, which are stored in the order of the log and not by turn."""

    def __init__(self, run: Run) -> None:
        self._store, self._run = run.store, run.id
        self._entries: dict[int, tuple[int, int]] = {}
        self._last = -1

    def catch_up(self) -> None:
        new = "SELECT turn, min(entry), max(entry) FROM events WHERE run = ? AND entry > ? GROUP BY turn"
        for turn, first, last in self._store.rows(new, self._run, self._last):
            self._entries[turn] = (self._entries.get(turn, (first,))[0], last)
            self._last = max(self._last, last)

    def around(self, turn: int) -> tuple[list[Event], list[Event]]:
        """The events from before this turn began, and those from then on."""
        if turn not in self._entries:
            return [], []
        found = self._store.rows(
            "SELECT e.*, e.entry > t.first_entry AS later FROM events e LEFT JOIN turns t USING (run, turn) "
            "WHERE e.run = ? AND entry BETWEEN ? AND ? AND +e.turn = ? ORDER BY entry",
            *(self._run, *self._entries[turn], turn),
        )
        before = [rows.event_from(row) for row in found if not row["later"]]
        return before, [rows.event_from(row) for row in found if row["later"]]


def next_match(run: Run, pattern: re.Pattern[str], origin: Place, *, backwards: bool = False) -> Place | None:
    """The nearest match in the script that lies beyond `origin`."""
    for turn, text in _texts(run, origin.turn, backwards=backwards):
        places = [Place(turn, len(text[: found.start()].encode())) for found in pattern.finditer(text)]
        if beyond := [place for place in places if (place < origin if backwards else place > origin)]:
            return beyond[-1 if backwards else 0]
    return None


def next_surprise(
    run: Run, nats: float, origin: Place, *, within: Reading | None = None, backwards: bool = False
) -> Place | None:
    """The nearest line token beyond `origin` that is this surprising: in its home reading, or `within` one."""
    beyond, order = ("<", "DESC") if backwards else (">", "ASC")
    places = []
    for reading in [within] if within else [reading for reading in run.readings if reading.home]:
        edge = reading.position_of(origin.turn + backwards) - (not backwards)
        found = run.store.rows(
            "SELECT p.turn, p.start FROM packed_tokens p CROSS JOIN turns t ON t.run = ? AND t.turn = p.turn "
            f"WHERE reading = ? AND position {beyond} ? AND logprob <= ? AND part = 'line' AND p.stop > p.start "
            f"AND (p.turn, p.start) {beyond} (?, ?) AND (? OR coalesce(t.model, ?) = ? AND coalesce(t.viewer IN "
            f"(SELECT value FROM json_each(?)), 1)) ORDER BY position {order} LIMIT 1",
            *(run.id, reading.id, edge, -nats * rows.UNITS, *origin, within is not None),
            *(run.readings[0].model, reading.model, rows.to_json(reading.view)),
        )
        places += [Place(*row) for row in found]
    return (max if backwards else min)(places, default=None)


def loop_starts(run: Run) -> list[Place]:
    """Where each loop begins. One that goes on from a speaker's last line into the next is counted once."""
    found = run.store.rows(
        "SELECT turn, start FROM (SELECT turn, json_extract(marks, '$.loop[0][0]') AS start, "
        "lag(json_extract(marks, '$.loop[0][0]')) OVER (PARTITION BY speaker ORDER BY turn) AS earlier "
        "FROM turns WHERE run = ?) WHERE start > 0 OR start = 0 AND earlier IS NULL ORDER BY turn",
        run.id,
    )
    return [Place(*row) for row in found]


def parting(one: Run, other: Run) -> Place | None:
    """Where two runs' scripts first differ, if they do."""
    for start in range(0, min(one.turn_count, other.turn_count), TURNS_PER_PAGE):
        for first, second in zip(*(_said(run, start) for run in (one, other)), strict=False):
            if first != second:
                shared = os.path.commonprefix([first[2], second[2]])  # noqa: RUF071 - these are not paths
                return Place(first[0], len(shared.encode()) if first[1] == second[1] else -1)
    return None if one.turn_count == other.turn_count else Place(min(one.turn_count, other.turn_count), -1)


def measure_names(run: Run) -> list[str]:
    return [row[0] for row in run.store.rows("SELECT DISTINCT measure FROM measures WHERE run = ?", run.id)]


def measure_by_turn(run: Run, name: str) -> list[Point]:
    values = "SELECT turn, speaker, (SELECT value FROM json_each(measures) WHERE key = ?) FROM turns WHERE run = ?"
    return [Point(*row) for row in run.store.rows(f"{values} ORDER BY turn", name, run.id)]


def surprise_by_turn(run: Run) -> list[Point]:
    """Each line's mean surprise, from its tokens: for a run that was stored without that measure."""
    means = dict(
        map(tuple, run.store.rows("SELECT turn, avg(surprise) FROM spoken_tokens WHERE run = ? GROUP BY turn", run.id))
    )
    turns = run.store.rows("SELECT turn, speaker FROM turns WHERE run = ? ORDER BY turn", run.id)
    return [Point(turn, speaker, means.get(turn)) for turn, speaker in turns]


def runs_saying(store: Store, pattern: re.Pattern[str]) -> set[int]:
    """The runs with a line that matches."""
    found: set[int] = set()
    last = 0
    page = "SELECT rowid, run, text FROM turns WHERE rowid > ? ORDER BY rowid LIMIT ?"
    while turns := store.rows(page, last, TURNS_PER_PAGE):
        found.update(run for _, run, text in turns if run not in found and pattern.search(text))
        last = turns[-1][0]
    return found


def _texts(run: Run, first: int, *, backwards: bool) -> Iterator[tuple[int, str]]:
    first, way = min(first, run.turn_count), -1 if backwards else 1
    for start in range(first, -1 if backwards else run.turn_count, way * TURNS_PER_PAGE):
        page = _said(run, start + 1 - TURNS_PER_PAGE if backwards else start)
        yield from ((turn, text) for turn, _, text in page[::way])


def _said(run: Run, start: int) -> list[tuple[int, str | None, str]]:
    """A page of turns, each as its index, speaker and text."""
    between = "SELECT turn, speaker, text FROM turns WHERE run = ? AND turn >= ? AND turn < ? ORDER BY turn"
    parts = ((source, max(start, first), min(start + TURNS_PER_PAGE, end)) for source, first, end in run.sources)
    return [tuple(row) for part in parts for row in run.store.rows(between, *part)]
