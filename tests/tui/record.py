"""Remake the recordings: `python tests/tui/record.py scenes|example|screenshot`. The first two load a real model."""

import asyncio
import re
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import scriptsim
from scriptsim.store.store import Store
from scriptsim.tui.app import ScriptsimApp

ROOT = Path(__file__).parents[2]
SCENES, EXAMPLE, SCREENSHOT = ROOT / "tests/tui/scenes.db", ROOT / "transcripts/example.db", ROOT / "docs/replay.svg"

LIGHTHOUSE = {
    "name": "lighthouse",
    "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "seed": 3,
    "setting": "A lighthouse in a storm.",
    "cast": {"Keeper": {"secret": "The lamp is out of oil."}, "Sailor": {}, "Gull": {}},
    "opening": [{"Sailor": "Let me in! 🌊 灯台 [b]now[/b], let me in!"}],
    "decoder": {"temperature": 0.9, "min_p": 0.05},
    "events": [
        {"turn": 3, "say": {"Gull": "He is lying."}, "to": ["Keeper"]},
        {"turn": 4, "set": {"feedback.echo.gain": 3}},
        {"turn": 5, "narrate": "Thunder."},
    ],
    "limits": {"turns": 8, "tokens_per_turn": 16, "context": 112},
}


def scenes(db: Path) -> None:
    """What the snapshot tests show. Their numbers are stored, so they are the same on every machine."""
    scriptsim.fork(scriptsim.run(LIGHTHOUSE, db=db), 2, 1, " never", set={"limits.turns": 3})
    small = {
        "name": "knock",
        "cast": ["Ann"],
        "opening": [],
        "events": [],
        "limits": {"turns": 1, "tokens_per_turn": 3},
    }
    scriptsim.sweep(LIGHTHOUSE | small | {"sweep": {"decoder.temperature": [0.5, 2.0]}}, db=db)


def example(db: Path) -> None:
    """The bundled scene, and a fork at the first token of its second written line where the model was torn."""
    run = scriptsim.run("pirate-queen", db=db)
    turn = run.turns[len(run.scenario["opening"]) + 1]
    number, token = max(enumerate(run.line_tokens(turn)[:6]), key=lambda pair: pair[1].top[1].logprob)
    other = next(other for other in token.top if other.id != token.id)
    scriptsim.fork(run, turn.index, number, other.text)


def record(play, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        play(db := Path(folder) / "runs.db")
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        with closing(sqlite3.connect(db)) as source:
            source.execute("VACUUM INTO ?", (str(path),))
    with closing(sqlite3.connect(path)) as copy:
        copy.execute("PRAGMA journal_mode = delete")


async def screenshot() -> None:
    with tempfile.TemporaryDirectory() as folder, Store(shutil.copy(EXAMPLE, folder)) as store:
        app = ScriptsimApp(store, store.run(1))
        async with app.run_test(size=(124, 40)) as pilot:
            await pilot.press("right_square_bracket", "right_square_bracket", *["right"] * 4)
            await app.workers.wait_for_complete()
            await pilot.pause()
            svg = app.export_screenshot(title="scriptsim replay 1 --db transcripts/example.db", simplify=True)
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)  # fetch no fonts
    svg = svg.replace("Fira Code,", "Fira Code, DejaVu Sans Mono, Menlo, Consolas,")
    SCREENSHOT.write_text(svg.replace("<text ", '<text xml:space="preserve" '), encoding="utf-8")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["scenes"]:
            record(scenes, SCENES)
        case ["example"]:
            record(example, EXAMPLE)
        case ["screenshot"]:
            asyncio.run(screenshot())
        case _:
            sys.exit(__doc__)
