"""Store a run that was played elsewhere, all at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from scriptsim.script.log import Entry, Event, Piece, TurnEnded, TurnStarted
from scriptsim.script.tokens import Token, Window
from scriptsim.script.turns import Turn
from scriptsim.store import rows
from scriptsim.store.writer import About, Writer

ENTRIES_IN_TURN = 3  # of an import: its start, its one piece and its end


@dataclass(frozen=True)
class WholeReading:
    about: About
    tokens: Sequence[Token]
    windows: Sequence[Window]

    def insert(self, writer: Writer, run: int) -> None:
        writer.add_tokens(writer.add_reading(run, self.about), self.about, 0, self.tokens, self.windows, trusted=False)


@dataclass(frozen=True)
class WholeRun:
    """`columns` are those of its row in `runs`. Its turns and log start after any `borrowed` turns."""

    columns: Mapping[str, Any]
    turns: Sequence[Turn]
    log: Sequence[Entry]
    readings: Sequence[WholeReading] = field(default_factory=list)

    def insert(self, writer: Writer, **links: int | None) -> int:
        run = writer.insert("runs", **self.columns, **links)
        models = {reading.about.model: writer.model_id(reading.about) for reading in self.readings}
        starts, ends, pieces, events = {}, {}, [], []
        for number, entry in enumerate(self.log, self.columns.get("borrowed", 0) * ENTRIES_IN_TURN):
            match entry:
                case TurnStarted():
                    starts[entry.turn] = number
                case TurnEnded():
                    ends[entry.turn] = number
                case Piece():
                    pieces.append(rows.piece_row(run, number, entry, models))
                case Event():
                    events.append(rows.event_row(run, number, entry))
        writer.insert_rows(
            "turns", [rows.turn_row(run, one, starts[one.index], ends.get(one.index)) for one in self.turns]
        )
        writer.insert_rows("pieces", pieces)
        writer.insert_rows("events", events)
        for reading in self.readings:
            reading.insert(writer, run)
        return run


def stop_borrowing(writer: Writer, run: int, sources: Sequence[tuple[int, int, int]]) -> None:
    """Give a run its own rows for the turns that it borrows, which a reading's tokens must be able to join."""
    for table in ("turns", "pieces"):
        for source in (source for source in sources if source[0] != run):
            found = writer.execute(f"SELECT * FROM {table} WHERE run = ? AND turn >= ? AND turn < ?", source)
            writer.insert_rows(table, [(run, *tuple(row)[1:]) for row in found], "REPLACE")
    writer.execute("UPDATE runs SET borrowed = 0 WHERE id = ?", (run,))
