"""One HTML page that needs no other file and no network."""

from __future__ import annotations

import base64
import hashlib
import re
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

import scriptsim
from scriptsim_files import losses

SHOWN = 10  # alternatives
CHANGES = re.compile(r" \(.*=.*\)$", re.DOTALL)  # a reader that `score` named quotes them, secrets and all


class Html(scriptsim.Exporter):
    """A page to send: tokens coloured by probability, alternatives on hover or focus, and a choice of reading."""

    suffix = ".html"
    full: ClassVar[bool] = False

    def export(self, run: scriptsim.Run, file: BinaryIO) -> None:
        import jinja2

        folder = Path(__file__).parent
        script, template = ((folder / name).read_text(encoding="utf-8") for name in ("page.js", "page.html.jinja"))
        with run.store.snapshot():
            run = run.store.run(run.id)
            readings = [_reading(reading, full=self.full) for reading in run.readings]
            data = {"turns": [_turn(turn, run) for turn in run.turns], "readings": readings}
        if self.full:
            losses.tell_of_disclosure(run, "html-full")
        elif readings and (kept := losses.private_parts(run)):
            losses.note(f"the page leaves out the speakers' {kept}, though its alternatives may hint at them.")
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        page = jinja2.Template(template, autoescape=True)
        file.write(page.render(run=run, data=data, script=script, digest=digest, full=self.full).encode())


class FullHtml(Html):
    """The same page with each reading whole: personas, secrets, examples and asides too."""

    suffix = ""
    full = True


def _turn(turn: scriptsim.Turn, run: scriptsim.Run) -> dict[str, Any]:
    home = run.home(turn)
    return {
        "speaker": turn.speaker,
        "text": turn.text,
        "heardBy": turn.heard_by,
        "home": home and run.readings.index(home),
    }


def _reading(reading: scriptsim.Reading, *, full: bool) -> dict[str, Any]:
    """Tokens are lists, which keeps the page small."""
    tokens = [
        [
            *(token.text, token.part, token.turn, token.author, token.stop, token.logprob, token.rank, token.entropy),
            [[other.text, round(other.logprob, 3)] for other in token.top[:SHOWN]],
            token.decoder and token.decoder.logprob,
        ]
        for token in reading.tokens
        if full or token.part != "header"
    ]
    reader = reading.reader if full else CHANGES.sub(" (other settings)", reading.reader)
    return {"reader": reader, "view": reading.view, "tokens": tokens}
