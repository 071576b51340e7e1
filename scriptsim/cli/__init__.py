"""The command line: one command to a file, each importing what it needs only when it runs."""

import os
import signal
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from scriptsim.cli import (
    check,
    export,
    fork,
    importing,
    listing,
    new,
    play,
    plugins,
    replay,
    report,
    resume,
    run,
    schema,
    score,
    show,
    verify,
)
from scriptsim.cli.cluster import WithRay
from scriptsim.cli.extending import Extended
from scriptsim.cli.options import Database, Plugins
from scriptsim.errors import ScriptsimError
from scriptsim.plugin.progress import show_with
from scriptsim.script.display import printable

if TYPE_CHECKING:
    from scriptsim.cli.progress import Bar

STDOUT = 1

app = typer.Typer(
    cls=Extended,
    help="Play scripts among models, people and programs, and keep every token's probability.",
    epilog="Start with: scriptsim run pirate-queen --replay",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
app.command("run", cls=WithRay)(run.run)
app.command("resume", cls=WithRay)(resume.resume)
app.command("fork")(fork.fork)
app.command("play")(play.play)
app.command("replay")(replay.replay)
app.command("list")(listing.list_runs)
app.command("show")(show.show)
app.command("report")(report.report)
app.command("import")(importing.import_file)
app.command("score")(score.score)
app.command("export")(export.export)
app.command("verify")(verify.verify)
app.command("check")(check.check)
app.command("plugins")(plugins.plugins)
app.command("schema")(schema.schema)
app.add_typer(new.app, name="new")


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    db: Database = None,
    files: Plugins = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        from importlib import metadata

        print(f"scriptsim {metadata.version('scriptsim')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        replay.replay(None, db)
    elif db:
        os.environ["SCRIPTSIM_DB"] = str(db)


def _bar(doing: str, unit: str) -> "Bar":
    from scriptsim.cli.progress import Bar

    return Bar(doing, unit)


def main() -> None:
    show_with(_bar)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _buffered_stdout() as stdout, redirect_stdout(stdout):
            app(prog_name="scriptsim")
    except BrokenPipeError:
        sys.exit(1)
    except (ScriptsimError, OSError) as error:
        cause = f"{error.filename or 'the output'}: {error.strerror or error}." if isinstance(error, OSError) else error
        print(printable("\n".join([f"error: {cause}", *getattr(error, "__notes__", ())])), file=sys.stderr)
        sys.exit(2)


def _buffered_stdout() -> TextIO:
    """Under PYTHONUNBUFFERED, Python's own drops the rest of a write that a full disk cuts short, and says nothing."""
    encoding = getattr(sys.stdout, "encoding", None)
    return open(STDOUT, "w", buffering=1, encoding=encoding, errors="backslashreplace", closefd=False)
