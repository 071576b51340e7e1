import re
from pathlib import Path
from typing import Annotated

import typer

from scriptsim.cli.options import Database, RunName
from scriptsim.errors import ScriptsimError

NEXT_KEY = re.compile(r",\s*(?=[\w.]+=)")


def report(
    run: RunName,
    measures: Annotated[
        list[str] | None,
        typer.Option("--measure", "-m", metavar="A,B", help="Measures, tokens' numbers or probes."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Group by condition, speaker, author, reading, turn, token/10, item.FIELD…"),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Keep only this: speaker=Ann,Bob or turn=4..8. Repeatable."),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="Give the slope against this, as in turn.")
    ] = None,
    control: Annotated[
        str | None, typer.Option(metavar="VALUE", help="Compare with this value of a group, or with `none`.")
    ] = None,
    given: Annotated[bool, typer.Option("--given", help="Count the opening and other given turns too.")] = False,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The title of the table and its figure.")] = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", help="Also write a .html, .svg, .pdf, .png or .csv file. Repeatable."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the rows of all the tables as an array.")] = False,
    db: Database = None,
) -> None:
    """Give tables and figures for a run, or for its whole sweep."""
    from scriptsim.cli import output
    from scriptsim.report.report import Report
    from scriptsim.report.terminal import rendered
    from scriptsim.store.store import Store

    kept: dict[str, list[str]] = {}
    for key, equals, value in (part.partition("=") for text in where or () for part in NEXT_KEY.split(text)):
        if not equals:
            raise ScriptsimError(f"{key!r} is not KEY=VALUE. Write it like --where speaker=Ann.")
        kept.setdefault(key.strip(), []).append(value.strip())
    options = {"by": by, "where": kept, "against": against, "control": control, "given": given, "title": title}
    made = Report(Store(db).run(run), measures or (), **{key: value for key, value in options.items() if value})
    for path in outputs or ():
        made.save(path)
        output.tell(f"Wrote {path}.")
    if as_json:
        print(made.frame.to_json(orient="records", double_precision=15))
        for refusal in made.refusals:
            output.tell(refusal)
    else:
        console = output.console()
        for part in rendered(made, console.width):
            console.print(part)
