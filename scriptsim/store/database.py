"""Open a database, refusing any file that is not ours or is too new, before a byte of it is changed."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scriptsim.errors import StoreError

APPLICATION_ID = int.from_bytes(b"ScSm")
FORMAT = 1
LOCK_TIMEOUT = 60.0
DAMAGED = "it is damaged or cut short. Restore a copy, or try `.recover` in sqlite3."

DatabasePath = str | os.PathLike[str] | None


def database_path(path: DatabasePath) -> Path:
    return Path(os.path.expanduser(path or os.environ.get("SCRIPTSIM_DB") or "transcripts/scriptsim.db")).absolute()


def open_to_read(path: Path) -> sqlite3.Connection | None:
    """Give None where there is no database yet."""
    if not path.exists():
        return None
    with explained(path):
        db = _connect(path, "rw")
        version = _format_of(db, path)
        if not version:
            db.close()
            return None
        if version < FORMAT:
            _migrate(db)
        return db


def open_to_write(path: Path) -> sqlite3.Connection:
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        db = _connect(path, "rwc")
        version = _format_of(db, path)
        _enable_wal(db)
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA synchronous = NORMAL")
        if version < FORMAT:
            _migrate(db)
        return db


@contextmanager
def writing(db: sqlite3.Connection) -> Iterator[None]:
    """A transaction that waits for the write lock first. A deferred one fails at once if another writer got in."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        advice = {
            sqlite3.SQLITE_NOTADB: "it is not a scriptsim database. Choose another file with --db.",
            sqlite3.SQLITE_CORRUPT: DAMAGED,
            sqlite3.SQLITE_BUSY: "another program keeps it locked. Close that program and try again.",
            sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again.",
            sqlite3.SQLITE_IOERR: "the disk is full or failing, or allows no larger file. Mend that and try again.",
            sqlite3.SQLITE_READONLY: "it or its folder is read-only. Copy it somewhere writable.",
            sqlite3.SQLITE_CANTOPEN: "it cannot be opened as a file. Check the path and its permissions.",
        }.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, f"{error}.")
        if "runs.sweep_index" in str(error):
            advice = "another process is playing the same sweep. Wait for it."
        raise StoreError(f"{path}: {advice}") from error
    except OSError as error:
        raise StoreError(f"{path}: {error.strerror}: {error.filename}.") from error


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.as_uri()}?mode={mode}", LOCK_TIMEOUT, check_same_thread=False, uri=True)
    connection.row_factory = sqlite3.Row
    return connection


def _format_of(db: sqlite3.Connection, path: Path) -> int:
    """The format version; 0 for an empty file."""
    application, version, page, tables = db.execute(
        "SELECT application_id, user_version, page_size, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version, pragma_page_size"
    ).fetchone()
    if application != APPLICATION_ID and (application or version or tables):
        raise StoreError(f"{path}: it is not a scriptsim database. Choose another file with --db.")
    if version > FORMAT:
        raise StoreError(
            f"{path}: it is in format {version}, from a newer scriptsim; this one reads up to {FORMAT}. Upgrade."
        )
    # SQLite would read the missing end of a last page as zeros. With a log beside it, that page may be in there.
    log = Path(f"{path.resolve()}-wal")
    if path.stat().st_size % page and not (log.exists() and log.stat().st_size):
        raise StoreError(f"{path}: {DAMAGED}")
    return int(version)


def _migrate(db: sqlite3.Connection) -> None:
    from scriptsim.store.migrations import migrate  # sqlite-utils imports pandas, which would slow every command

    migrate(db)


def _enable_wal(db: sqlite3.Connection) -> None:
    """Switching to WAL does not wait for the lock as other statements do, so first writers can collide."""
    deadline = time.monotonic() + LOCK_TIMEOUT
    while True:
        try:
            db.execute("PRAGMA journal_mode = wal")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
