from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest
from tui.driving import User

from scriptsim.store.database import open_to_write
from scriptsim.store.store import Store
from scriptsim.tui.app import ScriptsimApp


@pytest.fixture(autouse=True)
def plain_terminal(monkeypatch):
    for name in ("NO_COLOR", "COLORFGBG"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def recorded(db):
    """The default database holds record.py's scenes: a run, its fork, and a sweep of two."""
    with closing(open_to_write(db)) as fresh:  # copied by column, so that a new one calls for no new recording
        fresh.execute("ATTACH ? AS recording", (str(Path(__file__).with_name("scenes.db")),))
        fresh.execute("PRAGMA foreign_keys = OFF")
        for [table] in fresh.execute("SELECT name FROM recording.sqlite_master WHERE type = 'table'").fetchall():
            columns = ", ".join(f'"{row[1]}"' for row in fresh.execute(f"PRAGMA recording.table_info({table})"))
            if not table.startswith("_"):
                fresh.execute(f"INSERT INTO main.{table} ({columns}) SELECT {columns} FROM recording.{table}")
        fresh.commit()
    with Store(db) as store:
        yield store


@pytest.fixture
def using(db):
    """Open the interface on the default database."""

    @asynccontextmanager
    async def use(run=None, *, size=(80, 24), beginning=None):
        with Store(db) as store:
            app = ScriptsimApp(store, run and store.run(getattr(run, "id", run)), beginning=beginning)
            app.animation_level = "none"
            async with app.run_test(size=size, notifications=True) as pilot:
                await pilot.pause()
                yield User(pilot)

    return use
