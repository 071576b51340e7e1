"""Read a database of runs."""

from __future__ import annotations

import json
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from sqlite3 import Row
from typing import Any

from scriptsim.errors import StoreError
from scriptsim.script.log import IMPORTED
from scriptsim.store.database import DatabasePath, database_path, explained, open_to_read
from scriptsim.store.rows import unpack_top
from scriptsim.store.run import SUMMARY, Run


class Store:
    """The runs in one database. Opening it changes nothing, and a file that is not there yet holds no runs."""

    def __init__(self, path: DatabasePath = None) -> None:
        self.path = database_path(path)
        self._db = open_to_read(self.path)
        self._lock = threading.RLock()
        self._spellings: dict[int, dict[int, bytes]] = defaultdict(dict)

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
                self._db = None

    def runs(self, *, sweep: int | None = None) -> list[Run]:
        """Every run, or one sweep's, oldest first."""
        if sweep is None:
            return [Run(self, row) for row in self.rows(f"SELECT {SUMMARY} FROM runs ORDER BY id")]
        members = f"SELECT {SUMMARY} FROM runs WHERE sweep = ? ORDER BY sweep_index"
        return [Run(self, row) for row in self.rows(members, sweep)]

    def runs_between(self, start: int, stop: int) -> list[Run]:
        between = f"SELECT {SUMMARY} FROM runs WHERE id >= ? AND id < ? ORDER BY id"
        return [Run(self, row) for row in self.rows(between, start, stop)]

    def run(self, run: int | str = "last") -> Run:
        """One run, by its id or as `last`: the newest, other than an imported chat's rejected branches."""
        wanted = str(run).strip().casefold()
        if wanted != "last" and not (wanted.isdecimal() and len(wanted) < 19):
            raise StoreError(f"{run!r} is not a run. Give an id from `scriptsim list`, or `last`.")
        which, value = ("parent ISNULL OR ended_by IS NOT ?", IMPORTED) if wanted == "last" else ("id = ?", int(wanted))
        if found := self.rows(f"SELECT {SUMMARY} FROM runs WHERE {which} ORDER BY id DESC LIMIT 1", value):
            return Run(self, found[0])
        if newest := self.rows("SELECT id FROM runs ORDER BY id DESC LIMIT 1"):
            raise StoreError(f"no run {run} in {self.path}. The last is {newest[0][0]}; see `scriptsim list`.")
        raise StoreError(f"no runs in {self.path}. Play one with `scriptsim run pirate-queen`, or check --db.")

    def sweep_scenario(self, sweep: int) -> dict[str, Any]:
        return dict(json.loads(self.rows("SELECT scenario FROM sweeps WHERE id = ?", sweep)[0][0]))

    def sweep_size(self, sweep: int) -> int:
        return int(self.rows("SELECT size FROM sweeps WHERE id = ?", sweep)[0][0])

    def sweep_fork(self, sweep: int) -> dict[str, Any]:
        """Where all of a sweep's runs part from their parent, if they are forks."""
        return dict(json.loads(self.rows("SELECT fork FROM sweeps WHERE id = ?", sweep)[0][0] or "{}"))

    def table(self, sql: str, *parameters: object) -> tuple[list[str], list[tuple[Any, ...]]]:
        """A query's column names, and its rows as plain tuples."""
        with self._lock, explained(self.path):
            self._db = self._db or open_to_read(self.path)
            if self._db is None:
                return [], []
            cursor = self._db.cursor()
            cursor.row_factory = None
            found = cursor.execute(sql, parameters).fetchall()
            return [column[0] for column in cursor.description], found

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        """Run a query, with `?` for each parameter."""
        with self._lock, explained(self.path):
            self._db = self._db or open_to_read(self.path)
            return self._db.execute(sql, parameters).fetchall() if self._db else []

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Let several queries see one state of a database that is being written."""
        with self._lock:
            self.rows("SAVEPOINT snapshot")
            opened = self._db is not None
            try:
                yield
            finally:
                if opened:
                    self.rows("RELEASE snapshot")

    def spellings(self, model: int, tops: Iterable[bytes]) -> Mapping[int, bytes]:
        """What a model's ids spell, for at least those among these packed alternatives."""
        known = self._spellings[model]
        if wanted := {id for top in tops for id, _ in unpack_top(top)} - known.keys():
            among = (
                "SELECT s.id, CAST(spelling AS BLOB) FROM json_each(?) "
                "CROSS JOIN spellings s ON model = ? AND s.id = value"
            )
            known.update((id, spelling) for id, spelling in self.rows(among, json.dumps(list(wanted)), model))
        return known
