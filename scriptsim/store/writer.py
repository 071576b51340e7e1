"""Append a playing scene to the database."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from scriptsim.errors import StoreError
from scriptsim.script.grammar import Grammar
from scriptsim.script.log import Event, Piece, TurnEnded, TurnStarted
from scriptsim.script.script import Script
from scriptsim.script.tape import Tape
from scriptsim.script.tokens import Token, Window
from scriptsim.store import rows
from scriptsim.store.database import explained, open_to_write, writing
from scriptsim.store.ownership import claim, is_alive, release


class Source(Protocol):
    """What a reading was computed with."""

    @property
    def name(self) -> str: ...
    @property
    def revision(self) -> str: ...
    @property
    def edits(self) -> str: ...
    @property
    def backend(self) -> str: ...
    @property
    def precision(self) -> str: ...


class GrowingReading(Protocol):
    """A reading whose first `scored` tokens are ready to store."""

    @property
    def source(self) -> Source: ...

    view: tuple[str, ...]
    tape: Tape
    scored: int
    saved: SavedReading | None


class About(NamedTuple):
    """All of a reading but its tokens and windows. One that `score` added has a `label`."""

    model: str
    revision: str
    backend: str
    precision: str
    grammar: Grammar
    context: int
    view: tuple[str, ...]
    label: str | None = None
    changes: Mapping[str, Any] | None = None
    home: bool = True
    edits: str = ""

    @classmethod
    def of(cls, reading: GrowingReading) -> About:
        source, tape = reading.source, reading.tape
        made_with = (source.name, source.revision, source.backend, source.precision)
        return cls(*made_with, tape.grammar, tape.windows.limit, reading.view, edits=source.edits)


@dataclass
class SavedReading:
    """How much of a reading is in the database."""

    id: int
    view: tuple[str, ...]
    tokens: int = 0
    windows: int = 0


@dataclass(frozen=True)
class Origin:
    """Where a new run comes from."""

    parent: int | None = None
    fork_turn: int | None = None
    fork_token: int | None = None
    sweep: int | None = None
    sweep_index: int | None = None
    trial: int | None = None
    condition: Mapping[str, Any] = field(default_factory=dict)


class Writer:
    """One connection for writing, shared by the runs of one command."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._db = open_to_write(path)
        self.name = claim()
        self.execute = self._db.execute
        self._models: dict[tuple[str, str, str], int] = {}
        self._spelled: dict[int, set[int]] = {}

    def close(self) -> None:
        release(self.name)
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with explained(self.path), writing(self._db):
                yield
        except BaseException as error:
            if isinstance(error.__cause__, sqlite3.OperationalError):  # or each scene would wait out a lock in turn
                self.execute("PRAGMA busy_timeout = 0")
            self._models.clear()  # these may have been rolled back
            self._spelled.clear()
            raise

    def insert(self, table: str, **columns: Any) -> int:
        statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        return self.execute(statement, tuple(columns.values())).lastrowid or 0

    def add_sweep(self, scenario: Mapping[str, Any], size: int, fork: Mapping[str, Any] | None) -> int:
        with self.transaction():
            return self.insert("sweeps", scenario=rows.to_json(scenario), size=size, fork=fork and rows.to_json(fork))

    def insert_rows(self, table: str, found: Sequence[Sequence[Any]], on_conflict: str = "ABORT") -> None:
        if found:
            self._db.executemany(
                f"INSERT OR {on_conflict} INTO {table} VALUES ({', '.join('?' * len(found[0]))})", found
            )

    def model_id(self, about: About) -> int:
        key = (about.model, about.revision, about.edits)
        if key not in self._models:
            self.execute("INSERT OR IGNORE INTO models (name, revision, edits) VALUES (?, ?, ?)", key)
            found = self.execute("SELECT id FROM models WHERE name = ? AND revision = ? AND edits = ?", key)
            self._models[key] = found.fetchone()[0]
        return self._models[key]

    def add_reading(self, run: int, about: About) -> int:
        markers = rows.to_json(about.grammar.to_json())
        self.execute("INSERT OR IGNORE INTO grammars (format, markers) VALUES (?, ?)", (about.grammar.name, markers))
        return self.insert(
            "readings",
            run=run,
            model=self.model_id(about),
            grammar=self.execute("SELECT id FROM grammars WHERE markers = ?", (markers,)).fetchone()[0],
            view=rows.to_json(about.view),
            changes=None if about.changes is None else rows.to_json(about.changes),
            **{key: getattr(about, key) for key in ("backend", "precision", "context", "label", "home")},
        )

    def add_tokens(
        self,
        reading: int,
        about: About,
        start: int,
        tokens: Sequence[Token],
        windows: Sequence[Window],
        *,
        trusted: bool,
    ) -> None:
        """Only spellings that come straight from a model, and so are `trusted`, replace stored ones."""
        spelled = self._spelled.setdefault(model := self.model_id(about), set())
        new = {other.id: other for token in tokens for other in token.top if other.id not in spelled}
        spellings = [(model, id, other.spelling if other.partial else other.text) for id, other in new.items()]
        self.insert_rows("spellings", spellings, "REPLACE" if trusted else "IGNORE")
        spelled.update(new)
        self.insert_rows("packed_tokens", [rows.token_row(reading, *pair) for pair in enumerate(tokens, start)])
        self.insert_rows("windows", [(reading, window.start, rows.to_json(window.context)) for window in windows])


