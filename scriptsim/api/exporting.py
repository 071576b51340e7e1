"""Write a stored run through an exporter."""

import io
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from scriptsim.errors import ScriptsimError
from scriptsim.files.disk import write_file
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.options import Fault
from scriptsim.plugin.registry import registry
from scriptsim.plugin.uses import use
from scriptsim.script.display import printable
from scriptsim.store.run import Run


def export(run: Run, to: str | PathLike[str] | BinaryIO, format: str | None = None, *, view: str | None = None) -> None:
    """Write a run, or only what the speaker `view` knows of it. Nothing is touched unless the exporter succeeds."""
    try:
        exporter = use("export", format or _format_for(to))
    except Fault as fault:
        raise ScriptsimError(str(fault)) from None
    contents = io.BytesIO()
    with _known_to(view, run) as known, blamed_on(exporter):
        exporter.plugin.export(known, contents)
    if not isinstance(to, str | PathLike):
        to.write(
            printable(contents.getvalue().decode(errors="replace")).encode() if to.isatty() else contents.getbuffer()
        )
        to.flush()
        return
    write_file(to, contents.getbuffer())


def _known_to(speaker: str | None, run: Run) -> AbstractContextManager[Run]:
    if speaker is None:
        return nullcontext(run)
    from scriptsim.api.viewpoint import as_seen_by

    return as_seen_by(run, speaker)


def _format_for(to: object) -> str:
    if not isinstance(to, str | PathLike) or not (suffix := Path(to).suffix.casefold()):
        return "json"
    formats = {found.cls.suffix: found.name for found in reversed(registry().all("export")) if found.cls.suffix}
    if suffix not in formats:
        known = ", ".join(sorted(formats))
        raise Fault(f"{Path(to).name}: no format ends in {suffix}. Use one of {known}, or name one with --format.")
    return formats[suffix]
