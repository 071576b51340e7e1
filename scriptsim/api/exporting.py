"""Write a stored run through an exporter."""

import io
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from scriptsim.errors import ScriptsimError
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.options import Fault
from scriptsim.plugin.uses import use
from scriptsim.store.run import Run

SQLITE_HEADER = b"SQLite format 3\0"


def export(run: Run, to: str | PathLike[str] | BinaryIO, format: str = "json") -> None:
    """Write a run to a path or a binary file. Nothing is touched unless the exporter succeeds."""
    try:
        exporter = use("export", format)
    except Fault as fault:
        raise ScriptsimError(str(fault)) from None
    contents = io.BytesIO()
    with blamed_on(exporter):
        exporter.plugin.export(run, contents)
    if not isinstance(to, str | PathLike):
        to.write(contents.getbuffer())
        to.flush()
        return
    path = Path(to)
    try:
        if path.is_file():
            with path.open("rb") as existing:
                if existing.read(len(SQLITE_HEADER)) == SQLITE_HEADER:
                    raise ScriptsimError(f"{path} is a database, and the export would overwrite it. Name another file.")
        path.write_bytes(contents.getbuffer())
    except OSError as error:
        raise ScriptsimError(f"cannot write {path}: {error.strerror}.") from error
