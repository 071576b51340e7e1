"""A stored run."""

from __future__ import annotations

import json
from sqlite3 import Row
from typing import TYPE_CHECKING, Any, Literal

from scriptsim.script.log import IMPORTED, Entry, Event, TurnEnded, TurnStarted
from scriptsim.script.tokens import Token
from scriptsim.script.turns import Turn
from scriptsim.store import document, rows
from scriptsim.store.fetched import fetched
from scriptsim.store.ownership import is_alive
from scriptsim.store.reading import Reading

if TYPE_CHECKING:
    from scriptsim.store.store import Store

Status = Literal["running", "finished", "interrupted", "failed"]

SUMMARY = (
    "id, name, status, ended_by, seed, parent, fork_turn, fork_token, sweep, sweep_index, condition, started_at, "
    "seconds, drafts_proposed, drafts_accepted, writer, trial, borrowed, "
    "(SELECT coalesce(max(turn) + 1, 0) FROM turns WHERE run = runs.id) AS turn_count"
)


class Run:
    """One stored playing of a scenario. Its parts are fetched when first asked for, and then kept."""

    def __init__(self, store: Store, row: Row) -> None:
        self.store = store
        self.id: int = row["id"]
        self.name: str = row["name"]
        self.status: Status = row["status"]
        self.ended_by: str | None = row["ended_by"]
        self.seed: int = row["seed"]
        self.parent: int | None = row["parent"]
        self.fork_turn: int | None = row["fork_turn"]
        self.fork_token: int | None = row["fork_token"]
        self.sweep: int | None = row["sweep"]
        self.sweep_index: int | None = row["sweep_index"]
        self.trial: int | None = row["trial"]
        self._borrowed: int = row["borrowed"]
        self.started_at: str = row["started_at"]
        self.seconds: float = row["seconds"]
        self.drafts: dict[str, int] = {"proposed": row["drafts_proposed"], "accepted": row["drafts_accepted"]}
        self.turn_count: int = row["turn_count"]
        self._condition: str = row["condition"]
        if self.status == "running" and not is_alive(row["writer"]):
            self.status, self.ended_by = "interrupted", "its process was killed, or could not write"

    def __repr__(self) -> str:
        return f"<Run {self.id} {self.name!r}: {self.status}, {self.turn_count} turns>"

    @property
    def imported(self) -> bool:
        return self.ended_by == IMPORTED

    @fetched
    def condition(self) -> dict[str, Any]:
        """The values that its sweep or fork set."""
        return dict(json.loads(self._condition))

    @fetched
    def scenario(self) -> dict[str, Any]:
        """The scenario as it began, with every default filled in."""
        return dict(json.loads(self.store.rows("SELECT scenario FROM runs WHERE id = ?", self.id)[0][0]))

    @fetched
    def versions(self) -> dict[str, str]:
        """The packages and plugins that played it."""
        return dict(json.loads(self.store.rows("SELECT versions FROM runs WHERE id = ?", self.id)[0][0]))

    @fetched
    def turns(self) -> list[Turn]:
        return self.turns_between(0, 2**62)

    def turns_between(self, start: int, stop: int) -> list[Turn]:
        """The turns with these indexes, as they are now, without loading the rest."""
        between = "SELECT * FROM turns WHERE run = ? AND turn >= ? AND turn < ? ORDER BY turn"
        parts = [(run, max(start, first), min(stop, end)) for run, first, end in self.sources]
        return [rows.turn_from(row) for part in parts if part[1] < part[2] for row in self.store.rows(between, *part)]

    @fetched
    def sources(self) -> list[tuple[int, int, int]]:
        """Each run whose rows hold some of the turns, and which. Imported branches borrow, as a chat has thousands."""
        found, parent = [(self.id, self._borrowed, 2**62)], self.parent
        while stop := found[0][1]:
            run, [[parent, borrowed]] = (
                parent or 0,
                self.store.rows("SELECT parent, borrowed FROM runs WHERE id = ?", parent),
            )
            if borrowed < stop:
                found.insert(0, (run, borrowed, stop))
        return found

    @fetched
    def events(self) -> list[Event]:
        found = self.store.rows("SELECT * FROM events WHERE run = ? ORDER BY entry", self.id)
        return [rows.event_from(row) for row in found]

    @fetched
    def readings(self) -> list[Reading]:
        found = self.store.rows(
            "SELECT r.*, m.name, m.revision, m.edits, g.markers FROM readings r JOIN models m ON m.id = r.model "
            "JOIN grammars g ON g.id = r.grammar WHERE run = ? ORDER BY r.id",
            self.id,
        )
        return [Reading(self.store, row) for row in found]

    def home(self, turn: Turn) -> Reading | None:
        """The reading that a turn was written from."""
        return next((reading for reading in self.readings if reading.is_home_of(turn)), None)

    def line_tokens(self, turn: Turn) -> list[Token]:
        """A turn's line tokens in its home reading."""
        home = self.home(turn)
        return [token for token in home.tokens_of(turn.index) if token.part == "line"] if home else []

    def log(self) -> list[Entry]:
        """Everything that happened, in order."""
        entries: dict[int, Entry] = {}
        within = "WHERE run = ? AND turn >= ? AND turn < ?"
        pieces = f"SELECT p.*, m.name FROM pieces p LEFT JOIN models m ON m.id = p.model {within}"
        with self.store.snapshot():
            for source in self.sources:
                for row in self.store.rows(f"SELECT * FROM turns {within}", *source):
                    turn = rows.turn_from(row)
                    entries[row["first_entry"]] = TurnStarted(turn.index, turn.speaker, turn.heard_by)
                    if turn.ended_by is not None:
                        entries[row["last_entry"]] = TurnEnded(turn.index, turn.ended_by, turn.measures, turn.marks)
                entries |= {row["entry"]: rows.piece_from(row) for row in self.store.rows(pieces, *source)}
            for row in self.store.rows("SELECT * FROM events WHERE run = ?", self.id):
                entries[row["entry"]] = rows.event_from(row)
        return [entries[number] for number in sorted(entries)]

    def summary(self) -> dict[str, Any]:
        """The `run` object of the JSON export."""
        return document.run_object(self)

    def to_dict(self) -> dict[str, Any]:
        """The JSON export, as the run stands at this moment."""
        with self.store.snapshot():
            return document.whole(self.store.run(self.id))
