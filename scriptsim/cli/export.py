import sys
from pathlib import Path
from typing import Annotated

import typer

from scriptsim.cli.options import Database, Plugins, RunName


def export(
    run: RunName,
    format: Annotated[
        str | None,
        typer.Option(
            help="json, html, html-full, csv, csv-tokens, markdown, fountain or openai. "
            "Default: by --output, else json."
        ),
    ] = None,
    view: Annotated[str | None, typer.Option(metavar="SPEAKER", help="Only what this speaker knows.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write this file, not stdout.")] = None,
    plugins: Plugins = None,
    db: Database = None,
) -> None:
    """Write a run as a file."""
    from scriptsim.api import exporting
    from scriptsim.store.store import Store

    exporting.export(Store(db).run(run), output or sys.stdout.buffer, format, view=view)
