"""The JSON export's shape."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from scriptsim.script.log import Entry, Event, Piece, TurnEnded, TurnStarted
from scriptsim.script.tokens import Alternative, Token
from scriptsim.script.turns import Turn

if TYPE_CHECKING:
    from scriptsim.store.reading import Reading
    from scriptsim.store.run import Run

EXPORT_FORMAT = 1
RUN_KEYS = (
    *("id", "name", "seed", "status", "ended_by", "parent", "fork_turn", "fork_token", "sweep", "trial", "condition"),
    *("started_at", "seconds", "drafts", "versions", "scenario"),
)


def whole(run: Run) -> dict[str, Any]:
    return {
        "format": EXPORT_FORMAT,
        "run": run_object(run),
        "turns": [_turn(turn) for turn in run.turns],
        "events": [_event(event) for event in run.events],
        "readings": [_reading(reading) for reading in run.readings],
        "log": [_entry(entry) for entry in run.log()],
    }


def run_object(run: Run) -> dict[str, Any]:
    return {key: getattr(run, key) for key in RUN_KEYS}


def _turn(turn: Turn) -> dict[str, Any]:
    return {
        "index": turn.index,
        "speaker": turn.speaker,
        "text": turn.text,
        "ended_by": turn.ended_by,
        "spans": [span._asdict() for span in turn.spans],
        "heard_by": None if turn.heard_by is None else list(turn.heard_by),
        **{key: getattr(turn, key) for key in ("viewer", "model", "length", "draws")},
        "measures": dict(turn.measures),
        "marks": {name: [list(extent) for extent in extents] for name, extents in turn.marks.items()},
    }


def _entry(entry: Entry) -> str | dict[str, Any]:
    """Turns and events are listed already, so only their places in the order are given."""
    if not isinstance(entry, Piece):
        return {TurnStarted: "start", TurnEnded: "end", Event: "event"}[type(entry)]
    drawn = entry.drawn and asdict(entry.drawn) | {"ids": list(entry.drawn.ids)}
    return {"author": entry.author, "text": entry.text, "length": entry.length, "drawn": drawn}


def _event(event: Event) -> dict[str, Any]:
    return {"turn": event.turn, "token": event.token, "kind": event.kind, "by": event.by, "data": dict(event.data)}


def _reading(reading: Reading) -> dict[str, Any]:
    return {
        "model": reading.model,
        "revision": reading.revision,
        "edits": reading.edits,
        "backend": reading.backend,
        "precision": reading.precision,
        "format": reading.grammar.name,
        "grammar": json.loads(json.dumps(reading.grammar.to_json())),
        **{key: getattr(reading, key) for key in ("context", "label", "changes", "home")},
        "view": list(reading.view),
        "windows": [{"from": window.start, "context": list(map(list, window.context))} for window in reading.windows],
        "tokens": [_token(token) for token in reading.tokens],
    }


def _token(token: Token) -> dict[str, Any]:
    top = [_alternative(other) for other in token.top]
    return token._asdict() | {"top": top, "decoder": token.decoder and token.decoder._asdict()}


def _alternative(other: Alternative) -> dict[str, Any]:
    fields: dict[str, Any] = {"id": other.id, "text": other.text, "logprob": other.logprob}
    if other.partial:
        fields["bytes"] = list(other.spelling)
    return fields
