"""Tokens, turns and pieces as table rows, both ways."""

import json
from collections.abc import Iterator, Mapping
from sqlite3 import Row
from typing import Any

from scriptsim.script.log import Drawn, Event, Piece
from scriptsim.script.tokens import DECIMALS, Alternative, DecoderNumbers, Token
from scriptsim.script.turns import Span, Turn

UNITS = 10**DECIMALS
ALTERNATIVE_BYTES = 6


to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def _units(number: float | None) -> int | None:
    return None if number is None else round(number * UNITS)


def _nats(units: int | None) -> float | None:
    return None if units is None else units / UNITS


def token_row(reading: int, position: int, token: Token) -> tuple[Any, ...]:
    top = b"".join([(id << 24 | int(0.5 - odds * UNITS)).to_bytes(ALTERNATIVE_BYTES) for id, _, odds in token.top])
    logprob, kept, ignored_mass = token.decoder or (None, None, None)
    place = (reading, position, token.id, token.text, token.part, token.turn, token.author, token.start, token.stop)
    return (*place, _units(token.logprob), token.rank, _units(token.entropy), top, _units(logprob), kept, ignored_mass)


def unpack_top(top: bytes) -> Iterator[tuple[int, float]]:
    for start in range(0, len(top), ALTERNATIVE_BYTES):
        yield int.from_bytes(top[start : start + 3]), -int.from_bytes(top[start + 3 : start + 6]) / UNITS


def token_from(row: Row, spellings: Mapping[int, bytes] | None) -> Token:
    """Rebuild a token from its packed row and its turn's speaker. Without spellings it has no alternatives."""
    _, _, id, text, part, turn, author, start, stop, logprob, rank, entropy, top, chance, kept, ignored, speaker = row
    others = tuple(Alternative(other, spellings[other], odds) for other, odds in unpack_top(top)) if spellings else ()
    decoder = None if kept is None else DecoderNumbers(chance / UNITS, kept, ignored)
    return Token(
        id, text, part, turn, speaker, author, start, stop, _nats(logprob), rank, _nats(entropy), others, decoder
    )


def turn_row(run: int, turn: Turn, first_entry: int, last_entry: int | None) -> tuple[Any, ...]:
    heard_by = None if turn.heard_by is None else to_json(turn.heard_by)
    place = (run, turn.index, turn.speaker, heard_by, turn.viewer, turn.model, turn.length, turn.draws, turn.ended_by)
    return (*place, first_entry, last_entry, turn.text, *map(to_json, (turn.spans, turn.measures, turn.marks)))


def turn_from(row: Row) -> Turn:
    spans, measures, marks = json.loads(f"[{row['spans']},{row['measures']},{row['marks']}]")
    return Turn(
        index=row["turn"],
        speaker=row["speaker"],
        heard_by=None if row["heard_by"] is None else tuple(json.loads(row["heard_by"])),
        viewer=row["viewer"],
        model=row["model"],
        text=row["text"],
        spans=tuple(Span(*span) for span in spans),
        length=row["length"],
        draws=row["draws"],
        ended_by=row["ended_by"],
        measures=measures,
        marks={name: [(start, stop) for start, stop in ranges] for name, ranges in marks.items()},
    )


def piece_row(run: int, entry: int, piece: Piece, models: Mapping[str, int]) -> tuple[Any, ...]:
    given = (run, entry, piece.turn, piece.author, piece.text, piece.length)
    if (drawn := piece.drawn) is None:
        return (*given, None, None, None, None, None)
    return (*given, models[drawn.model], " ".join(map(str, drawn.ids)), drawn.lead, drawn.ending, drawn.control)


def piece_from(row: Row) -> Piece:
    drawn = None
    if row["ids"] is not None:
        drawn = Drawn(
            row["name"], tuple(map(int, row["ids"].split())), row["lead"], row["ending"], bool(row["control"])
        )
    return Piece(row["turn"], row["author"], row["text"], row["length"], drawn)


def event_row(run: int, entry: int, event: Event) -> tuple[Any, ...]:
    return run, entry, event.turn, event.token, event.kind, event.by, to_json(event.data)


def event_from(row: Row) -> Event:
    return Event(row["turn"], row["token"], row["kind"], row["by"], json.loads(row["data"]))