class RunWriter:
    """Stores whatever a script and its readings have gained since it last looked."""

    def __init__(self, writer: Writer, script: Script, readings: Sequence[GrowingReading]) -> None:
        self.id = 0
        self._writer, self._script, self._readings = writer, script, readings
        self._saved = 0
        self._first_entry = 0  # of the turn being written

    def create(self, scenario: Mapping[str, Any], versions: Mapping[str, str], origin: Origin) -> None:
        with self._writer.transaction():
            self.id = self._writer.insert(
                "runs",
                name=scenario["name"],
                status="running",
                seed=scenario["seed"],
                **vars(origin) | {"condition": rows.to_json(origin.condition)},
                started_at=datetime.now(UTC).isoformat(timespec="seconds"),
                writer=self._writer.name,
                versions=rows.to_json(versions),
                scenario=rows.to_json(scenario),
            )
            self._append()

    def reopen(self, run: int) -> None:
        """Take over a stored run whose log the script has just replayed."""
        log = self._script.log
        with self._writer.transaction():
            status, writer, entries = self._writer.execute(
                "SELECT status, writer, (SELECT count(*) + count(last_entry) FROM turns WHERE run = :id) "
                "+ (SELECT count(*) FROM pieces WHERE run = :id) + (SELECT count(*) FROM events WHERE run = :id) "
                "FROM runs WHERE id = :id",
                {"id": run},
            ).fetchone()
            if (status == "running" and is_alive(writer)) or entries != len(log):
                raise StoreError(f"run {run} is being written by another process. Wait for it, or fork the run.")
            take = "UPDATE runs SET status = 'running', ended_by = NULL, writer = ? WHERE id = ?"
            self._writer.execute(take, (self._writer.name, run))
        self.id, self._saved = run, len(log)
        self._first_entry = next((n for n in reversed(range(len(log))) if isinstance(log[n], TurnStarted)), 0)

    def save(self, seconds: float, drafts: tuple[int, int], ended_by: str | None = None) -> None:
        """Store the latest steps, whole or not at all. With `ended_by` the run is finished."""
        with self._writer.transaction():
            if self._append() or ended_by:
                totals = "UPDATE runs SET seconds = ?, drafts_proposed = ?, drafts_accepted = ? WHERE id = ?"
                self._writer.execute(totals, (round(seconds, 3), *drafts, self.id))
            if ended_by:
                self._end("finished", ended_by)

    def abandon(self, status: str, ended_by: str) -> None:
        with self._writer.transaction():
            self._end(status, ended_by)

    def _end(self, status: str, ended_by: str) -> None:
        end = "UPDATE runs SET status = ?, ended_by = ?, writer = NULL WHERE id = ? AND status = 'running'"
        self._writer.execute(end, (status, ended_by, self.id))

    def _append(self) -> bool:
        """Say whether a turn ended."""
        writer, script = self._writer, self._script
        abouts = [About.of(reading) for reading in self._readings]
        models = {about.model: writer.model_id(about) for about in abouts}
        turns: dict[int, tuple[int, int | None]] = {}
        events, pieces = [], []
        for number, entry in enumerate(script.log[self._saved :], self._saved):
            if isinstance(entry, Event):
                events.append(rows.event_row(self.id, number, entry))
                continue
            if isinstance(entry, TurnStarted):
                self._first_entry = number
            elif isinstance(entry, Piece):
                pieces.append(rows.piece_row(self.id, number, entry, models))
            turns[entry.turn] = (self._first_entry, number if isinstance(entry, TurnEnded) else None)
        writer.insert_rows("events", events)
        writer.insert_rows("pieces", pieces)
        changed = [rows.turn_row(self.id, script.turns[index], *entries) for index, entries in turns.items()]
        writer.insert_rows("turns", changed, "REPLACE")
        self._saved = len(script.log)
        for reading, about in zip(self._readings, abouts, strict=True):
            self._append_reading(reading, about)
        return any(last is not None for _, last in turns.values())

    def _append_reading(self, reading: GrowingReading, about: About) -> None:
        writer, tape, view = self._writer, reading.tape, reading.view
        saved = reading.saved = reading.saved or SavedReading(writer.add_reading(self.id, about), view)
        if saved.view != view:
            writer.execute("UPDATE readings SET view = ? WHERE id = ?", (rows.to_json(view), saved.id))
            saved.view = view
        if saved.tokens < reading.scored:
            tokens = tape.tokens[saved.tokens : reading.scored]
            windows = [window for window in tape.windows.all[saved.windows :] if window.start < reading.scored]
            writer.add_tokens(saved.id, about, saved.tokens, tokens, windows, trusted=True)
            saved.tokens, saved.windows = reading.scored, saved.windows + len(windows)
