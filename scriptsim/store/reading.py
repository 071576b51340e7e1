"""A stored reading."""

from __future__ import annotations

import json
from bisect import bisect_left
from sqlite3 import Row
from typing import TYPE_CHECKING, Any

from scriptsim.errors import StoreError
from scriptsim.script.display import short_model
from scriptsim.script.grammar import Grammar
from scriptsim.script.tokens import Token, Window, ranges_through
from scriptsim.script.turns import Turn
from scriptsim.store import rows
from scriptsim.store.fetched import fetched

if TYPE_CHECKING:
    from scriptsim.store.store import Store


class Reading:
    """One model's tokens and probabilities over one view. Tokens are fetched when they are asked for."""

    def __init__(self, store: Store, row: Row) -> None:
        self._store, self._run, self._model = store, row["run"], row["model"]
        self.id: int = row["id"]
        self.model: str = row["name"]
        self.revision: str = row["revision"]
        self.edits: list[dict[str, Any]] = json.loads(row["edits"] or "[]")
        self.backend: str = row["backend"]
        self.precision: str = row["precision"]
        self.context: int = row["context"]
        self.view: tuple[str, ...] = tuple(json.loads(row["view"]))
        self.grammar = Grammar.from_json(json.loads(row["markers"]))
        self.label: str | None = row["label"]
        self.changes: dict[str, Any] | None = json.loads(row["changes"] or "null")
        self.home = bool(row["home"])

    @property
    def reader(self) -> str:
        """The label that `score` gave it, or else its model's short name."""
        return self.label or short_model(self.model)

    def __repr__(self) -> str:
        return f"<Reading of {', '.join(self.view)} by {self.model}>"

    def __len__(self) -> int:
        [[last]] = self._store.rows("SELECT max(position) FROM packed_tokens WHERE reading = ?", self.id)
        return 0 if last is None else int(last) + 1

    def __bool__(self) -> bool:
        return True

    def is_home_of(self, turn: Turn) -> bool:
        return self.home and turn.model in (None, self.model) and turn.viewer in self.view

    @fetched
    def tokens(self) -> list[Token]:
        return self.slice(0, len(self))

    @property
    def text(self) -> str:
        """Exactly what the model was given."""
        return "".join(token.text for token in self.tokens)

    @fetched
    def windows(self) -> list[Window]:
        found = self._store.rows("SELECT start, context FROM windows WHERE reading = ? ORDER BY start", self.id)
        return [Window(start, tuple(map(tuple, json.loads(context)))) for start, context in found]

    def slice(self, start: int, stop: int, *, alternatives: bool = True) -> list[Token]:
        """The tokens at these positions, without loading the rest."""
        found = self._store.rows(
            "SELECT p.*, t.speaker FROM packed_tokens p LEFT JOIN turns t ON t.run = ? AND t.turn = p.turn "
            "WHERE reading = ? AND position >= ? AND position < ? ORDER BY position",
            *(self._run, self.id, start, stop),
        )
        spellings = self._store.spellings(self._model, [row["top"] for row in found]) if alternatives else None
        return [rows.token_from(row, spellings) for row in found]

    def in_view(self, position: int) -> dict[int, Token]:
        """The token at this position, after all that its model had in view when it predicted it, by position."""
        if not 0 < position < len(self):
            raise StoreError(f"nothing is predicted at position {position}. Choose from 1 to {len(self) - 1}.")
        return {
            place: token
            for start, stop in ranges_through(self.windows, position)
            for place, token in enumerate(self.slice(start, stop, alternatives=False), start)
        }

    def position_of(self, turn: int) -> int:
        """Where this turn's tokens begin or, if it was not heard, where the next heard turn's do."""
        following = "SELECT turn FROM packed_tokens WHERE reading = ? AND position >= ? AND turn NOT NULL LIMIT 1"

        def turn_from(position: int) -> int:
            return next((int(row[0]) for row in self._store.rows(following, self.id, position)), turn)

        return bisect_left(range(len(self)), turn, key=turn_from)

    def tokens_of(self, turn: int, *, alternatives: bool = True) -> list[Token]:
        """One turn's cue, line and end."""
        tokens = self.slice(self.position_of(turn), self.position_of(turn + 1), alternatives=alternatives)
        return [token for token in tokens if token.turn == turn]
