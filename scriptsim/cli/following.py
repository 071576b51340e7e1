"""Show runs as they play, for `run`, `resume` and `fork`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from scriptsim.api.playing import ask_on_stdin
from scriptsim.cli import output
from scriptsim.cli.transcript import Transcript
from scriptsim.engine.performance import Happening, RunEnded, RunStarted
from scriptsim.engine.questions import Question
from scriptsim.errors import ScriptsimError
from scriptsim.script.log import Event
from scriptsim.store.store import Store


class Follower:
    """Streams the script to stdout unless `quiet` or, `as_json`, prints each run once it has finished."""

    def __init__(self, db: Path | None, *, as_json: bool, quiet: bool) -> None:
        self.started: RunStarted | None = None
        self._db, self._as_json, self._quiet = db, as_json, quiet or as_json
        self._transcript = Transcript(())

    def __call__(self, happening: Happening) -> None:
        match happening:
            case RunStarted():
                self.started, self._transcript = happening, Transcript(happening.speakers)
                place = f" ({happening.number} of {happening.of})" if happening.of > 1 else ""
                condition = output.describe_changes(happening.condition.items())
                output.tell(f"Run {happening.run}{place}: {happening.name}, seed {happening.seed} {condition}".strip())
            case RunEnded(status="finished"):
                output.tell(f"Run {happening.run} finished: {happening.ended_by}.")
                if self._as_json:
                    with Store(self._db) as store:
                        output.print_json(store.run(happening.run).to_dict())
            case RunEnded() | Question():
                pass
            case Event(kind="notice"):
                output.tell(f"note: {happening.data['text']}")
            case _ if not self._quiet:
                self._transcript.add(happening)

    def ask(self, question: Question) -> str | None:
        self._transcript.break_line()
        return ask_on_stdin(question)


@contextmanager
def following(db: Path | None, plugins: list[Path] | None, *, as_json: bool, quiet: bool = False) -> Iterator[Follower]:
    """If the playing is cut short, say how to carry on."""
    follower = Follower(db, as_json=as_json, quiet=quiet)

    def advice() -> str:
        if follower.started is None:
            return "Nothing was stored."
        flags = [
            *(["--db", str(db)] if db else []),
            *(word for path in plugins or () for word in ("--plugin", str(path))),
        ]
        command = shlex.join(["scriptsim", "resume", str(follower.started.run), *flags])
        return f"All that was written is kept. Carry on with: {command}"

    try:
        yield follower
    except KeyboardInterrupt:
        output.tell(f"\nInterrupted. {advice()}")
        raise typer.Exit(130) from None
    except ScriptsimError as error:
        if follower.started:
            output.tell("")
            error.add_note(advice())
        raise
