"""Append a playing scene to the database."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from scriptsim.errors import StoreError
from scriptsim.script.log import Event, Piece, TurnEnded, TurnStarted
from scriptsim.script.script import Script
from scriptsim.script.tape import Tape
from scriptsim.store import rows
from scriptsim.store.database import explained, open_to_write, writing
from scriptsim.store.ownership import is_alive, this_process


class Source(Protocol):
    """What a reading was computed with."""

    @property
    def name(self) -> str: ...
    @property
    def revision(self) -> str: ...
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
    condition: Mapping[str, Any] = field(default_factory=dict)


class Writer:
    """One connection for writing, shared by the runs of one command."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._db = open_to_write(path)
        self.execute, self.execute_many = self._db.conn.execute, self._db.conn.executemany
        self._models: dict[tuple[str, str], int] = {}
        self._spelled: dict[int, set[int]] = {}

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with explained(self.path), writing(self._db):
                yield
        except BaseException:
            self._models.clear()  # these may have been rolled back
            self._spelled.clear()
            raise

    def insert(self, table: str, **columns: Any) -> int:
        statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        return self.execute(statement, tuple(columns.values())).lastrowid or 0

    def add_sweep(self, scenario: Mapping[str, Any], size: int) -> int:
        with self.transaction():
            return self.insert("sweeps", scenario=rows.to_json(scenario), size=size)

    def model_id(self, source: Source) -> int:
        key = (source.name, source.revision)
        if key not in self._models:
            self.execute("INSERT OR IGNORE INTO models (name, revision) VALUES (?, ?)", key)
            self._models[key] = self.execute("SELECT id FROM models WHERE name = ? AND revision = ?", key).fetchone()[0]
        return self._models[key]

    def grammar_id(self, tape: Tape) -> int:
        markers = rows.to_json(tape.grammar.to_json())
        self.execute("INSERT OR IGNORE INTO grammars (format, markers) VALUES (?, ?)", (tape.grammar.name, markers))
        return int(self.execute("SELECT id FROM grammars WHERE markers = ?", (markers,)).fetchone()[0])

    def spell(self, model: int, tape: Tape, start: int, stop: int) -> None:
        spelled = self._spelled.setdefault(model, set())
        new = {other.id: other for token in tape.tokens[start:stop] for other in token.top if other.id not in spelled}
        spellings = [(model, id, other.spelling if other.partial else other.text) for id, other in new.items()]
        self.execute_many("INSERT OR IGNORE INTO spellings VALUES (?, ?, ?)", spellings)
        spelled.update(new)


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
                writer=this_process(),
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
            claim = "UPDATE runs SET status = 'running', ended_by = NULL, writer = ? WHERE id = ?"
            self._writer.execute(claim, (this_process(), run))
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
        models = {reading.source.name: writer.model_id(reading.source) for reading in self._readings}
        turns: dict[int, tuple[int, int | None]] = {}
        for number, entry in enumerate(script.log[self._saved :], self._saved):
            if isinstance(entry, Event):
                event = (self.id, number, entry.turn, entry.token, entry.kind, entry.by, rows.to_json(entry.data))
                writer.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", event)
                continue
            if isinstance(entry, TurnStarted):
                self._first_entry = number
            elif isinstance(entry, Piece):
                piece = rows.piece_row(self.id, number, entry, models)
                writer.execute(f"INSERT INTO pieces VALUES ({', '.join('?' * 11)})", piece)
            turns[entry.turn] = (self._first_entry, number if isinstance(entry, TurnEnded) else None)
        writer.execute_many(
            f"INSERT OR REPLACE INTO turns VALUES ({', '.join('?' * 15)})",
            [rows.turn_row(self.id, script.turns[index], *entries) for index, entries in turns.items()],
        )
        self._saved = len(script.log)
        for reading in self._readings:
            self._append_reading(reading, models[reading.source.name])
        return any(last is not None for _, last in turns.values())

    def _append_reading(self, reading: GrowingReading, model: int) -> None:
        writer, tape, view = self._writer, reading.tape, reading.view
        if reading.saved is None:
            id = writer.insert(
                "readings",
                run=self.id,
                model=model,
                grammar=writer.grammar_id(tape),
                backend=reading.source.backend,
                precision=reading.source.precision,
                context=tape.windows.limit,
                view=rows.to_json(view),
            )
            reading.saved = SavedReading(id, view)
        saved = reading.saved
        if saved.view != view:
            writer.execute("UPDATE readings SET view = ? WHERE id = ?", (rows.to_json(view), saved.id))
            saved.view = view
        if saved.tokens == reading.scored:
            return
        writer.spell(model, tape, saved.tokens, reading.scored)
        writer.execute_many(
            f"INSERT INTO packed_tokens VALUES ({', '.join('?' * 16)})",
            [rows.token_row(saved.id, n, tape.tokens[n]) for n in range(saved.tokens, reading.scored)],
        )
        windows = [window for window in tape.windows.all[saved.windows :] if window.start < reading.scored]
        writer.execute_many(
            "INSERT INTO windows VALUES (?, ?, ?)",
            [(saved.id, window.start, rows.to_json(window.context)) for window in windows],
        )
        saved.tokens, saved.windows = reading.scored, saved.windows + len(windows)
