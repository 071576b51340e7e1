"""Move whole runs from one database into another, row for row."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from scriptsim.store.database import explained
from scriptsim.store.writer import Writer

SHARED = {"models": ("name", "revision", "edits"), "grammars": ("markers",)}  # and the columns that tell rows apart

NewIds = dict[str, dict[int, int]]


def image_of(path: Path) -> bytes:
    """A database as one string of bytes, with nothing left in a journal."""
    with explained(path), closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = delete")
        return db.serialize()


def merge(writer: Writer, image: bytes, sweep: int | None) -> list[int]:
    """Add all of an image's runs to a sweep, or none of them, and give their new ids. They may have no parents."""
    with closing(sqlite3.connect(":memory:")) as source, writer.transaction():
        source.deserialize(image)
        new: NewIds = {table: _merge_shared(writer, source, table) for table in SHARED}
        for table, order in (("runs", "sweep_index"), ("readings", "id")):
            new[table] = {}
            for row in _rows(source, table, order, new):
                old = row.pop("id")
                new[table][old] = writer.insert(table, **row | ({"sweep": sweep} if table == "runs" else {}))
        for table in ("spellings", "turns", "events", "pieces", "windows", "packed_tokens"):
            found = [tuple(row.values()) for row in _rows(source, table, "1", new)]
            writer.insert_rows(table, found, "REPLACE" if table == "spellings" else "ABORT")
    return list(new["runs"].values())


def _merge_shared(writer: Writer, source: sqlite3.Connection, table: str) -> dict[int, int]:
    ids, same = {}, " AND ".join(f"{column} = :{column}" for column in SHARED[table])
    for row in _rows(source, table, "id", {}):
        old, found = row.pop("id"), writer.execute(f"SELECT id FROM {table} WHERE {same}", row).fetchone()
        ids[old] = found[0] if found else writer.insert(table, **row)
    return ids


def _rows(
    source: sqlite3.Connection, table: str, order: str, new: Mapping[str, Mapping[int, int]]
) -> Iterator[dict[str, Any]]:
    """A table's rows, with the new ids of those that they refer to."""
    links = {link[3]: new[link[2]] for link in source.execute(f"PRAGMA foreign_key_list({table})") if link[2] in new}
    cursor = source.execute(f"SELECT * FROM {table} ORDER BY {order}")
    columns = [column[0] for column in cursor.description]
    for values in cursor:
        row = dict(zip(columns, values, strict=True))
        yield row | {column: ids.get(row[column]) for column, ids in links.items()}
