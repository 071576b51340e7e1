"""Each format's schema, as a step from the one before."""

import sqlite3
from pathlib import Path

from sqlite_utils import Database, Migrations

from scriptsim.store.database import APPLICATION_ID, writing

migrations = Migrations("scriptsim")


@migrations()
def format_1(db: Database) -> None:
    for statement in Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8").split(";\n"):
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute("PRAGMA user_version = 1")


def migrate(connection: sqlite3.Connection) -> None:
    db = Database(connection, execute_plugins=False)
    with writing(connection):
        migrations.apply(db)
