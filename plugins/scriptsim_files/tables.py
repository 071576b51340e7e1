"""CSV."""

from __future__ import annotations

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

import scriptsim
from scriptsim_files import losses

SPEAKER = ("speaker", "character", "name", "role", "from", "sender", "who", "author", "user")
TEXT = ("text", "line", "dialogue", "dialog", "message", "content", "utterance", "value")
CONVERSATION = ("conversation", "conversation_id", "conversation id", "run", "chat", "chat_id", "dialogue_id")


class CsvImporter(scriptsim.Importer):
    """CSV with a speaker and a text column. A `conversation` column parts several, and no speaker means narration."""

    priority = 5

    def recognises(self, file: scriptsim.IncomingFile) -> bool:
        if file.suffix not in (".csv", ".tsv"):
            with suppress(scriptsim.FileError):
                return not file.is_json and any(file.rows(SPEAKER, TEXT))
            return False
        return True

    def read(self, file: scriptsim.IncomingFile) -> Iterator[scriptsim.Found]:
        conversations = defaultdict(list)
        for place, row in file.rows(SPEAKER, TEXT):
            if {"position", "logprob"} <= row.keys():
                file.refuse("", "this table has a row for each token, not each turn. Import the run's JSON instead.")
            speaker, text = (_cell(row, names) for names in (SPEAKER, TEXT))
            if (speaker.casefold(), text.casefold()) == tuple(
                next(name for name in names if name in row) for names in (SPEAKER, TEXT)
            ):
                yield scriptsim.Skipped("repeated header", place)
                continue
            if not text.strip() and "ended_by" not in row:  # in scriptsim's own table, a turn may truly be empty
                yield scriptsim.Skipped("row with no text", place)
                continue
            said = scriptsim.Said(" ".join(speaker.split()) or None, text, _hearers(row, place, file))
            conversations[_cell(row, CONVERSATION).strip()].append(said)
        for name, turns in conversations.items():
            yield scriptsim.Conversation(turns, f"{file.stem} {name}" if len(conversations) > 1 else "")


def _cell(row: dict[str, str], names: Sequence[str]) -> str:
    return next((row[name] for name in names if name in row), "")


def _hearers(row: dict[str, str], place: str, file: scriptsim.IncomingFile) -> list[str] | None:
    if not row.get("heard_by", "").strip():
        return None
    names = None
    with suppress(ValueError, RecursionError):
        names = json.loads(row["heard_by"])
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        file.refuse(place, 'heard_by should be empty, or a list such as ["Ann", "Bob"].')
    return names


class TurnsExporter(scriptsim.Exporter):
    """A row for each turn, with its measures."""

    suffix = ".csv"

    def export(self, run: scriptsim.Run, file: BinaryIO) -> None:
        losses.tell_of_headers(run, "csv")
        measures = list(dict.fromkeys(name for turn in run.turns for name in turn.measures))
        rows = (
            [
                *(
                    run.id,
                    turn.index,
                    turn.speaker,
                    turn.text,
                    ", ".join(dict.fromkeys(span.author for span in turn.spans)),
                ),
                None if turn.heard_by is None else json.dumps(turn.heard_by, ensure_ascii=False),
                *(turn.ended_by, *map(turn.measures.get, measures)),
            ]
            for turn in run.turns
        )
        _write(file, ["run", "turn", "speaker", "text", "authors", "heard_by", "ended_by", *measures], rows)


class TokensExporter(scriptsim.Exporter):
    """A row for each token of each reading. Those with a `home` of 1 and a `part` of `line` are the script, once."""

    def export(self, run: scriptsim.Run, file: BinaryIO) -> None:
        losses.tell_of_disclosure(run, "csv-tokens")
        columns = (
            "run, reading, model, label, view, position, turn, speaker, author, part, home, id, text, "
            "logprob, rank, entropy, decoder_logprob, kept, ignored_mass"
        )
        found = run.store.rows(f"SELECT {columns} FROM tokens WHERE run = ? ORDER BY reading, position", run.id)
        _write(file, columns.split(", "), found)


def _write(file: BinaryIO, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerow(map(scriptsim.as_cell, headings))
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(scriptsim.as_cell, row) for row in rows)
    file.write(text.getvalue().encode("utf-8-sig"))  # without the BOM, Excel misreads all but ASCII
