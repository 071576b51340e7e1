"""Show runs as they play, for `run`, `resume` and `fork`."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from scriptsim.api.cluster import Cluster
from scriptsim.api.playing import ask_on_stdin
from scriptsim.cli import output
from scriptsim.cli.cluster import flags_of
from scriptsim.cli.progress import Bar
from scriptsim.cli.transcript import Transcript
from scriptsim.engine.performance import Happening, Progress, RunEnded, RunStarted
from scriptsim.engine.questions import Question
from scriptsim.errors import ScriptsimError
from scriptsim.script.display import describe_changes
from scriptsim.script.log import Event
from scriptsim.store.store import Store


class Follower:
    """Streams the script to stdout unless `quiet` or, `as_json`, prints each run once it has finished.

    A terminal is shown only a sweep's first run, and then a bar.
    """

    def __init__(self, db: Path | None, *, as_json: bool, quiet: bool) -> None:
        self.started: RunStarted | None = None
        self.bar = Bar("Playing")
        self._db, self._as_json, self._quiet = db, as_json, quiet or as_json
        self._transcript = Transcript(())
        self._shown = 0
        self._has_person = False

    @property
    def _is_streaming(self) -> bool:
        return not self._quiet and (self._shown <= 1 or self._has_person or not sys.stdout.isatty())

    def __call__(self, happening: Happening) -> None:
        match happening:
            case RunStarted():
                self.started, self._transcript, self._shown = happening, Transcript(happening.speakers), self._shown + 1
                place = f" ({happening.number} of {happening.of})" if happening.of > 1 else ""
                condition = describe_changes(happening.condition.items())
                self._tell(f"Run {happening.run}{place}: {happening.name}, seed {happening.seed} {condition}".strip())
            case RunEnded(status="finished"):
                self._tell(f"Run {happening.run} finished: {happening.ended_by}.")
                if self._as_json:
                    with Store(self._db) as store:
                        output.print_json(store.run(happening.run).to_dict())
            case RunEnded(status="failed") if self.started and self.started.of > 1:
                output.tell(f"\nRun {happening.run} failed: {happening.ended_by}")
            case Progress() if not (sys.stdout.isatty() and (self._is_streaming or self._as_json)):
                self.bar.show(happening.done, happening.of)
            case RunEnded() | Question() | Progress():
                pass
            case Event(kind="notice"):
                output.tell(f"note: {happening.data['text']}")
            case _ if self._is_streaming:
                self._transcript.add(happening)

    def ask(self, question: Question) -> str | None:
        self._has_person = True
        self.bar.close()
        self._transcript.break_line()
        return ask_on_stdin(question)

    def _tell(self, message: str) -> None:
        if self._shown <= 1 or self._has_person or not sys.stderr.isatty():
            output.tell(message)


@contextmanager
def following(
    db: Path | None, plugins: list[Path] | None, *, as_json: bool, quiet: bool = False, cluster: Cluster | None = None
) -> Iterator[Follower]:
    """If the playing is cut short, say how to carry on."""
    follower = Follower(db, as_json=as_json, quiet=quiet)

    def command(name: str, *flags: str) -> str:
        run = follower.started.run if follower.started else ""
        return shlex.join(["scriptsim", name, str(run), *(["--db", str(db)] if db else []), *flags])

    def advice() -> str:
        if follower.started is None:
            return "Nothing was stored."
        flags = (word for path in plugins or () for word in ("--plugin", str(path)))
        return f"All that was written is kept. Carry on with: {command('resume', *flags, *flags_of(cluster))}"

    try:
        with follower.bar:
            yield follower
        if follower.started and follower.started.of > 1:
            output.tell(f"The sweep has finished. See: {command('report')}")
    except KeyboardInterrupt:
        output.tell(f"\nInterrupted. {advice()}")
        raise typer.Exit(130) from None
    except BrokenPipeError:
        output.tell(f"\nStopped, as the output was closed. {advice()}")
        raise
    except (ScriptsimError, OSError) as error:
        if follower.started:
            output.tell("")
            error.add_note(advice())
        raise
