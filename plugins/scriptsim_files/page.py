"""One HTML page that needs no other file and no network."""

from __future__ import annotations

import base64
import hashlib
from pathlib import Path
from typing import Any, BinaryIO

import scriptsim

SHOWN = 10  # alternatives


class Html(scriptsim.Exporter):
    """A page to send: tokens coloured by probability, alternatives on hover or focus, and a choice of reading."""

    suffix = ".html"

    def export(self, run: scriptsim.Run, file: BinaryIO) -> None:
        import jinja2

        folder = Path(__file__).parent
        script, template = ((folder / name).read_text(encoding="utf-8") for name in ("page.js", "page.html.jinja"))
        with run.store.snapshot():
            run = run.store.run(run.id)
            data = {"turns": [_turn(turn, run) for turn in run.turns], "readings": list(map(_reading, run.readings))}
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        page = jinja2.Template(template, autoescape=True).render(run=run, data=data, script=script, digest=digest)
        file.write(page.encode())


def _turn(turn: scriptsim.Turn, run: scriptsim.Run) -> dict[str, Any]:
    home = run.home(turn)
    return {
        "speaker": turn.speaker,
        "text": turn.text,
        "heardBy": turn.heard_by,
        "home": home and run.readings.index(home),
    }


def _reading(reading: scriptsim.Reading) -> dict[str, Any]:
    """Tokens are lists, which keeps the page small."""
    tokens = [
        [
            *(token.text, token.part, token.turn, token.author, token.stop, token.logprob, token.rank, token.entropy),
            [[other.text, round(other.logprob, 3)] for other in token.top[:SHOWN]],
            token.decoder and token.decoder.logprob,
        ]
        for token in reading.tokens
    ]
    return {"reader": reading.reader, "view": reading.view, "tokens": tokens}
